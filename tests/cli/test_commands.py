import json
import os
import shlex
import socket
import subprocess
import sys

import pytest
from datasets import load_dataset

from hfselftrain.cli import main
from tests.support import TINY, facts, rows_of, run_python, write_lines


@pytest.fixture
def labels(tmp_path):
    return write_lines(tmp_path / "labels.jsonl", rows_of(facts(12, seed=3)))


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return call


def test_train_ends_with_a_table_pairs_and_a_command_that_works(cli, labels, tmp_path):
    text = tmp_path / "my text.txt"
    text.write_text("\n\n".join(facts(10, seed=4, labelled=False)["context"]))
    output = cli(
        *("train", f"--data.train={labels}", "--data.unlabeled", text, f"--output_dir={tmp_path / 'run'}"),
        *("--reader.model=attentive-reader", "--generator.model=seq2seq-qg", "--task=sentence"),
        *(f"--{role}.config={TINY}" for role in ("reader", "generator")),
        "--loop={initial_size: 4, max_rounds: 1}",
    )
    assert "round 1" in output
    assert "  Q: " in output
    next_command = shlex.split(output.splitlines()[-1])
    assert len(cli(*next_command[next_command.index("ask") :]).splitlines()) == 5


def test_answers_score_as_their_model_does(cli, run, labels, tmp_path):
    output = cli("answer", run, labels)
    fields = ["id", "document", "question", "answer", "start", "end", "score", "candidate_scores"]
    assert list(json.loads(output.splitlines()[0])) == fields
    (tmp_path / "answers.jsonl").write_text(output)
    scores = cli("evaluate", labels, "--predictions", tmp_path / "answers.jsonl")
    assert scores == cli("evaluate", labels, "--model", run)
    assert json.loads(scores)["count"] == 24


def test_pairs_open_in_datasets_and_score_as_their_model_does(cli, run, labels, tmp_path):
    pairs = tmp_path / "pairs.jsonl"
    pairs.write_text(cli("ask", run, labels))
    assert len(load_dataset("json", data_files=str(pairs), split="train", cache_dir=str(tmp_path))) == 36
    scores = cli("evaluate", labels, "--predictions", pairs)
    assert scores == cli("evaluate", labels, "--model", run, "--role", "generator")


def test_one_question_over_a_folder(cli, tmp_path):
    (tmp_path / "cafe.txt").write_text("The café is on the pier.", encoding="utf-8")
    (tmp_path / "yard.txt").write_text("Ferries run daily. The yard opens at six.")
    found = json.loads(cli("answer", "word-count", tmp_path, "--question", "When does the yard open?"))
    assert (found["document"], found["answer"]) == ("yard.txt", "The yard opens at six.")


def test_convert_gives_what_it_reads(cli, labels):
    assert list(map(json.loads, cli("convert", labels).splitlines())) == rows_of(facts(12, seed=3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("train", "there is no data"),
        ("train nothing", "neither a file nor a shipped recipe"),
        ("train --data.train=gone.json", "data.train: gone.json: no such file"),
        ("train --data.train", "needs a value"),
        ("train quickstart --sed=1", "did you mean 'seed'"),
        ("train quickstart --task=essay", "task is 'essay'"),
        ("ask . labels.jsonl", "holds no saved generator"),
        ("ask . labels.jsonl --limit 0", "not a whole number from 1"),
        ("answer word-count labels.jsonl --question=", "the question is empty"),
        ("evaluate labels.jsonl", "--model --predictions"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments, message, capsys, labels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.count("\n") == 1
    assert message in output.err


def test_help_and_a_bad_key_import_no_torch():
    code = """
import contextlib, sys
from hfselftrain.cli import main
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
print("torch" in sys.modules, "datasets" in sys.modules)
print(main(["train", "--sed=1"]), "torch" in sys.modules)
"""
    output = run_python(code)
    assert "wikiqa/lstm" in output
    assert output.splitlines()[-2:] == ["False False", "2 False"]


def test_with_no_network_a_missing_model_is_one_line(tmp_path):
    (tmp_path / "a.txt").write_text("The yard opens at six.")
    with socket.socket() as closed:  # bound, and never listening
        closed.bind(("127.0.0.1", 0))
        environment = {**os.environ, "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        command = [sys.executable, "-m", "hfselftrain", "ask", "nobody/missing", tmp_path / "a.txt"]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "the Hub cannot be reached" in done.stderr
