"""What our metrics share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, ClassVar

import evaluate
import numpy as np
from datasets import Features


class OfflineMetric(evaluate.Metric):
    """An `evaluate.Metric` that is constructed, not loaded from the Hub, and writes no cache file."""

    key: ClassVar[str]
    inputs: ClassVar[Features]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"keep_in_memory": True, **kwargs})

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(description=self.__doc__ or "", citation="", features=self.inputs)


class MeanMetric(OfflineMetric):
    """The mean of a score for each question, times `scale`."""

    scale: ClassVar[float] = 1

    @staticmethod
    def of_question(prediction: Any, references: Any, /) -> float:
        raise NotImplementedError

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, float]:
        return {self.key: self.scale * fmean(map(self.of_question, predictions, references))}


@dataclass
class Evaluation:
    """A role's scores on a data set, with what it predicted."""

    metrics: dict[str, float]
    predictions: list[dict[str, Any]] = field(default_factory=list)
    # For resampling: counts that add up over passages, and the main metric of such a sum.
    passage_counts: dict[str, np.ndarray] = field(default_factory=dict)
    metric_of_counts: Callable[[np.ndarray], float] | None = None


def mean_of_counts(counts: np.ndarray) -> float:
    """For a metric that is a mean: the counts are (sum of values, number of values)."""
    return float(counts[0] / counts[1])


def sum_by_passage(passage_ids: list[str], counts: list[list[float]]) -> dict[str, np.ndarray]:
    sums: dict[str, np.ndarray] = {}
    for passage_id, row in zip(passage_ids, counts, strict=True):
        sums[passage_id] = sums.get(passage_id, 0) + np.array(row, dtype=float)
    return sums
