"""The manual's snippets, run with tiny models in place of the default ones."""

import csv
import re
import shlex

import pytest

from hfselftrain.cli import main
from hfselftrain.cli.parser import parse_arguments
from hfselftrain.experiments.sweep import load_sweep
from hfselftrain.recipe.loading import load_recipe
from tests.support import ROOT, facts

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(snippets(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line.split(" > ")[0], comments=True)[1:] for line in lines if line.startswith("hfselftrain ")]


def test_the_readme_from_files_to_answers(tiny_defaults, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/yard.md").write_text("\n\n".join(facts(6, seed=2, labelled=False)["context"]))
    with open("questions.csv", "w", newline="") as file:
        rows = [(row["question"], row["answers"]["text"][0], row["context"]) for row in facts(12)]
        csv.writer(file).writerows([("question", "answer", "context"), *rows])
    assert [main(command) for command in commands("README.md")] == [0, 0, 0, 0]
    assert '"question": "When does the yard open?"' in capsys.readouterr().out
    (code,) = snippets("README.md", "python")
    exec(code, names := {})
    assert names["answer"]["answer"] in names["text"]
    assert names["pairs"] and names["hits"]


def test_a_generator_of_ones_own():
    exec(next(code for code in snippets("docs/usage.md", "python") if "class Echo" in code), names := {})
    assert [pair["question"] for pair in names["pairs"]] == ["Is it true that The yard opens at six?"]


def test_the_example_recipe_and_sweep_load(tmp_path):
    for page in ("recipes", "sweeps"):
        (tmp_path / page).write_text(snippets(f"docs/{page}.md", "yaml")[0])
    assert load_recipe(tmp_path / "recipes", {}).reader.lora == {"r": 8}
    sweep = load_sweep(str(tmp_path / "sweeps"), {})
    assert [sweep.recipe_of(cell).loop.initial_size for cell in sweep.cells] == [50, 100, 50, 100]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for command in commands(page):
        assert parse_arguments(command).command == command[0]
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
