"""What the first release stored opens, answers, resumes and scores as it did. store.py wrote the reference."""

import json
import re
import tarfile
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from hfselftrain import load_generator, load_reader, train_recipe
from tests.release.store import COMMANDS, RECIPES, printed
from tests.support import read_lines

ARCHIVE = Path(__file__).with_name("stored.tar.xz")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as file:
        file.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def holds(found, expected):
    """Later releases may add keys, and another CPU moves the last digits. Times do not count."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"seconds", "test_seconds"}:
            holds(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            holds(*pair)
    else:
        assert found == (pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected)


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def values(text):
    return [json.loads(part) for part in re.split(r"(?<=\})\n(?=\{)", text)]


def test_the_fixtures_stay_small():
    assert ARCHIVE.stat().st_size < 300_000


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_prints_what_it_did(command):
    holds(values(printed(command)), values(read("printed.json")[command]))


@pytest.mark.parametrize("recipe", [f"{name}{file}" for name in RECIPES for file in (".yaml", "/recipe.yaml")])
def test_a_finished_run_gives_its_result_again_without_training(recipe, monkeypatch):
    run = Path(re.match(r"\w+", recipe)[0])
    metrics, pairs = read(run / "metrics.json"), read_lines(run / "synthetic.jsonl")
    monkeypatch.delattr(transformers.Trainer, "train")
    holds(train_recipe(recipe), metrics)
    holds(read(run / "metrics.json"), metrics)
    assert read_lines(run / "synthetic.jsonl") == pairs


def test_a_killed_run_resumes_and_ends_like_the_unbroken_one():
    stages = {path: path.read_bytes() for path in Path("killed/rounds/stages").iterdir()}
    assert {"reader-1", "generator-1"} & {path.stem for path in stages} == {"reader-1"}
    assert load_reader("killed").answer("Who?", "Ada won.")["answer"] == "Ada won."
    holds(train_recipe("sentence.yaml", {"output_dir": "killed"}), read("sentence/metrics.json"))
    holds(read_lines("killed/synthetic.jsonl"), read_lines("sentence/synthetic.jsonl"))
    assert {path: path.read_bytes() for path in stages} == stages
    for role in ("reader", "generator"):
        ours, theirs = (load_file(f"{run}/{role}/model.safetensors") for run in ("killed", "sentence"))
        torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)


def test_saved_models_keep_their_task_and_load_with_the_auto_classes():
    assert [load_reader(run).task for run in ("sentence", "span", "passage")] == ["sentence", "span", "passage"]
    assert [load_generator(run).task for run in ("sentence", "span", "passage")] == ["sentence", "sentence", "passage"]
    kinds = [type(transformers.AutoModel.from_pretrained(f"{run}/reader")) for run in ("sentence", "span", "passage")]
    assert [kind.__name__ for kind in kinds] == ["AttentiveReaderModel", "BiDAFModel", "ABCNNModel"]


@pytest.mark.parametrize("flag", ["--collect", "", "--seeds=0,1"])
def test_a_sweep_is_collected_resumed_and_extended(flag):
    def rows(text):
        return [[cell.split()[:1] for cell in line.split("|")][:5] for line in text.splitlines()]

    before, metrics = Path("sweep/results.md").read_text(), read("sweep/plain/seed-0/metrics.json")
    tables = printed(f"sweep sweep.yaml {flag}").rstrip()
    holds(read("sweep/plain/seed-0/metrics.json"), metrics)
    if "seeds" in flag:
        assert rows(tables)[2][1:3] == [["plain"], ["2"]]
    else:
        assert tables == before.rstrip()


def test_only_a_run_of_the_first_release_ignores_patience_where_it_keeps_the_last_round():
    assert len(train_recipe("last.yaml")["rounds"]) == 4
    assert len(train_recipe("last.yaml", {"overwrite": True})["rounds"]) == 2
