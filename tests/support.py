"""Small data and tiny models for the tests."""

import gc
import hashlib
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from transformers import set_seed

from hfselftrain import SelfTrainer, SelfTrainingArguments, load_generator, load_reader
from hfselftrain.data.schema import iter_rows, make_example, to_dataset
from hfselftrain.data.splits import Corpus
from hfselftrain.text.sentences import Span
from hfselftrain.training.steps import take_steps, training_arguments

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
FP32 = {"precision": "fp32"}
TINY = {"embedding_size": 16, "hidden_size": 16}
NAMES = ("Ada", "Bruno", "Cleo", "Dmitri", "Edith", "Farid", "Greta", "Hugo", "Ines", "Jonas", "Kira", "Leon")
THINGS = ("boat", "drum", "fence", "kite", "lamp", "map", "oven", "piano", "rug", "sled", "tent", "wheel")
VERBS = ("built", "sold", "painted", "found", "mended")


def real(name):
    """A file of the real data. The test is skipped where there is none."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs the real data file ../shared/data/{name}")
    return str(path)


def facts(passages, seed=0, labelled=True):
    """Passages of three facts. Labelled, each comes with a question about two of them."""
    rng, rows = random.Random(seed), []
    for number in range(passages):
        parts = list(zip(rng.sample(NAMES, 3), rng.choices(VERBS, k=3), rng.sample(THINGS, 3), strict=True))
        context = " ".join(f"{name} {verb} the {thing} in {rng.randint(1800, 1999)}." for name, verb, thing in parts)
        document = f"document {seed}-{number // 2}"
        if not labelled:
            rows.append(make_example(context, document=document))
        for name, verb, thing in rng.sample(parts, 2 * labelled):
            answer = Span(context.index(name), context.index(name) + len(name))
            rows.append(make_example(context, f"Who {verb} the {thing}?", [answer], document=document))
    return to_dataset(rows)


def rows_of(dataset):
    return list(iter_rows(dataset))


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def read_lines(path):
    with open(path, encoding="utf-8") as file:
        return list(map(json.loads, file))


def prepared(role, dataset):
    set_seed(0)
    role.prepare(Corpus(dataset, to_dataset([]), task=role.task))
    role.model.eval()
    return role


def fit(role, rows, folder, steps=120, learning_rate=0.02):
    fields = {"max_steps": steps, "learning_rate": learning_rate, "bf16": False, "lr_scheduler_type": "constant"}
    features = [feature for row in rows for feature in role.features(row)]
    take_steps(role, features, training_arguments(fields, str(folder), 0, ""), "")


def downloaded(name):
    """A model of the Hub. The test is skipped where it cannot be had."""
    try:
        hf_hub_download(name, "model.safetensors")
    except Exception as error:
        pytest.skip(f"needs the model {name}: {type(error).__name__}")
    return name


def tiny_reader(**config):
    return load_reader("attentive-reader", config={**TINY, **config})


def needs_parser():
    pytest.importorskip("en_core_web_sm", reason="needs spaCy's English model")


def tiny_generator(architecture="seq2seq-qg", **config):
    return load_generator(architecture, config={**TINY, **config}, decoding={"max_new_tokens": 8})


def tiny_trainer(
    folder,
    reader=None,
    generator=None,
    *,
    loop=None,
    data=None,
    callbacks=(),
    teacher=None,
    retriever=None,
    **arguments,
):
    gc.freeze()  # Accelerate collects garbage around every stage, which would be most of a tiny run's time
    fast = {"num_train_epochs": 1, "learning_rate": 1e-2}
    settings = {"reader_training": fast, "generator_training": fast, **arguments}
    settings["oracle"] = {"heuristics": ["ecio"], **arguments.get("oracle", {})}
    paper = {"candidates_per_pick": 4, "questions_per_source": 2, "sample": False}
    loop = {"initial_size": 4, "max_rounds": 2, "patience": None, **paper, **(loop or {})}
    data = {
        "train_dataset": facts(16),
        "eval_dataset": facts(4, seed=1),
        "unlabeled_dataset": facts(30, seed=2, labelled=False),
        **(data or {}),
    }
    args = SelfTrainingArguments(output_dir=folder, loop=loop, **settings)
    return SelfTrainer(
        reader or tiny_reader(),
        generator or tiny_generator(),
        args,
        teacher=teacher,
        retriever=retriever,
        callbacks=callbacks,
        **data,
    )


def run_python(code, *arguments, **options):
    """Standard output of the code, run in a new interpreter."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def outcome(run):
    """What a run made, without its times."""
    metrics = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
    for entry in (*metrics["rounds"], metrics.get("empty_round", {}), metrics["reader"], metrics["generator"]):
        entry.pop("seconds" if "round" in entry else "test_seconds", None)
    files = [run / "synthetic.jsonl", *run.glob("predictions/*"), *run.glob("reader/*"), *run.glob("generator/*")]
    return metrics, {str(path.relative_to(run)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
