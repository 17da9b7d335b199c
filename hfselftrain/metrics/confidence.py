"""How far a confidence can be trusted. Each function takes (hits,) arrays; `weights` says how much each hit counts."""

import numpy as np
from scipy.stats import rankdata

BINS = 10
THRESHOLDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)


def auroc(confidence: np.ndarray, is_positive: np.ndarray) -> float | None:
    """The probability that a positive outranks a negative. None unless there are both."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    if not (positives and negatives):
        return None
    return float((rankdata(confidence)[is_positive].sum() - positives * (positives + 1) / 2) / (positives * negatives))


def calibration_error(confidence: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> float:
    """The expected gap between confidence and precision, over ten bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, weights * (confidence - is_right))).sum() / weights.sum())


def precision_by_coverage(confidence: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> list[dict[str, float]]:
    """For each threshold that some hit reaches, the share of hits that do, and the share of those that is right."""
    kept = {threshold: weights * (confidence >= threshold) for threshold in THRESHOLDS}
    return [
        {
            "threshold": threshold,
            "coverage": float(own.sum() / weights.sum()),
            "precision": float(own @ is_right / own.sum()),
        }
        for threshold, own in kept.items()
        if own.any()
    ]
