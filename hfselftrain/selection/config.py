"""The `oracle` section of a recipe."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from ..errors import UsageError
from ..options import check_fields, number
from .heuristics import RANDOM, SIDE_INPUTS, Heuristic, find_heuristic, recipe_name

DEFAULT_DIVERSITY = 0.3


@dataclass
class OracleConfig:
    """How candidates are judged and picked. docs/recipes.md describes each key."""

    side: Literal["qa", "qg", "qa+qg"] | None = None
    heuristics: list[Any] | None = None  # names or, in Python, functions
    combine: Literal["min", "mean"] = "min"
    order: Literal["easy-first", "hard-first"] | None = None
    keep_top: int | None = None
    diversity: Annotated[float, number(0, 1)] | None = None
    top_answers: int = 3
    lookahead: Literal["shared", "exact"] = "shared"
    probe_size: int = 128

    def __post_init__(self) -> None:
        check_fields(self, "oracle.")
        if self.heuristics is None:
            return
        self.side, self.order = self.side or "qa+qg", self.order or "easy-first"  # the paper's
        if not self.heuristics:
            raise UsageError("oracle.heuristics must list at least one heuristic, such as [ecio]")
        self.heuristics = list(dict.fromkeys(self.heuristics))
        names = [RANDOM, "confidence", *(heuristic.name for heuristic in self.functions())]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"oracle.heuristics: the name {repeated[0]} is taken; give each function its own")
        if self.diversity is None:  # the control stays purely random unless it is told otherwise
            self.diversity = 0.0 if self.heuristics == [RANDOM] else DEFAULT_DIVERSITY

    def resolved(self, labels: str) -> Self:
        """With no heuristic named, the choice that suits whoever labels the pairs."""
        if self.heuristics is not None:
            return self
        if labels == "teacher" and self.side is None and self.order is None:
            return replace(self, heuristics=[RANDOM])
        side, order = self.side or "qa", self.order or "hard-first"
        return replace(self, heuristics=["loss"], side=side, order=order, keep_top=self.keep_top or 2)

    @property
    def chooses(self) -> bool:
        """False if it takes pairs at random, so that spare candidates would be wasted."""
        return self.heuristics != [RANDOM] or bool(self.keep_top or self.diversity)

    def functions(self) -> list[Heuristic]:
        """The heuristics, but for the random control."""
        return [find_heuristic(entry) for entry in self.heuristics or () if entry != RANDOM]

    @property
    def needs(self) -> set[str]:
        """The inputs that the heuristics read."""
        return {name for heuristic in self.functions() for name in heuristic.inputs}

    @property
    def side_needs(self) -> set[str]:
        return self.needs.intersection(SIDE_INPUTS)

    @property
    def looks_ahead(self) -> bool:
        return any(name.endswith("changes") for name in self.needs)

    @property
    def sides(self) -> list[str]:
        """The sides that have to be scored."""
        return str(self.side).split("+") if self.side_needs else []

    def settings(self) -> dict[str, Any]:
        """The section of a resolved recipe."""
        return {**vars(self), "heuristics": list(map(recipe_name, self.heuristics or ()))}
