"""Reading a recipe from YAML and dotted overrides."""

import argparse
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import jsonargparse
import yaml

from ..data.files import read_text
from ..errors import UsageError, check_keys
from ..shipped import shipped_folder, shipped_recipes
from .sections import Recipe

RECIPE_FOLDER = "{recipe_dir}"  # in a path, stands for the folder of the recipe file


def train_recipe(
    recipe: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`hfselftrain train` from Python. Returns the content of the run's metrics.json.

    >>> train_recipe("quickstart", {"output_dir": "runs/second", "loop.max_rounds": 1})
    """
    return load_recipe(recipe, overrides or {}).train()


def load_recipe(name: str | os.PathLike[str] | None, overrides: Mapping[str, Any]) -> Recipe:
    """The recipe in a YAML file, or a shipped one by its name, with dotted `overrides` applied."""
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(Recipe)
    settings = parser.get_defaults()
    layers = [("", overrides)]
    if name is not None:
        path = _find(os.fspath(name))
        layers.insert(0, (f"{path}: ", _read(path)))
    for place, layer in layers:
        try:
            for key, value in _flatten(layer):
                settings = _apply(parser, settings, key, value)
        except UsageError as error:
            raise UsageError(f"{place}{error}") from error
    values = settings.as_dict()
    kinds = _field_types(Recipe)
    sections = {key: kinds[key](**values[key]) for key, kind in kinds.items() if dataclasses.is_dataclass(kind)}
    return Recipe(**{key: sections.get(key, values[key]) for key in kinds})


def _find(name: str) -> Path:
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    if name not in shipped_recipes():
        raise UsageError(f"'{name}' is neither a file nor a shipped recipe ({', '.join(shipped_recipes())})")
    return shipped_folder("recipes") / f"{name}.yaml"


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), path)
        content = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}") from error
    if not isinstance(content, dict):
        raise UsageError(f"{path} is not a recipe: it must hold keys and values")
    return _with_folder(content, str(path.resolve().parent))


def _refuse_repeated_keys(node: yaml.Node | None, path: Path) -> None:
    """YAML keeps only the last, which would drop settings without a word."""
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise UsageError(f"{path}, line {key.start_mark.line + 1}: '{key.value}' is given twice")
            seen.add(str(key.value))
            _refuse_repeated_keys(value, path)


def _with_folder(value: Any, folder: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_folder(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_folder(item, folder) for item in value]
    return value.replace(RECIPE_FOLDER, folder) if isinstance(value, str) else value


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


def _apply(parser: jsonargparse.ArgumentParser, settings: Any, key: str, value: Any) -> Any:
    section, is_prompt, name = key.partition(".prompts.")
    if is_prompt:  # not parsed: "Text: {passage}" is valid YAML
        settings[f"{section}.prompts"] = {**settings[f"{section}.prompts"], name: value}
        return settings
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else json.dumps(value, default=str)
    try:
        return parser.parse_args([f"--{key}={text}"], namespace=settings)
    except argparse.ArgumentError as error:
        kind: Any = Recipe
        for part in key.split("."):
            kind = _field_types(kind)[part] if dataclasses.is_dataclass(kind) else kind
        expected = kind.__name__ if isinstance(kind, type) else str(kind).replace("None", "null")
        hint = f"; write a list as [{text}]" if get_origin(kind) is list else ""
        raise UsageError(f"{key} is {text!r}; it must be of type {expected}{hint}") from error
