"""One score for a passage, from several scorers'."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fusion:
    weights: tuple[float, ...]  # of each embedder, and last of BM25
    reader: float | None = None  # of the reader's logit on the shortlist; None is the task's own

    def scores(self, standard: np.ndarray) -> np.ndarray:
        """(scorers, passages) standardised scores -> (passages,)"""
        return np.array(self.weights, dtype=standard.dtype) @ standard

    @classmethod
    def even(cls, embedders: int, bm25: float, reader: float | None = None) -> "Fusion":
        """The embedders share what BM25 leaves."""
        return cls((*[round((1 - bm25) / max(1, embedders), 6)] * embedders, bm25), reader)

    @classmethod
    def alone(cls, scorer: int, scorers: int) -> "Fusion":
        return cls(tuple(float(place == scorer) for place in range(scorers)), 0.0)


def standardised(scores: np.ndarray) -> np.ndarray:
    """(scorers, passages), each row to a mean of 0 and a deviation of 1, so that cosines and BM25 can be added."""
    centred = scores - scores.mean(1, keepdims=True)
    return centred / (np.sqrt(np.einsum("sp,sp->s", centred, centred) / scores.shape[1]) + 1e-9)[:, None]
