"""How much better one system is than another, with a paired bootstrap interval."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .base import Evaluation

RESAMPLES = 2000

Counts = Mapping[str, Any]  # by passage, numbers that add up


def gain_interval(system: Evaluation, baseline: Evaluation, seed: int) -> tuple[float, float] | None:
    """The 95% interval of the main metric's gain. Passages are resampled: their questions are not independent."""
    metric = system.metric_of_counts
    return None if metric is None else paired_interval([(system.passage_counts, baseline.passage_counts)], metric, seed)


def paired_interval(
    runs: Sequence[tuple[Counts, Counts]], metric: Callable[[np.ndarray], float], seed: int
) -> tuple[float, float] | None:
    """The same for the mean of several pairs of runs, which are resampled too. None unless all had one test set."""
    passages = list(runs[0][0]) if runs else []
    if len(passages) < 2 or any(side.keys() != set(passages) for pair in runs for side in pair):
        return None
    counts = [[np.array([side[passage] for passage in passages]) for side in pair] for pair in runs]
    generator, gains = np.random.default_rng(seed), []
    for _ in range(RESAMPLES):
        weights = np.bincount(generator.integers(len(passages), size=len(passages)), minlength=len(passages))
        drawn = [counts[place] for place in generator.integers(len(runs), size=len(runs))]
        gains.append(np.mean([metric(weights @ ours) - metric(weights @ theirs) for ours, theirs in drawn]))
    low, high = np.percentile(gains, [2.5, 97.5])
    return float(low), float(high)


def standard_errors(system: Counts, baseline: Counts) -> float:
    """For a metric that is a mean, the paired gain in its own standard errors. 0 with one passage."""
    if len(system) < 2:
        return 0.0
    ours, theirs = (np.array([side[passage] for passage in system], dtype=float) for side in (system, baseline))
    gains, sizes = ours[:, 0] - theirs[:, 0], ours[:, 1]
    spread = np.sqrt(((gains - gains.sum() / sizes.sum() * sizes) ** 2).sum() * len(gains) / (len(gains) - 1))
    return round(float(gains.sum() / (spread + 1e-9)), 6)
