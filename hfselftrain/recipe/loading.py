"""Reading a recipe from YAML and dotted overrides."""

import argparse
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, get_args, get_origin

import jsonargparse
import yaml

from ..errors import UsageError, check_keys
from .files import read_layers
from .sections import Recipe


def train_recipe(
    recipe: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`hfselftrain train`, with its default models.

    Args:
        recipe: A YAML file, or the name of a shipped recipe. With None, `overrides` must name the data.
        overrides: Recipe keys, dotted or nested, that are applied after the file.

    Returns:
        The content of the run's metrics.json.

    Example:
        >>> train_recipe("quickstart", {"output_dir": "runs/second", "loop.max_rounds": 1})  # doctest: +SKIP
    """
    return load_recipe(recipe, overrides or {}).train()


def load_recipe(name: str | os.PathLike[str] | None, *overrides: Mapping[str, Any]) -> Recipe:
    """The recipe in a YAML file, or a shipped one by its name, with dotted `overrides` applied in turn."""
    settings = _parser().get_defaults()
    files = [] if name is None else read_layers(os.fspath(name), "recipes")
    for place, layer in [*((f"{path}: ", content) for path, content in files), *(("", layer) for layer in overrides)]:
        try:
            for key, value in _flatten(layer):
                _apply(settings, key, value)
        except UsageError as error:
            raise UsageError(f"{place}{error}") from error
    values = settings.as_dict()
    kinds = _field_types(Recipe)
    sections = {key: kinds[key](**values[key]) for key, kind in kinds.items() if dataclasses.is_dataclass(kind)}
    return Recipe(**{key: sections.get(key, values[key]) for key in kinds})


@cache
def _parser() -> jsonargparse.ArgumentParser:
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(Recipe)
    return parser


def _field_types(section: Any) -> dict[str, Any]:
    return {field.name: field.type for field in dataclasses.fields(section)}


def _is_dictionary(kind: Any) -> bool:
    return any(get_origin(option) is dict for option in (kind, *get_args(kind)))


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values, down to the entries of free dictionaries such as `reader.training`."""
    for name, value in values.items():
        key = f"{prefix}{name}"
        kind: Any = Recipe
        parts = key.split(".")
        for depth, part in enumerate(parts):
            if dataclasses.is_dataclass(kind):
                if part not in _field_types(kind):
                    _refuse_key(".".join(parts[:depth]), parts[depth:], kind)
                kind = _field_types(kind)[part]
            elif _is_dictionary(kind):
                kind = None
            else:
                raise UsageError(f"unknown key '{key}': '{'.'.join(parts[:depth])}' takes one value")
        if not (dataclasses.is_dataclass(kind) or _is_dictionary(kind)):
            yield key, value
            continue
        try:
            value = yaml.safe_load(value) if isinstance(value, str) else value
        except yaml.YAMLError as error:
            raise UsageError(f"{key} is {value!r}, which is not valid YAML") from error
        if not isinstance(value, Mapping | None):
            raise UsageError(f"{key} is {value!r}, but it is a section: set its keys, as in {key}.KEY=VALUE")
        if not value and type(None) in get_args(kind):  # `lora: {}` switches it on, and `lora: null` off
            yield key, value
        elif value is None and _is_dictionary(kind):  # forgets what an extended recipe set there
            yield key, {}
        yield from _flatten(value or {}, f"{key}.")


def _refuse_key(section: str, rest: list[str], kind: Any) -> None:
    """A right name in the wrong section is the likeliest mistake; after it, a misspelling."""
    prefix = f"{section}." if section else ""
    homes = [
        name
        for name, other in _field_types(Recipe).items()
        if dataclasses.is_dataclass(other) and rest[-1] in _field_types(other)
    ]
    if len(homes) == 1:
        raise UsageError(f"unknown key '{prefix}{'.'.join(rest)}'; did you mean '{homes[0]}.{rest[-1]}'?")
    check_keys(rest[:1], _field_types(kind), prefix)


def _apply(settings: Any, key: str, value: Any) -> None:
    section, is_prompt, name = key.partition(".prompts.")
    if is_prompt:  # not parsed: "Text: {passage}" is valid YAML
        settings[f"{section}.prompts"] = {**settings[f"{section}.prompts"], name: value}
        return
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value, default=str)
    try:
        parsed = _parser().parse_args([f"--{key}={text}"], defaults=False)  # alone: many times faster
    except argparse.ArgumentError as error:
        kind: Any = Recipe
        for part in key.split("."):
            kind = _field_types(kind)[part] if dataclasses.is_dataclass(kind) else kind
        expected = kind.__name__ if isinstance(kind, type) else str(kind).replace("None", "null")
        hint = f"; write a list as [{text}]" if get_origin(kind) is list else ""
        raise UsageError(f"{key} is {text!r}; it must be of type {expected}{hint}") from error
    for name, typed in parsed.items():  # an entry of a free dictionary comes as that dictionary
        settings[name] = typed if name == key else {**(settings[name] or {}), **typed}
