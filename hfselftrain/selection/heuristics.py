"""The curriculum heuristics of Sachan and Xing (2018, section 5.1). Each gives a cost: lower is easier.

A heuristic is a function. The names of its parameters say which scores it reads, and only those are computed.
"""

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import UsageError, check_choice

HeuristicFunction = Callable[..., np.ndarray]

RANDOM = "random"  # the control: it reads no model, so it has no side
# (candidates,) with the row's own label; (candidates, top answers), NaN where a passage has fewer answers
SIDE_INPUTS = ("label_losses", "label_changes", "answer_losses", "answer_changes")
# the candidates as examples; (candidates, top answers) the reader's p(a), renormalised, 0 where there are fewer
SHARED_INPUTS = ("rows", "probabilities")


def loss(label_losses: np.ndarray) -> np.ndarray:
    return label_losses


def minimax(answer_losses: np.ndarray) -> np.ndarray:
    return np.nanmax(answer_losses, axis=1)


def ecio(probabilities: np.ndarray, answer_losses: np.ndarray) -> np.ndarray:
    return np.nansum(probabilities * answer_losses, axis=1)


def cio(label_changes: np.ndarray) -> np.ndarray:
    return label_changes


def go(probabilities: np.ndarray, answer_changes: np.ndarray) -> np.ndarray:
    # Without the absolute value this is zero to first order on the reader's side.
    return np.nansum(probabilities * np.abs(answer_changes), axis=1)


def cio_ecio(label_changes: np.ndarray, probabilities: np.ndarray, answer_losses: np.ndarray) -> np.ndarray:
    return _standardised(cio(label_changes)) - _standardised(ecio(probabilities, answer_losses))


HEURISTICS: dict[str, HeuristicFunction] = {
    "loss": loss,
    "minimax": minimax,
    "ecio": ecio,
    "cio": cio,
    "go": go,
    "cio-ecio": cio_ecio,
}


@dataclass(frozen=True)
class Heuristic:
    name: str  # under which its costs are saved
    function: HeuristicFunction
    inputs: tuple[str, ...]

    @property
    def has_sides(self) -> bool:
        return any(name in SIDE_INPUTS for name in self.inputs)


def find_heuristic(entry: str | HeuristicFunction) -> Heuristic:
    """The heuristic that an entry of `oracle.heuristics` names."""
    if callable(entry):
        name, function = recipe_name(entry).partition(":")[2].rpartition(".")[2], entry
    elif isinstance(entry, str) and ":" in entry:
        name, function = entry.partition(":")[2], _imported(entry)
    else:
        check_choice("an entry of oracle.heuristics", entry, (RANDOM, *HEURISTICS, "MODULE:FUNCTION"))
        name, function = entry, HEURISTICS[entry]
    known, parameters = (*SHARED_INPUTS, *SIDE_INPUTS), inspect.signature(function).parameters
    inputs = tuple(key for key, item in parameters.items() if key in known or item.default is item.empty)
    if not inputs or not set(inputs) <= set(known):
        raise UsageError(f"the heuristic {name} takes ({', '.join(inputs)}); choose from {', '.join(known)}")
    return Heuristic(name, function, inputs)


def recipe_name(entry: str | HeuristicFunction) -> str:
    if isinstance(entry, str):
        return entry
    return f"{entry.__module__}:{getattr(entry, '__qualname__', type(entry).__qualname__)}"


def _imported(name: str) -> HeuristicFunction:
    sys.path.append(os.getcwd())  # `python -m hfselftrain` looks there, so the script must too
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"oracle.heuristics: '{name}' cannot be imported: {error}") from error
    finally:
        sys.path.pop()
    if not callable(function):
        raise UsageError(f"oracle.heuristics: '{name}' is not a function")
    return function


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)
