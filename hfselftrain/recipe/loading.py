"""Reading a recipe from YAML and dotted overrides."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from types import NoneType
from typing import Any, get_args, get_origin

import yaml

from ..data.config import HUB_SPLITS
from ..errors import UsageError, check_keys
from ..options import alternatives, annotations, checked, checked_arguments
from .files import read_layers
from .sections import Recipe
from .values import TextLoader, parse_value

SOURCE_KEYS = [f"data.{part}" for part in HUB_SPLITS]  # `load_examples` checks these


@checked_arguments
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
    settings: dict[str, Any] = {}
    files = [] if name is None else read_layers(os.fspath(name), "recipes")
    for place, layer in [*((f"{path}: ", content) for path, content in files), *(("", layer) for layer in overrides)]:
        try:
            _apply(settings, layer, Recipe, "")
        except UsageError as error:
            raise UsageError(f"{place}{error}") from error
    kinds = annotations(Recipe)
    return Recipe(
        **{key: kinds[key](**value) if is_dataclass(kinds[key]) else value for key, value in settings.items()}
    )


def _apply(settings: dict[str, Any], values: Mapping[str, Any], section: Any, prefix: str) -> None:
    """`section` is a dataclass or, for a free one such as `reader.training`, the kind of all its values."""
    for dotted, value in values.items():
        name, _, rest = str(dotted).partition(".")
        if is_dataclass(section) and name not in annotations(section):
            _refuse_key(prefix, str(dotted), section)
        kind, key = annotations(section)[name] if is_dataclass(section) else section, prefix + name
        first = alternatives(kind)[0]
        if not (is_dataclass(first) or get_origin(first) is dict):
            if rest:
                raise UsageError(f"unknown key '{prefix}{dotted}': '{key}' takes one value")
            value = parse_value(value, kind)
            settings[name] = value if key in SOURCE_KEYS else checked({name: value}, {name: kind}, prefix)[name]
            continue
        entries = {rest: value} if rest else _entries(key, value)
        if entries is None and not is_dataclass(first):  # forgets what an extended recipe set; switches `lora` off
            settings[name] = None if NoneType in alternatives(kind) else {}
        else:
            settings[name] = settings.get(name) or {}
            _apply(settings[name], entries or {}, first if is_dataclass(first) else get_args(first)[1], f"{key}.")


def _entries(key: str, value: Any) -> Mapping[str, Any] | None:
    with suppress(yaml.YAMLError):
        value = yaml.load(value, TextLoader) if isinstance(value, str) else value
    if not isinstance(value, Mapping | None):
        raise UsageError(f"{key} is {value!r}, but it is a section: set its keys, as in {key}.KEY=VALUE")
    return value


def _refuse_key(prefix: str, dotted: str, section: Any) -> None:
    """A right name in the wrong section is the likeliest mistake; after it, a misspelling."""
    last = dotted.rpartition(".")[2]
    homes = [name for name, kind in annotations(Recipe).items() if is_dataclass(kind) and last in annotations(kind)]
    if len(homes) == 1:
        raise UsageError(f"unknown key '{prefix}{dotted}'; did you mean '{homes[0]}.{last}'?")
    check_keys(dotted.split(".")[:1], annotations(section), prefix)
