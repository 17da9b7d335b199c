"""Writes stored.tar.xz: what the first release leaves on disk, and what it answers from there.

Run it only with that release, as its output is the reference:

    git worktree add ../release b61f35f && PYTHONPATH=../release python tests/release/store.py
"""

import contextlib
import csv
import io
import json
import multiprocessing
import os
import random
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

import torch
import transformers
import yaml

import hfselftrain
from hfselftrain.cli import main

NAMES = ("Ada", "Bruno", "Cleo", "Dmitri", "Edith", "Farid")
THINGS = ("boat", "drum", "fence", "kite", "lamp", "map")
SIZES = {"embedding_size": 4, "hidden_size": 4}
BRIEF = {"num_train_epochs": 3, "learning_rate": 0.03}
DATA = {"train": "train.csv", "test": "test.csv", "unlabeled": "docs"}
LOOP = {"initial_size": 3, "max_rounds": 2, "patience": None}
RECIPES = {
    "sentence": {
        "task": "sentence",
        "data": DATA,
        "reader": {"model": "attentive-reader", "config": SIZES, "training": BRIEF},
        "generator": {
            "model": "seq2seq-qg",
            "config": {"embedding_size": 8, "hidden_size": 8, "encoder_layers": 1, "dropout": 0.0},
            "training": {"num_train_epochs": 120, "learning_rate": 0.05},
            "decoding": {"max_new_tokens": 6},
        },
        "oracle": {"heuristics": ["ecio"]},
        "loop": LOOP,
    },
    "span": {
        "task": "span",
        "data": {**DATA, "train": ["train.csv", "unanswerable.csv"]},
        "reader": {"model": "bidaf", "config": SIZES, "training": {**BRIEF, "num_train_epochs": 30}},
        "generator": {"model": "ir"},
        "oracle": {"heuristics": ["random"]},
        "loop": {**LOOP, "labels": "reader", "max_rounds": 1},
    },
    "passage": {
        "data": {"train": "faq.csv", "test": "faq-test.csv", "unlabeled": "docs"},
        "reader": {"model": "abcnn", "config": {**SIZES, "shortlist": 4, "negatives": 2}, "training": BRIEF},
        "generator": {"model": "direct-in"},
        "loop": {**LOOP, "max_rounds": 1},
    },
    "last": {  # its dev score never rises, and the release went on all the same
        "task": "sentence",
        "data": DATA,
        "reader": {"model": "word-count"},
        "generator": {"model": "direct-in"},
        "loop": {"initial_size": 1, "max_rounds": 3, "patience": 1, "keep": "last"},
    },
}
SWEEP = {
    "recipe": "last.yaml",
    "output_dir": "sweep",
    "set": {"loop.max_rounds": 1},
    "arms": {"plain": {}, "normalised": {"reader.model": "norm-word-count"}},
    "reference": "plain",
}
COMMANDS = [
    *(f"answer {run} test.csv" for run in ("sentence", "span", "last")),
    *(f"answer {run} docs/log.txt --question=Who_sold_the_kite? --limit=2" for run in ("sentence", "span")),
    *(f"evaluate test.csv --model={run}" for run in ("sentence", "span", "sentence/reader")),
    *(f"evaluate test.csv --predictions={run}/predictions/reader-self_trained.jsonl" for run in ("sentence", "span")),
    *(f"ask {run} docs/log.txt --limit=3" for run in RECIPES),
    "ask sentence faq.csv docs/log.txt --exclude-trained",
    "answer passage faq-test.csv --documents=docs/log.txt --documents=faq.csv",
    "evaluate faq-test.csv --model=passage --documents=docs/log.txt --documents=faq.csv",
    "evaluate faq-test.csv --predictions=passage/predictions/reader-self_trained.jsonl",
    "convert sentence/synthetic.jsonl",
    "convert passage/synthetic.jsonl",
    "rate score rater-0.csv rater-1.csv --key=key.json",
]


def facts(count, seed):
    """Rows of question, answer and context."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        parts = list(zip(chance.sample(NAMES, 2), ("sold", "built"), chance.sample(THINGS, 2), strict=True))
        chance.shuffle(parts)
        context = " ".join(f"{name} {verb} the {thing} in {chance.randint(1900, 1904)}." for name, verb, thing in parts)
        name, verb, thing = chance.choice(parts)
        rows.append((f"Who {verb} the {thing}?", name, context))
    return rows


def write_sheet(name, rows, header=("question", "answer", "context")):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def write_inputs():
    write_sheet("train.csv", facts(20, 0))
    write_sheet("test.csv", facts(3, 1))
    write_sheet("unanswerable.csv", [("Why did it rain?", "", context) for _, _, context in facts(6, 0)])
    for name, count, seed in (("faq.csv", 8, 2), ("faq-test.csv", 3, 3)):
        write_sheet(name, [(question, context) for question, _, context in facts(count, seed)], ("question", "answer"))
    Path("docs").mkdir()
    texts = [context for _, _, context in facts(8, 4)]
    Path("docs/log.txt").write_text("\n\n".join(texts[:6]))
    Path("docs/yard.md").write_text(f"# Yard\n\n## Sales\n\n{texts[6]}\n\n## Steps\n\n1. {texts[7]}\n2. Ada left.\n")
    for name, recipe in RECIPES.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump({**recipe, "output_dir": name}))
    Path("sweep.yaml").write_text(yaml.safe_dump(SWEEP, sort_keys=False))


def printed(command):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([word.replace("_", " ") if "?" in word else word for word in command.split()]) == 0
    return output.getvalue()


def train_until_killed():
    """It dies in round 1, when the reader has been updated and the generator has not."""
    step = transformers.Trainer.training_step

    def step_or_die(*arguments, **options):
        if Path("killed/rounds/stages/reader-1.json").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments, **options)

    transformers.Trainer.training_step = step_or_die
    hfselftrain.train_recipe("sentence.yaml", {"output_dir": "killed"})


def write_ratings():
    for name in ("sentence", "last"):
        Path(f"{name}.jsonl").write_text(printed(f"ask {name} test.csv"))
    printed("rate make lstm=sentence.jsonl rule=last.jsonl --sheet=sheet.csv --key=key.json")
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for rater in range(2):
        chance = random.Random(rater)
        write_sheet(f"rater-{rater}.csv", [[*row[:3], *chance.choices("12345", k=2)] for row in rows], header)


def store(archive):
    torch.cpu.get_capabilities = dict  # a run that began in bf16 would resume only on such a CPU
    os.environ["PATH"] = ""  # without Java there is no METEOR
    write_inputs()
    child = multiprocessing.get_context("fork").Process(target=train_until_killed)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    for name in RECIPES:
        printed(f"train {name}.yaml")
    printed("sweep sweep.yaml")
    write_ratings()
    Path("printed.json").write_text(json.dumps({command: printed(command) for command in COMMANDS}))
    shutil.rmtree("sweep/.shared")
    for figure in Path("sweep").glob("*.png"):
        figure.unlink()
    with tarfile.open(archive, "w:xz") as file:
        file.add(".", filter=lambda entry: entry.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name("stored.tar.xz")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        store(target)
