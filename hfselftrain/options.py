"""Options as dataclasses, whose annotations say which values are right."""

import dataclasses
import inspect
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from .errors import UsageError, check_keys

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Rule(NamedTuple):
    """For `Annotated`: what a value must be."""

    words: str
    holds: Callable[[Any], bool]


def whole(least: float = -math.inf) -> Rule:
    return Rule(f"a whole number{_range(least)}", lambda value: isinstance(value, Integral) and _within(value, least))


def number(least: float = -math.inf, most: float = math.inf) -> Rule:
    return Rule(f"a number{_range(least, most)}", lambda value: _within(value, least, most))


def _range(least: float, most: float = math.inf) -> str:
    return f" from {least}" * (least > -math.inf) + f" to {most}" * (most < math.inf)


def _within(value: Any, least: float, most: float = math.inf) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and least <= value <= most and (abs(value) < math.inf or least == -math.inf)


Count = Annotated[int, whole(0)]
Seed = Annotated[int, whole()]
Share = Annotated[float, Rule("a number from 0 to below 1", lambda value: number(0).holds(value) and value < 1)]
PLAIN_RULES: dict[Any, Rule] = {
    bool: Rule("true or false", lambda value: isinstance(value, bool)),
    int: whole(1),
    float: number(),
    str: Rule("text", lambda value: isinstance(value, str)),
    list: Rule("a list", lambda value: isinstance(value, list | tuple)),
    **dict.fromkeys((dict, Mapping), Rule("keys with their values", lambda value: isinstance(value, Mapping))),
    os.PathLike: Rule("a path", lambda value: False),  # one has become text by now
    NoneType: Rule("null", lambda value: value is None),
}


def checked(values: Mapping[str, Any], kinds: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The values, once each key is known and each value fits its annotation. A bare `int` is a size, from 1."""
    check_keys(values, kinds, prefix)
    return {key: _checked(prefix + key, value, kinds[key]) for key, value in values.items()}


def check_fields(section: Any, prefix: str) -> None:
    """For a dataclass's `__post_init__`. A section within it may be given as a dictionary."""
    for name, kind in annotations(type(section)).items():
        setattr(section, name, _checked(prefix + name, getattr(section, name), kind))


def annotations(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _checked(key: str, value: Any, annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation) and isinstance(annotation, type):
        return (
            value
            if isinstance(value, annotation)
            else annotation(**checked(_checked(key, value, dict), annotations(annotation), f"{key}."))
        )
    value, expected = os.fspath(value) if isinstance(value, os.PathLike) else value, []
    for option in alternatives(annotation):
        kind, details = get_origin(option) or option, get_args(option)
        if kind is Any or (kind is Literal and isinstance(value, str) and value in details):
            return value
        kind, rule = details if kind is Annotated else (kind, PLAIN_RULES.get(kind))
        if rule and rule.holds(value):
            if kind is list:
                return [_checked(f"an entry of {key}", item, details[0]) for item in value]
            return value if kind in (NoneType, Mapping) else kind(value)
        expected.append(rule.words if rule else f"one of {', '.join(details)}")
    raise UsageError(f"{key} is {value!r:.80}; it must be {' or '.join(expected)}")


@dataclass
class Options:
    def __post_init__(self) -> None:
        self.given: dict[str, Any] = {}  # those that are recorded and saved; the others follow the defaults

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str) -> Self:
        options = cls()
        for key, value in checked(values, annotations(cls), prefix).items():
            options.set(key, value)
        return options

    def set(self, name: str, value: Any) -> None:
        setattr(self, name, value)
        self.given[name] = value


def checked_arguments(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Check the arguments that are flags, numbers, text or mappings, as a recipe's values are."""
    signature = inspect.signature(function)
    kinds = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if all((get_origin(kind) or kind) in (*PLAIN_RULES, Annotated) for kind in alternatives(parameter.annotation))
    }

    @wraps(function)
    def call(*arguments: Parameters.args, **named: Parameters.kwargs) -> Returned:
        bound = signature.bind(*arguments, **named)
        bound.arguments |= checked({key: value for key, value in bound.arguments.items() if key in kinds}, kinds, "")
        return function(*bound.args, **bound.kwargs)

    return call
