"""The curriculum heuristics of Sachan and Xing (2018, section 5.1). Each gives a cost: lower is easier."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass
class SideScores:
    """One model's view of the candidates. Only the arrays that the heuristics need are filled."""

    # (candidates, top answers): the reader's p(a), renormalised; 0 where a passage has fewer answers
    probabilities: np.ndarray
    # (candidates, top answers): this model's loss l(q, a); NaN where a passage has fewer answers
    answer_losses: np.ndarray = field(default_factory=lambda: np.empty(0))
    # (candidates,): this model's loss l(q, y) with the label that the candidate would be trained on
    label_losses: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Heuristic:
    cost: Callable[[SideScores], np.ndarray]
    needs: tuple[str, ...]  # the fields of SideScores that it reads


RANDOM = "random"  # the control: it reads no model, so it has no side
HEURISTICS = {
    "loss": Heuristic(lambda side: side.label_losses, ("label_losses",)),
    "minimax": Heuristic(lambda side: np.nanmax(side.answer_losses, axis=1), ("answer_losses",)),
    "ecio": Heuristic(lambda side: np.nansum(side.probabilities * side.answer_losses, axis=1), ("answer_losses",)),
}
