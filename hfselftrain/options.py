"""Options as dataclasses, whose annotations say which values are right."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, Union, get_args, get_origin, get_type_hints

from .errors import UsageError, check_choice, check_keys


class Rule(NamedTuple):
    """For `Annotated`: what a value must be."""

    words: str
    holds: Callable[[Any], bool]


def whole(least: int) -> Rule:
    return Rule(f"a whole number from {least}", lambda value: type(value) is int and value >= least)


def number(least: float = -math.inf, most: float = math.inf) -> Rule:
    words = "a number" + f" from {least}" * (least > -math.inf) + f" to {most}" * (most < math.inf)
    return Rule(words, lambda value: type(value) in (int, float) and least <= value <= most)


Share = Annotated[float, Rule("a number from 0 to below 1", lambda value: number(0).holds(value) and value < 1)]
PLAIN_RULES = {
    bool: Rule("true or false", lambda value: isinstance(value, bool)),
    int: whole(1),
    float: number(),
    str: Rule("text", lambda value: isinstance(value, str)),
}


def checked(values: Mapping[str, Any], kinds: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The values, once each key is known and each value fits its annotation. A bare `int` is a size, from 1."""
    check_keys(values, kinds, prefix)
    return {key: _checked(prefix + key, value, kinds[key]) for key, value in values.items()}


def _checked(key: str, value: Any, annotation: Any) -> Any:
    kind, *others = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    if value is None and NoneType in others:
        return None
    if get_origin(kind) is Literal:
        check_choice(key, value, get_args(kind))
        return value
    kind, rule = get_args(kind) if get_origin(kind) is Annotated else (kind, PLAIN_RULES[kind])
    if not rule.holds(value):
        raise UsageError(f"{key} is {value!r}; it must be {rule.words}{' or null' * (NoneType in others)}")
    return kind(value)


@dataclass
class Options:
    def __post_init__(self) -> None:
        self.given: dict[str, Any] = {}  # those that are recorded and saved; the others follow the defaults

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str) -> Self:
        options = cls()
        for key, value in checked(values, get_type_hints(cls, include_extras=True), prefix).items():
            options.set(key, value)
        return options

    def set(self, name: str, value: Any) -> None:
        setattr(self, name, value)
        self.given[name] = value
