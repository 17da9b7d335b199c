import math

import numpy as np
import pytest

from hfselftrain import UsageError
from hfselftrain.selection.config import OracleConfig
from hfselftrain.selection.oracle import judge, pick

SHARED = {
    "rows": [{"question": text} for text in ("Who won it?", "Who?", "Who won?")],
    "probabilities": np.array([[0.5, 0.5], [0.75, 0.25], [1.0, 0.0]]),
}
SIDES = {
    "qa": {
        "label_losses": np.array([1, 4, 2.5]),
        "answer_losses": np.array([[1, 3], [0, 4], [2.5, np.nan]]),
        "label_changes": np.array([-1.0, 0, 1]),
        "answer_changes": np.array([[-1, 1], [0, 8], [-3, np.nan]]),
    },
    "qg": {
        "label_losses": np.array([9.0, 2, 1]),
        "answer_losses": np.array([[9, 7], [2, 2], [1, np.nan]]),
        "label_changes": np.array([2.0, 2, 2]),
        "answer_changes": np.array([[2, -4], [2, 2], [0, np.nan]]),
    },
}


def chance(seed=0):
    return np.random.default_rng(seed)


def judged(**settings):
    return judge(OracleConfig(**settings), SHARED, SIDES, chance())


def sixths(**settings):
    return (6 * judged(**{"heuristics": ["ecio"], **settings})["confidence"]).round(9).tolist()


@pytest.mark.parametrize(
    ("name", "qa", "qg"),
    [
        ("loss", [1, 4, 2.5], [9, 2, 1]),
        ("minimax", [3, 4, 2.5], [9, 2, 1]),
        ("ecio", [2, 1, 2.5], [8, 2, 1]),
        ("cio", [-1, 0, 1], [2, 2, 2]),
        ("go", [1, 2, 3], [3, 2, 0]),
        # qa: cio has spread √(2/3), and ecio mean 11/6 and spread √14/6. qg: cio has none; ecio 11/3 and √86/3.
        (
            "cio-ecio",
            [-(1.5**0.5) - 1 / 14**0.5, 5 / 14**0.5, 1.5**0.5 - 4 / 14**0.5],
            [-13 / 86**0.5, 5 / 86**0.5, 8 / 86**0.5],
        ),
    ],
)
def test_costs(name, qa, qg):
    scores = judged(heuristics=[name], side="qa+qg")
    assert scores[f"{name}_qa"] == pytest.approx(qa)
    assert scores[f"{name}_qg"] == pytest.approx(qg)


def test_a_users_function_gets_the_inputs_that_it_names():
    def length(rows, unit=2):
        return [unit * len(row["question"]) for row in rows]

    def doubled(label_losses):
        label_losses *= 2
        return label_losses

    scores = judged(heuristics=[length, doubled, "loss"], side="qa")
    assert [scores[name].tolist() for name in ("length", "doubled_qa", "loss_qa")] == [
        [22, 8, 16],
        [2, 8, 5],
        [1, 4, 2.5],
    ]
    assert OracleConfig(heuristics=[length]).sides == []


def test_a_recipe_names_a_function_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "my_costs.py").write_text("def doubt(probabilities):\n    return 1 - probabilities[:, 0]\n")
    monkeypatch.chdir(tmp_path)
    assert judged(heuristics=["my_costs:doubt"])["doubt"].tolist() == [0.5, 0.25, 0]


@pytest.mark.parametrize(
    ("heuristics", "message"),
    [
        (["best"], "choose from random, loss, minimax, ecio, cio, go, cio-ecio"),
        (["nowhere:cost"], "No module named 'nowhere'"),
        (["math:pi"], "not a function"),
        ([lambda losses: losses], r"takes \(losses\); choose from rows"),
        ([lambda rows: [1], lambda rows: [2]], "<lambda> is taken"),
        ([lambda answer_losses: answer_losses], r"shape \(3, 2\)"),
        ([lambda answer_losses: answer_losses.sum(1)], "1 not finite"),
    ],
)
def test_a_faulty_heuristic_is_named(heuristics, message):
    with pytest.raises(UsageError, match=message):
        judged(heuristics=heuristics)


def test_both_sides_give_the_lower_confidence():
    assert sixths(side="qa") == [3, 5, 1]
    assert sixths(side="qg") == [1, 3, 5]
    assert sixths(side="qa+qg") == [1, 3, 1]


def test_ensembles():
    assert sixths(side="qa", heuristics=["ecio", "minimax"], combine="min") == [3, 1, 1]
    assert sixths(side="qa", heuristics=["ecio", "minimax"], combine="mean") == [3, 3, 3]


def test_the_random_control_reads_no_model_and_seeks_no_diversity():
    config = OracleConfig(heuristics=["random"])
    assert (config.sides, config.diversity) == ([], 0)
    assert {int(judge(config, SHARED, {}, chance(seed))["confidence"].argmax()) for seed in range(20)} == {0, 1, 2}


def test_ties_break_by_seeded_chance():
    assert {int(pick(np.ones(4), 1, chance(seed))[0]) for seed in range(30)} == {0, 1, 2, 3}
    assert pick(np.ones(50), 5, chance()).tolist() == pick(np.ones(50), 5, chance()).tolist()


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("leaders", [1, 4, 100])
def test_picks_equal_a_plain_greedy_search(seed, leaders, monkeypatch):
    monkeypatch.setattr("hfselftrain.selection.oracle.LEADERS", leaders)
    numbers = chance(seed)
    merit, vectors, known = numbers.random(12), numbers.normal(size=(12, 4)), numbers.normal(size=(3, 4))
    weight, quota = numbers.choice([0, 0.3, 1]), numbers.integers(1, 15)

    def worth(index, others):
        cosines = [vectors[index] @ other / math.hypot(*vectors[index]) / math.hypot(*other) for other in others]
        return (1 - weight) * merit[index] + weight * np.mean([math.acos(abs(c)) / (math.pi / 2) for c in cosines])

    expected = []
    while len(expected) < min(quota, 12):
        left = set(range(12)) - set(expected)
        expected.append(max(left, key=lambda index: worth(index, [*known, *vectors[expected]])))
    assert pick(merit, quota, chance(), weight, vectors, known).tolist() == expected


def test_the_default_takes_all_that_a_teacher_labels_and_else_the_hard_but_answerable():
    taught, own = OracleConfig().resolved("teacher"), OracleConfig().resolved("source")
    assert (taught.chooses, taught.sides) == (False, [])
    assert (own.heuristics, own.sides, own.order, own.keep_top) == (["loss"], ["qa"], "hard-first", 2)
    named = OracleConfig(heuristics=["ecio"]).resolved("source")
    assert (named.sides, named.order, named.keep_top) == (["qa", "qg"], "easy-first", None)
