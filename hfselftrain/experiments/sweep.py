"""A sweep: a base recipe, run for each arm, each point of a grid and each seed."""

import dataclasses
import itertools
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UsageError, check_choice, check_keys
from ..metrics.generation import sharing_meteor
from ..recipe.files import read_layers
from ..recipe.loading import load_recipe
from ..recipe.sections import Recipe
from ..runs.layout import ROLES

logger = logging.getLogger(__name__)

ROUND = "round"  # as a figure's x axis
KINDS = {"seeds": list, "set": dict, "arms": dict, "grid": dict, "search": bool}  # the other keys are text
FLAG_KEYS = ("output_dir", "seeds", "recipe")  # as flags, these are the sweep's own


@dataclass
class Cell:
    """One arm at one point of the grid."""

    arm: str
    point: dict[str, Any]
    settings: dict[str, Any]
    roles: Sequence[str]  # those that are reported
    recipe: str | None

    @property
    def name(self) -> str:
        return ", ".join([self.arm, *(f"{key}={shown(value)}" for key, value in self.point.items())])

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=+-]+", "-", self.name).strip("-.").lower()


@dataclass
class Sweep:
    """docs/sweeps.md describes each key."""

    recipe: str | None = None
    output_dir: str = "runs/sweep"
    seeds: list[int] = field(default_factory=lambda: [0])
    set: list[dict[str, Any]] = field(default_factory=list)  # of each file in turn, then of the flags
    arms: dict[str, Any] = field(default_factory=lambda: {"run": {}})
    grid: dict[str, list[Any]] = field(default_factory=dict)
    reference: str | None = None
    search: bool = False
    figure: str | None = None

    def __post_init__(self) -> None:
        self.path = Path(self.output_dir).expanduser()
        if not self.seeds or any(type(seed) is not int for seed in self.seeds) or len({*self.seeds}) < len(self.seeds):
            raise UsageError(f"seeds is {self.seeds}; it must be a list of different whole numbers")
        for key, values in self.grid.items():
            if not (isinstance(values, list) and values):
                raise UsageError(f"grid.{key} is {values!r}; it must be a list of values")
        self.cells = list(self._cells())
        if self.reference is not None:
            check_choice("reference", self.reference, map(str, self.arms))
        if self.figure is not None:
            check_choice("figure", self.figure, [ROUND, *self.grid])
        by_folder: dict[str, Cell] = {}
        for cell in self.cells:
            if (other := by_folder.setdefault(cell.folder, cell)) is not cell or not cell.folder:
                raise UsageError(f"'{cell.name}' and '{other.name}' would share a folder; give them plainer names")

    def run_folder(self, cell: Cell, seed: int) -> Path:
        return self.path / cell.folder / f"seed-{seed}"

    @sharing_meteor()
    def run(self, shard: tuple[int, int] = (1, 1), only: Sequence[str] = ()) -> None:
        """Train the runs of shard i of n, for the arms in `only` or for all. Stopped ones resume."""
        for name in only:
            check_choice("--only", name, map(str, self.arms))
        cells = [cell for cell in self.cells if not only or cell.arm in only]
        recipes = [self.recipe_of(cell) for cell in cells]  # a mistake in the last shows before the first is run
        runs = list(itertools.product(self.seeds, zip(cells, recipes, strict=True)))[shard[0] - 1 :: shard[1]]
        for number, (seed, (cell, recipe)) in enumerate(runs, 1):
            logger.info("Run %d of %d: %s, seed %d.", number, len(runs), cell.name, seed)
            try:
                dataclasses.replace(recipe, seed=seed, output_dir=str(self.run_folder(cell, seed))).train()
            except UsageError as error:
                raise UsageError(f"{cell.name}, seed {seed}: {error}") from error

    def _cells(self) -> Iterator[Cell]:
        if not self.arms:
            raise UsageError("arms is empty")
        for arm, given in self.arms.items():
            if not isinstance(given, dict | None):
                raise UsageError(f"arms.{arm} is {given!r}; it must hold recipe keys and their values")
            settings = dict(given or {})
            recipe = settings.pop("recipe", self.recipe)
            if role := settings.pop("role", None):
                check_choice(f"arms.{arm}.role", role, ROLES)
            for values in itertools.product(*self.grid.values()):
                point = dict(zip(self.grid, values, strict=True))
                yield Cell(str(arm), point, settings, [role] if role else ROLES, recipe)

    def recipe_of(self, cell: Cell) -> Recipe:
        layers = [*self.set, cell.point, cell.settings]
        if owned := [key for layer in layers for key in layer if key in ("seed", "output_dir")]:
            raise UsageError(f"the sweep sets each run's {owned[0]}; give it seeds and its own output_dir")
        blind = {"data.test": None} if self.search else {}
        try:
            return load_recipe(cell.recipe, {"cache_dir": str(self.path / ".shared")}, *layers, blind)
        except UsageError as error:
            raise UsageError(f"{cell.name}: {error}") from error


def load_sweep(name: str, flags: Mapping[str, Any]) -> Sweep:
    """The sweep in a YAML file, or a shipped one. Flags other than FLAG_KEYS are recipe keys, for all runs."""
    settings: dict[str, Any] = {}
    for_all = []
    for path, layer in read_layers(name, "sweeps"):
        try:
            _check(layer)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from error
        for holder in (layer, *layer.get("arms", {}).values()):
            if isinstance(holder, dict) and (beside := path.parent / str(holder.get("recipe"))).is_file():
                holder["recipe"] = str(beside)
        settings |= layer
        for_all.append(layer.get("set", {}))
    settings |= {key: value for key, value in flags.items() if key in FLAG_KEYS}
    if isinstance(flags.get("seeds"), str):
        words = re.split(r"[\s,]+", flags["seeds"].strip("[] "))
        settings["seeds"] = [int(word) if word.isdecimal() else word for word in words]
    settings["set"] = [*for_all, {key: value for key, value in flags.items() if key not in FLAG_KEYS}]
    return Sweep(**settings)


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _check(layer: Mapping[str, Any]) -> None:
    check_keys(layer, (entry.name for entry in dataclasses.fields(Sweep)))
    for key, value in layer.items():
        kind = KINDS.get(key, str)
        if not isinstance(value, kind) and not (value is None and key in ("recipe", "reference", "figure")):
            raise UsageError(f"{key} is {value!r}; it must be of type {kind.__name__}")
