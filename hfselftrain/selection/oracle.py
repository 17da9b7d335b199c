"""From costs to confidences, and from confidences to picks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..errors import UsageError
from .config import OracleConfig
from .heuristics import RANDOM, Heuristic

ANGLES_PER_BLOCK = 1_000_000
LEADERS = 2048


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
    """The indices of up to `quota` candidates, best first. Ties break at random.

    With `diversity` λ, each pick maximises (1 - λ) * merit + λ * the mean angle of its question vector to the
    `known_vectors` and the picks so far.
    """
    shuffled = random.permutation(len(merit))
    merit = merit[shuffled]
    if not diversity or vectors is None or known_vectors is None or not len(merit):
        return shuffled[np.argsort(-merit, kind="stable")[:quota]]

    vectors, known_vectors = _unit(vectors[shuffled]), _unit(known_vectors)
    exploit, angle_sums = (1 - diversity) * merit, _angle_sums(vectors, known_vectors)
    picks: list[int] = []
    while len(picks) < min(quota, len(merit)):
        # Angles to the whole pool are far cheaper for many picks at once. So pick among the leaders for as long as
        # no other candidate could have overtaken them, even at a right angle to every new pick.
        count, new = len(known_vectors) + len(picks), list[int]()
        leaders = np.sort(np.argsort(-(exploit + diversity * angle_sums / max(1, count)), kind="stable")[:LEADERS])
        leading_vectors, leading_sums, others = vectors[leaders], angle_sums[leaders], exploit.copy()
        others[leaders] = -np.inf
        while len(picks) + len(new) < min(quota, len(merit)):
            weight = diversity / max(1, count + len(new))
            worth = exploit[leaders] + weight * leading_sums
            if new and worth.max() <= (others + weight * (angle_sums + len(new))).max():
                break
            new.append(int(leaders[worth.argmax()]))
            exploit[new[-1]] = -np.inf
            leading_sums += _angle_sums(leading_vectors, vectors[new[-1:]])
        angle_sums += _angle_sums(vectors, vectors[new])
        picks += new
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


def _angle_sums(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(vectors,) the sum of each one's angles to the others: the paper's arccos|cos|, scaled to 0-1."""
    sums, block = np.zeros(len(vectors)), max(1, ANGLES_PER_BLOCK // max(1, len(others)))
    for start in range(0, len(vectors), block):
        cosines = np.abs(vectors[start : start + block] @ others.T)
        sums[start : start + block] = np.arccos(np.minimum(cosines, 1, out=cosines), out=cosines).sum(axis=1)
    return sums / (np.pi / 2)
