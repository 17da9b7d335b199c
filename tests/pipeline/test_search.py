import json
from itertools import product

import numpy as np
import pytest

from hfselftrain import Pipeline, UsageError, commands, load_pipeline, load_reader, load_retriever
from hfselftrain.cli import main
from hfselftrain.data.schema import make_example
from hfselftrain.metrics.base import Evaluation
from hfselftrain.pipeline.answers import widened
from hfselftrain.pipeline.confidence import Calibrator
from hfselftrain.pipeline.search import Found
from hfselftrain.pipeline.tuning import clearly_best
from hfselftrain.readers.base import Reading
from hfselftrain.retrieval.retriever import DEFAULT_EMBEDDERS
from hfselftrain.text.sentences import Span
from tests.support import FP32, ROOT, downloaded, facts, rows_of

HANDBOOK = ROOT / "recipes/sample/handbook"
STEPS = "To pay, do this:\n1. Open the app.\n2. Choose Pay.\nCash is taken at the gate, because it rains."


@pytest.mark.parametrize("task", ["passage", "sentence", "span"])
def test_rows_are_ranked_and_their_offsets_lie_in_the_passage(tiny, task):
    documents = [{"title": "Ada > Bruno", "text": row["context"]} for row in rows_of(facts(12, labelled=False))]
    reader = load_reader(tiny["qa" if task == "span" else "cross-encoder"], task, config=FP32)
    rows = Pipeline(load_retriever(tiny["encoder"]).index(documents), reader).search("Who built the boat?", limit=11)
    assert [row["rank"] for row in rows] == list(range(1, 12))
    for row in rows:
        assert row["answer"] == row["context"][row["start"] : row["end"]] != ""
        assert row["title"] == "Ada > Bruno" and row["confident"] == (row["confidence"] >= 0.5)
        assert (row["answer"] == row["context"]) == (task == "passage")


def test_with_bm25_alone_it_gives_the_readers_own_search():
    reader, documents = load_reader("word-count"), facts(30, labelled=False)
    ours = Pipeline(load_retriever("bm25").index(documents), reader).search("Did Ada sell the boat?", 1, 30)
    (wanted,) = reader.search("Did Ada sell the boat?", documents, 1, 30)
    assert ours[0]["score"] == pytest.approx(wanted["score"])


@pytest.mark.parametrize(
    ("question", "phrase", "shown"),
    [
        ("Where is cash taken?", "the gate", "the gate"),
        ("How many apps are there?", "app", "app"),
        ("At the pier, can I pay cash?", "Cash", "Cash is taken at the gate, because it rains."),
        ("Why at the gate?", "rains", "Cash is taken at the gate, because it rains."),
        ("How do I pay?", "Choose Pay", "To pay, do this:\n1. Open the app.\n2. Choose Pay."),
    ],
)
def test_a_yes_no_how_or_why_question_gets_the_sentence_or_steps(question, phrase, shown):
    lines = [Span(STEPS.index(line), STEPS.index(line) + len(line)) for line in STEPS.split("\n")]
    span = Span(STEPS.index(phrase), STEPS.index(phrase) + len(phrase))
    assert widened(question, make_example(STEPS, candidates=lines), span).of(STEPS) == shown


def test_a_calibrator_follows_much_evidence_and_not_little():
    rng, start = np.random.default_rng(0), Calibrator([1.0, 1.0], 0.0)
    scores = rng.normal(size=(5000, 2))
    is_right = rng.random(5000) < Calibrator([3.0, 0.0], -1.0)(scores)
    fitted = start.fitted(scores, is_right, np.ones(5000))
    assert [*fitted.weights, fitted.bias] == pytest.approx([3, 0, -1], abs=0.25)
    assert start.fitted(scores[:3], is_right[:3], np.ones(3)).weights == pytest.approx([1, 1], abs=0.6)


@pytest.mark.parametrize(("size", "better", "chosen"), [(40, 2, "default"), (40, 12, "other"), (5, 5, "default")])
def test_the_default_stays_unless_the_evidence_is_clear(size, better, chosen):
    def scored(right):
        return Evaluation({"mrr": right / size}, [], {str(at): np.array([at < right, 1]) for at in range(size)})

    assert clearly_best({"default": scored(0), "other": scored(better)}, "default") == chosen


def test_pretrained_finds_other_words_and_is_not_confident_off_topic(tmp_path, capsys):
    for name in (*DEFAULT_EMBEDDERS, "cross-encoder/ms-marco-MiniLM-L6-v2"):
        downloaded(name)
    (tmp_path / "new.txt").write_text("How long is a hot work permit valid?\nWho painted the Mona Lisa?\n")
    assert main(["answer", "pretrained", "--question-file", str(tmp_path / "new.txt"), str(HANDBOOK)]) == 0
    found, off_topic = map(json.loads, capsys.readouterr().out.splitlines())
    assert "one shift" in found["answer"] and found["confident"] and not off_topic["confident"]
    assert load_pipeline("pretrained", HANDBOOK).search(found["question"])[0]["passage_id"] == found["passage_id"]


def test_a_model_with_no_index_needs_documents(run):
    with pytest.raises(UsageError, match="carries no index"):
        commands.answer(run, question="Who?")


def test_from_a_table_the_row_that_is_most_like_the_question_is_shown():
    rows = [
        f"Type: ml.{kind}.{size}; Memory in GB: {at}"
        for at, (kind, size) in enumerate(product(("a1", "a2"), ("large", "xlarge")))
    ]
    table = "\n".join(rows)
    assert (
        widened("How much memory has ml.a2.large?", make_example(table), Span(len(rows[0]) - 1, len(rows[0]))).of(table)
        == rows[2]
    )


@pytest.mark.parametrize(("overlap", "order"), [(0.1, [0, 1]), (0.5, [1, 0])])
def test_the_reader_overrules_the_embedders_only_where_the_questions_words_are_in_the_text(overlap, order):
    readings = [Reading([], [logit]) for logit in (0.0, 5.0)]
    assert Found(np.arange(2), np.array([3.0, 2.0]), np.full((2, 1), overlap), readings).order(0.4) == order
