import math

import numpy as np
import pytest

from hfselftrain import UsageError
from hfselftrain.oracle.config import OracleConfig
from hfselftrain.oracle.heuristics import SideScores
from hfselftrain.oracle.selection import judge, pick

PROBABILITIES = np.array([[0.5, 0.5], [0.75, 0.25], [1.0, 0.0]])
SIDES = {
    "qa": SideScores(PROBABILITIES, np.array([[1, 3], [0, 4], [2.5, np.nan]]), np.array([1, 4, 2.5])),
    "qg": SideScores(PROBABILITIES, np.array([[9, 7], [2, 2], [1, np.nan]]), np.array([9.0, 2, 1])),
}


def chance(seed=0):
    return np.random.default_rng(seed)


def sixths(**settings):
    return (6 * judge(OracleConfig(**settings), SIDES, 3, chance())["confidence"]).round(9).tolist()


def test_costs():
    scores = judge(OracleConfig(heuristics=["loss", "minimax", "ecio"]), SIDES, 3, chance())
    assert {name: values.tolist() for name, values in scores.items() if name != "confidence"} == {
        "loss_qa": [1, 4, 2.5],
        "loss_qg": [9, 2, 1],
        "minimax_qa": [3, 4, 2.5],
        "minimax_qg": [9, 2, 1],
        "ecio_qa": [2, 1, 2.5],
        "ecio_qg": [8, 2, 1],
    }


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
    assert {int(judge(config, {}, 3, chance(seed))["confidence"].argmax()) for seed in range(20)} == {0, 1, 2}


def test_ties_break_by_seeded_chance():
    assert {int(pick(np.ones(4), 1, chance(seed))[0]) for seed in range(30)} == {0, 1, 2, 3}
    assert pick(np.ones(50), 5, chance()).tolist() == pick(np.ones(50), 5, chance()).tolist()


@pytest.mark.parametrize("seed", range(15))
def test_picks_equal_a_plain_greedy_search(seed):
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


def test_an_unknown_heuristic_lists_the_choices():
    with pytest.raises(UsageError, match="choose from random, loss, minimax, ecio"):
        OracleConfig(heuristics=["best"])
