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
