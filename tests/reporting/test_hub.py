"""The Hub client reads its address when it is imported, so whatever talks to the stand-in is a new process."""

import json
import os
import re

import pytest
from huggingface_hub import DatasetCard, ModelCard

from hfselftrain import UsageError, load_generator
from hfselftrain.reporting import hub as hub_module
from hfselftrain.reporting.cards import hub_id
from tests.stand_in_hub import stand_in_hub
from tests.support import ROOT, read_lines, run_python, tiny_trainer

PUSH = """
import contextlib, io, json, sys, hfselftrain
from hfselftrain.cli import main
from tests.support import facts, tiny_trainer, write_lines
run, folder, embedder, said = *sys.argv[1:], {}
for key, arguments in {"first": ["me/book", "--data"], "open": ["me/open", "--public"], "again": ["me/open"]}.items():
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()) as errors:
        said[key] = [main(["push", run, *arguments]), output.getvalue().split(), errors.getvalue()]
for name in ("me", "refused"):
    hub = {"name": f"{name}/rounds", "every_round": True}
    tiny_trainer(f"{folder}/{name}", loop={"max_rounds": 1}, hub=hub).train()
retriever = hfselftrain.load_retriever(embedder)
tiny_trainer(f"{folder}/search", loop={"max_rounds": 0}, retriever=retriever).train()
with contextlib.redirect_stdout(io.StringIO()):
    main(["push", f"{folder}/search", "me/bare"]), main(["push", f"{folder}/search", "me/whole", "--index"])
print(json.dumps(said))
"""


@pytest.fixture(scope="module")
def hub(run, tiny, tmp_path_factory):
    with stand_in_hub() as server:
        server.folder = tmp_path_factory.mktemp("hub")
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        environment |= {"HF_ENDPOINT": server.url, "HF_TOKEN": "stand-in", "HF_HOME": str(server.folder / "home")}
        environment |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        server.python = lambda code, *arguments: run_python(code, *arguments, env=environment, cwd=ROOT)
        server.said = json.loads(server.python(PUSH, run, server.folder, tiny["encoder"]))
        yield server


def main_files(hub, name):
    return hub.repositories[name]["branches"]["main"]


def test_push_makes_private_repositories_and_prints_their_addresses(hub, run):
    names = ["me/book-reader", "me/book-generator", "datasets/me/book-data"]
    assert hub.said["first"][:2] == [0, [f"{hub.url}/{name}" for name in names]]
    assert all(hub.repositories[name.removeprefix("datasets/")]["private"] for name in names)
    assert main_files(hub, "me/book-reader")["model.safetensors"] == (run / "reader/model.safetensors").read_bytes()
    files = (content for repository in hub.repositories.values() for content in repository["branches"]["main"].values())
    assert not any(str(run.parent).encode() in content for content in files)


def test_a_public_repository_takes_no_private_push(hub):
    assert (hub.said["open"][0], hub.repositories["me/open-reader"]["private"]) == (0, False)
    assert "me/open-data" not in hub.repositories
    assert hub.said["again"][0] == 2
    assert "exists and is public" in hub.said["again"][2]


def test_each_round_is_a_revision_and_a_failed_upload_does_not_cost_the_run(hub):
    branches = hub.repositories["me/rounds-reader"]["branches"]
    weights = {name: files["model.safetensors"] for name, files in branches.items()}
    best = json.loads((hub.folder / "me/metrics.json").read_text())["reader"]["best_round"]
    assert weights["round-0"] != weights["round-1"]
    assert weights["main"] == weights[f"round-{best}"] == (hub.folder / "refused/reader/model.safetensors").read_bytes()
    assert (hub.folder / "refused/report.html").exists()


def test_models_load_by_id_without_the_package_and_the_cards_snippets_run(hub, run):
    kinds = {"reader": ModelCard, "generator": ModelCard, "data": DatasetCard}
    cards = [kind(main_files(hub, f"me/book-{part}")["README.md"].decode()) for part, kind in kinds.items()]
    assert all("hfselftrain" in card.data.tags for card in cards)
    code = """
import sys
from transformers import AutoModel, AutoTokenizer
model, _ = (kind.from_pretrained("me/book-reader", trust_remote_code=True) for kind in (AutoModel, AutoTokenizer))
print(type(model).__name__, "hfselftrain" in sys.modules)
"""
    assert hub.python(code) == "AttentiveReaderModel False\n"
    snippets = "".join(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1] for card in cards)
    answer, *asked, first = hub.python(snippets).splitlines()
    assert re.search("The yard opens at six|The cafe is on the pier", answer)
    pairs = load_generator(run).ask("The cafe is on the pier. The yard opens at six.")
    assert asked == [f"{pair['question']} {pair['answers']['text'][0]}" for pair in pairs]
    assert first == read_lines(run / "synthetic.jsonl")[0]["question"]


def test_a_missing_token_is_found_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(hub_module, "get_token", lambda: None)
    with pytest.raises(UsageError, match="needs a token"):
        tiny_trainer(tmp_path, hub={"name": "me/book"})


def test_only_hub_ids_reach_a_card(monkeypatch):
    monkeypatch.chdir(ROOT)
    sources = ["google/flan-t5-small", "rajpurkar/squad:train", "recipes/sample", "gone/labels.csv", "/a/b", None]
    assert list(map(hub_id, sources)) == ["google/flan-t5-small", "rajpurkar/squad", None, None, None, None]


def test_the_retriever_is_pushed_and_the_index_only_when_that_is_asked_for(hub, tiny):
    assert "me/bare-index" not in hub.repositories and "vectors-0.npy" in main_files(hub, "me/whole-index")
    files = main_files(hub, "me/bare-retriever")
    assert {"modules.json", "README.md"} <= files.keys()
    assert not any(tiny["encoder"].encode() in content for content in files.values())
    code = "import hfselftrain; print(hfselftrain.load_retriever('me/bare-retriever').names)"
    assert hub.python(code).strip() == "['encoder']"
