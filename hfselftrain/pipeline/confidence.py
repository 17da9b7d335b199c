"""From a hit's raw scores to the probability that it answers the question."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..retrieval.retriever import DEFAULT_EMBEDDERS
from ..runs.formats import read_object
from ..tasks.base import Task

CONFIDENT = 0.5
CALIBRATION_FILE, CALIBRATION_FORMAT = "calibration.json", 1
PRIOR_STRENGTH = 4.0  # the penalty on moving a weight by one logit for each deviation of its score

# `benchmarks/retrieval.py fit` prints these. The default embedders, BM25 and the reader; then the bias.
WITH_RERANKER = ((4.743, 0.863, 0.88, 0.112), -5.612)
WITH_SPAN_READER = ((4.147, 0.759, 0.743, 0.045), -4.562)
WITH_OTHER_READER = ((7.247, 1.319, 1.344, 0.0), -7.837)
BM25_ALONE = (1.915, -0.868)


@dataclass
class Calibrator:
    """A logistic model. Standardised scores rank well within a question but say little between questions."""

    weights: Sequence[float]  # of each embedder's cosine, BM25's share of its ceiling, and the reader's logit
    bias: float

    @classmethod
    def default(cls, embedders: Sequence[str], task: Task, is_default_reader: bool = True) -> Self:
        """It leaves out the scores of other models than the default ones, as their scale is not known."""
        if tuple(embedders) == DEFAULT_EMBEDDERS:
            own = WITH_SPAN_READER if task.extracts else WITH_RERANKER
            return cls(*(own if is_default_reader else WITH_OTHER_READER))
        return cls([*[0.0] * len(embedders), BM25_ALONE[0], 0.0], BM25_ALONE[1])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """(hits, scorers and the reader) -> (hits,)"""
        return expit(scores @ np.array(self.weights) + self.bias)

    def fitted(self, scores: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> "Calibrator":
        """It leaves this one only as far as the evidence goes, and no score may count against a hit."""
        mean, deviation = scores.mean(0), scores.std(0) + 1e-6
        inputs = np.column_stack([(scores - mean) / deviation, np.ones(len(scores))])
        start = np.array([*(self.weights * deviation), self.bias + mean @ np.array(self.weights)])

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits, moved = inputs @ values, values - start
            value = weights @ (np.logaddexp(0, logits) - is_right * logits) + PRIOR_STRENGTH * moved @ moved / 2
            return value, inputs.T @ (weights * (expit(logits) - is_right)) + PRIOR_STRENGTH * moved

        found = minimize(loss, start, jac=True, bounds=[*[(0, None)] * len(mean), (None, None)]).x
        return Calibrator((found[:-1] / deviation).tolist(), float(found[-1] - mean @ (found[:-1] / deviation)))

    def save(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_text(
            json.dumps({"format": CALIBRATION_FORMAT, **vars(self)}), encoding="utf-8"
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_object(folder / CALIBRATION_FILE, CALIBRATION_FORMAT)
        return cls(saved["weights"], saved["bias"])
