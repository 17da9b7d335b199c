"""From costs to confidences, and from confidences to picks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..errors import UsageError
from .config import OracleConfig
from .heuristics import RANDOM, Heuristic

ANGLES_PER_BLOCK = 4_000_000


def percentile_confidence(costs: np.ndarray) -> np.ndarray:
    """The share of the pool that is harder, from 0 to 1; ties share their places."""
    return 1 - (rankdata(costs) - 0.5) / len(costs)


def judge(
    config: OracleConfig,
    shared: Mapping[str, Any],
    sides: Mapping[str, Mapping[str, np.ndarray]],
    random: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Each heuristic's cost on each side (`ecio_qa`, ...), and the `confidence` that they combine to."""
    count = len(shared["rows"])
    groups = [{RANDOM: random.random(count)}] if RANDOM in (config.heuristics or ()) else []
    for heuristic in config.functions():
        views = {f"_{side}": sides[side] for side in config.sides} if heuristic.has_sides else {"": {}}
        groups.append({heuristic.name + end: _cost(heuristic, {**shared, **view}) for end, view in views.items()})
    confidences = [np.min(list(map(percentile_confidence, group.values())), axis=0) for group in groups]
    costs = {name: cost for group in groups for name, cost in group.items()}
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


def _cost(heuristic: Heuristic, inputs: Mapping[str, Any]) -> np.ndarray:
    # Copies, so that a function which works in place does not change what the next one reads.
    costs = np.asarray(heuristic.function(**{name: inputs[name].copy() for name in heuristic.inputs}), dtype=float)
    if costs.shape != (len(inputs["rows"]),) or not np.isfinite(costs).all():
        raise UsageError(
            f"the heuristic {heuristic.name} must give a finite number for each of the {len(inputs['rows'])} "
            f"candidates; it gave shape {costs.shape}, with {np.sum(~np.isfinite(costs))} not finite"
        )
    return costs


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _angles(cosines: np.ndarray) -> np.ndarray:
    """The paper's arccos|cos|, scaled to 0-1."""
    return np.arccos(np.minimum(np.abs(cosines), 1)) / (np.pi / 2)
