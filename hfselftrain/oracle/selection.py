"""From costs to confidences, and from confidences to picks."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import rankdata

from .config import OracleConfig
from .heuristics import HEURISTICS, RANDOM, SideScores

ANGLES_PER_BLOCK = 4_000_000


def percentile_confidence(costs: np.ndarray) -> np.ndarray:
    """The share of the pool that is harder, from 0 to 1; ties share their places."""
    return 1 - (rankdata(costs) - 0.5) / len(costs)


def judge(
    config: OracleConfig, sides: Mapping[str, SideScores], count: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each heuristic's cost on each side (`ecio_qa`, ...), and the `confidence` that they combine to."""
    costs: dict[str, np.ndarray] = {}
    confidences = []
    for name in config.heuristics:
        if name == RANDOM:
            by_side = {name: random.random(count)}
        else:
            by_side = {f"{name}_{side}": HEURISTICS[name].cost(sides[side]) for side in config.sides}
        costs |= by_side
        confidences.append(np.min([percentile_confidence(cost) for cost in by_side.values()], axis=0))
    return {**costs, "confidence": (np.min if config.combine == "min" else np.mean)(confidences, axis=0)}


def pick(
    merit: np.ndarray,
    quota: int,
    random: np.random.Generator,
    diversity: float = 0.0,
    vectors: np.ndarray | None = None,
    known_vectors: np.ndarray | None = None,
) -> np.ndarray:
    """The indices of up to `quota` candidates, best first. Ties break by chance.

    With `diversity` λ, each pick maximises (1 - λ) * merit + λ * the mean angle of its question vector to the
    `known_vectors` and the picks so far.
    """
    shuffled = random.permutation(len(merit))
    merit = merit[shuffled]
    if not diversity or vectors is None or known_vectors is None or not len(merit):
        return shuffled[np.argsort(-merit, kind="stable")[:quota]]

    vectors, known_vectors = _unit(vectors[shuffled]), _unit(known_vectors)
    angle_sums = np.zeros(len(merit))
    block = max(1, ANGLES_PER_BLOCK // len(merit))
    for start in range(0, len(known_vectors), block):
        angle_sums += _angles(vectors @ known_vectors[start : start + block].T).sum(axis=1)
    exploit = (1 - diversity) * merit
    picks: list[int] = []
    for _ in range(min(quota, len(merit))):
        best = int(np.argmax(exploit + diversity * angle_sums / max(1, len(known_vectors) + len(picks))))
        picks.append(best)
        exploit[best] = -np.inf
        angle_sums += _angles(vectors @ vectors[best])
    return shuffled[picks]


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _angles(cosines: np.ndarray) -> np.ndarray:
    """The paper's arccos|cos|, scaled to 0-1."""
    return np.arccos(np.minimum(np.abs(cosines), 1)) / (np.pi / 2)
