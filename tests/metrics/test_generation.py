import gzip
import random
import subprocess

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from hfselftrain.data.schema import make_example
from hfselftrain.metrics import generation, questions
from hfselftrain.metrics.base import Evaluation, mean_of_counts
from hfselftrain.metrics.gain import gain_interval
from hfselftrain.metrics.generation import Bleu4, Meteor, RougeL, sharing_meteor
from hfselftrain.text.sentences import Span
from tests.support import real


@pytest.fixture
def with_meteor(monkeypatch, meteor_missing):
    monkeypatch.setattr(Meteor, "missing", staticmethod(meteor_missing))


@pytest.fixture(scope="module")
def du_run():
    """(sentence, gold question, generated question) for each test question."""

    def lines(name):
        with gzip.open(real(f"du2017/{name}-test.txt.gz"), "rt", encoding="utf-8") as file:
            return [line.strip() for line in file]

    return list(zip(lines("src"), lines("tgt"), lines("hyp"), strict=True))


def per_sentence(run):
    predictions, references = {}, {}
    for sentence, gold, generated in run:
        predictions.setdefault(sentence, generated)
        references.setdefault(sentence, []).append(gold)
    return {"predictions": list(predictions.values()), "references": list(references.values())}


@pytest.mark.parametrize("seed", range(10))
def test_bleu_and_rouge_equal_the_coco_scorer(seed):
    rng = random.Random(seed)

    def text():
        return " ".join(rng.choices("abc", k=rng.randint(3, 12)))

    inputs = {
        "predictions": [text() for _ in range(20)],
        "references": [[text() for _ in range(rng.randint(1, 3))] for _ in range(20)],
    }
    coco = dict(enumerate(inputs["references"])), {index: [text] for index, text in enumerate(inputs["predictions"])}
    assert Bleu4().compute(**inputs)["bleu4"] == pytest.approx(100 * Bleu(4).compute_score(*coco, verbose=0)[0][3])
    assert RougeL().compute(**inputs)["rouge_l"] == pytest.approx(100 * Rouge().compute_score(*coco)[0])


def test_the_run_of_dus_model(du_run):
    sentences = per_sentence(du_run)
    singles = {"predictions": [row[2] for row in du_run], "references": [[row[1]] for row in du_run]}
    assert len(sentences["predictions"]) == 6652
    for inputs, expected in ((sentences, (12.06, 39.50)), (singles, (8.15, 34.22))):
        scores = Bleu4().compute(**inputs)["bleu4"], RougeL().compute(**inputs)["rouge_l"]
        assert scores == pytest.approx(expected, abs=0.005)


def test_meteor_of_dus_model(du_run, with_meteor):
    if steps := Meteor.missing():
        pytest.skip(f"needs METEOR: {steps}")
    assert Meteor().compute(**per_sentence(du_run))["meteor"] == pytest.approx(16.35, abs=0.005)


def test_scores_in_a_block_share_one_java_that_ends_with_it(with_meteor, monkeypatch):
    if steps := Meteor.missing():
        pytest.skip(f"needs METEOR: {steps}")
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])

    def score(question):
        return Meteor().compute(predictions=[question], references=[["who rang the bell"]])["meteor"]

    with sharing_meteor():
        first = score("who rang it")
        with sharing_meteor():
            assert score("who rang the bell") == 100
        assert score("who rang it") == first < 100
    assert [process.poll() is not None for process in started] == [True]


def test_without_java_meteor_is_left_out_with_a_line(with_meteor, monkeypatch, caplog):
    monkeypatch.setattr(generation.shutil, "which", lambda name: None)
    questions._warn_once.cache_clear()
    rows = [make_example("Ada won the race.", text, [Span(0, 3)]) for text in ("Who won the race?", "Who was first?")]
    metrics = questions.score_questions(questions.asked_sentences(rows), ["WHO won the race ?"]).metrics
    assert metrics == pytest.approx({"bleu4": 100, "rouge_l": 100, "count": 1})
    assert "METEOR is left out: to get METEOR, install Java" in caplog.text


def test_the_interval_of_a_gain_is_paired():
    def evaluation(values):
        return Evaluation({}, [], {str(key): np.array([value, 1]) for key, value in enumerate(values)}, mean_of_counts)

    rng = np.random.default_rng(0)
    scores, gains = rng.normal(0, 10, 400), rng.normal(0.5, 1, 400)
    half_width = 1.96 * gains.std() / 20
    expected = gains.mean() - half_width, gains.mean() + half_width
    assert gain_interval(evaluation(scores + gains), evaluation(scores), 0) == pytest.approx(expected, abs=0.01)
