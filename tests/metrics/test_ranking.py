import itertools
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import evaluate
import pytest
import pytrec_eval

from hfselftrain import UsageError, evaluate_predictions, load_examples, load_reader
from hfselftrain.data.schema import candidate_labels
from hfselftrain.metrics.ranking import MeanAveragePrecision, MeanReciprocalRank, PrecisionAtOne
from hfselftrain.tasks import SENTENCE
from tests.support import facts, real, rows_of

METRICS = {"map": MeanAveragePrecision, "recip_rank": MeanReciprocalRank, "P_1": PrecisionAtOne}


def trec_eval(scores, labels):
    def numbered(values):
        return {"q": {str(index): value for index, value in enumerate(values)}}

    return pytrec_eval.RelevanceEvaluator(numbered(labels), set(METRICS)).evaluate(numbered(scores))["q"]


@pytest.mark.parametrize("seed", range(25))
def test_a_score_is_trec_evals_mean_over_all_ways_to_break_its_ties(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 5)
    scores = [float(rng.randrange(3)) for _ in range(size)]
    labels = [rng.randrange(2) for _ in range(size)]
    orders = [
        trec_eval([score + place / 10 for score, place in zip(scores, order, strict=True)], labels)
        for order in itertools.permutations(range(size))
    ]
    for name, kind in METRICS.items():
        metric = kind()
        assert isinstance(metric, evaluate.Metric)
        ours = metric.compute(predictions=[scores], references=[labels])[metric.key]
        assert ours == pytest.approx(fmean(order[name] for order in orders))


@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        ("mixed", {"count": 237, "map": 0.6190, "mrr": 0.6281}),
        ("auto", {"count": 243, "map": 0.6284, "mrr": 0.6373, "p_at_1": 0.4897}),
    ],
)
def test_the_wikiqa_authors_run(questions, expected):
    scores = defaultdict(list)
    for line in Path(real("wikiqa/WikiQA.CNN.test.rank")).read_text().splitlines():
        scores[line.split()[0]].append(float(line.split()[4]))
    examples = load_examples(real("wikiqa/WikiQA-test.tsv"))
    predictions = [{"id": id, "candidate_scores": run} for id, run in zip(examples["id"], scores.values(), strict=True)]
    metrics = evaluate_predictions(examples, predictions, questions=questions)
    assert {key: metrics[key] for key in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("name", ["trecqa/TEST.xml.gz", "trecqa/test.csv"])
def test_neither_a_constant_nor_the_position_beats_chance_on_trecqa(name):
    examples = load_examples(real(name))
    rows, rng = [row for row in rows_of(examples) if SENTENCE.is_scored(row)], random.Random(0)

    def scored(score):
        predictions = [
            {"id": row["id"], "candidate_scores": list(map(score, range(len(candidate_labels(row)))))} for row in rows
        ]
        return evaluate_predictions(examples, predictions)

    at_random = fmean(
        trec_eval([rng.random() for _ in labels], list(map(int, labels)))["map"]
        for labels in list(map(candidate_labels, rows)) * 100
    )
    assert scored(lambda place: 0.0)["count"] == 68
    assert scored(lambda place: 0.0)["map"] == pytest.approx(at_random, abs=0.005)
    assert scored(lambda place: -place)["map"] == pytest.approx(at_random, abs=0.06)
    assert load_reader("word-count").evaluate(examples)["map"] > at_random + 0.2


def test_squads_id_to_answer_predictions():
    examples = facts(4)
    answers = {row["id"]: row["answers"]["text"][0] for row in examples}
    assert evaluate_predictions(examples, answers)["f1"] == 100
    assert evaluate_predictions(examples, answers, task="sentence")["map"] == 1
    answers.popitem()
    with pytest.raises(UsageError, match="1 of 8 questions have no prediction"):
        evaluate_predictions(examples, answers)
