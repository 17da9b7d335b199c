"""How much better one system is than another, with a paired bootstrap interval."""

import numpy as np

from .base import Evaluation

RESAMPLES = 2000


def gain_interval(system: Evaluation, baseline: Evaluation, seed: int) -> tuple[float, float] | None:
    """The 95% interval of the main metric's gain. Passages are resampled: their questions are not independent."""
    metric = system.metric_of_counts
    if metric is None or len(system.passage_counts) < 2:
        return None
    ours = np.array(list(system.passage_counts.values()))  # (passages, counts)
    theirs = np.array([baseline.passage_counts[passage] for passage in system.passage_counts])
    generator = np.random.default_rng(seed)
    gains = []
    for _ in range(RESAMPLES):
        weights = np.bincount(generator.integers(len(ours), size=len(ours)), minlength=len(ours))
        gains.append(metric(weights @ ours) - metric(weights @ theirs))
    low, high = np.percentile(gains, [2.5, 97.5])
    return float(low), float(high)
