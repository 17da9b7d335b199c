"""The `oracle` section of a recipe."""

from dataclasses import dataclass, field

from ..errors import UsageError, check_at_least, check_choice
from .heuristics import HEURISTICS, RANDOM

DEFAULT_DIVERSITY = 0.3


@dataclass
class OracleConfig:
    """How candidates are judged and picked. docs/recipes.md describes each key."""

    side: str = "qa+qg"
    heuristics: list[str] = field(default_factory=lambda: ["ecio"])
    combine: str = "min"
    order: str = "easy-first"
    keep_top: int | None = None
    diversity: float | None = None
    top_answers: int = 3

    def __post_init__(self) -> None:
        check_choice("oracle.side", self.side, ("qa", "qg", "qa+qg"))
        check_choice("oracle.combine", self.combine, ("min", "mean"))
        check_choice("oracle.order", self.order, ("easy-first", "hard-first"))
        check_at_least(1, self, "keep_top", "top_answers", prefix="oracle.")
        if isinstance(self.heuristics, str) or not self.heuristics:
            raise UsageError("oracle.heuristics must list at least one heuristic, such as [ecio]")
        self.heuristics = list(dict.fromkeys(self.heuristics))
        for name in self.heuristics:
            check_choice("an entry of oracle.heuristics", name, (RANDOM, *HEURISTICS))
        if self.diversity is None:  # the control stays purely random unless it is told otherwise
            self.diversity = 0.0 if self.heuristics == [RANDOM] else DEFAULT_DIVERSITY
        if not 0 <= self.diversity <= 1:
            raise UsageError(f"oracle.diversity is {self.diversity}; it must be from 0 to 1")

    @property
    def needs(self) -> set[str]:
        """The fields of SideScores that the heuristics read."""
        return {need for name in self.heuristics if name != RANDOM for need in HEURISTICS[name].needs}

    @property
    def sides(self) -> list[str]:
        """The sides that have to be scored."""
        return self.side.split("+") if self.needs else []
