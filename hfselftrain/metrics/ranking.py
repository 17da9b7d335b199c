"""MAP, MRR and P@1. Tied candidates count by their expected value over all orders, never by position."""

import math
from collections import defaultdict
from collections.abc import Sequence

from datasets import Features, List, Value

from ..errors import UsageError
from .base import MeanMetric


def _tie_groups(scores: Sequence[float], labels: Sequence[int]) -> list[tuple[int, int]]:
    """(size, correct ones) for each group of equal scores, best first."""
    if len(scores) != len(labels):
        raise UsageError(f"{len(scores)} scores were given for {len(labels)} candidates")
    if any(map(math.isnan, scores)):
        raise UsageError("a candidate's score is not a number")
    groups: dict[float, list[bool]] = defaultdict(list)
    for score, label in zip(scores, labels, strict=True):
        groups[score].append(label > 0)
    return [(len(groups[score]), sum(groups[score])) for score in sorted(groups, reverse=True)]


def average_precision(scores: Sequence[float], labels: Sequence[int]) -> float:
    total, ranked, found = 0.0, 0, 0
    for size, correct in _tie_groups(scores, labels):
        # Given that one place of the group is correct, the chance that another is.
        other = (correct - 1) / (size - 1) if size > 1 else 0.0
        total += correct / size * sum((found + 1 + place * other) / (ranked + place + 1) for place in range(size))
        ranked, found = ranked + size, found + correct
    return total / found if found else 0.0


def reciprocal_rank(scores: Sequence[float], labels: Sequence[int]) -> float:
    total, ranked, none_yet = 0.0, 0, 1.0
    for size, correct in _tie_groups(scores, labels):
        for left in range(size, 0, -1):
            ranked += 1
            total += none_yet * correct / left / ranked
            none_yet *= max(0.0, 1 - correct / left)
    return total


def precision_at_1(scores: Sequence[float], labels: Sequence[int]) -> float:
    groups = _tie_groups(scores, labels)
    return groups[0][1] / groups[0][0] if groups else 0.0


class RankingMetric(MeanMetric):
    """`predictions` holds each question's candidate scores, and `references` its 0/1 labels."""

    inputs = Features(predictions=List(Value("float64")), references=List(Value("int32")))


class MeanAveragePrecision(RankingMetric):
    """Mean average precision, from 0 to 1.

    >>> MeanAveragePrecision().compute(predictions=[[0.9, 0.1]], references=[[0, 1]])
    {'map': 0.5}
    """

    key = "map"
    of_question = staticmethod(average_precision)


class MeanReciprocalRank(RankingMetric):
    """Mean reciprocal rank of the first correct candidate, from 0 to 1."""

    key = "mrr"
    of_question = staticmethod(reciprocal_rank)


class PrecisionAtOne(RankingMetric):
    """The share of questions whose top candidate is correct."""

    key = "p_at_1"
    of_question = staticmethod(precision_at_1)
