"""From a value as it was typed, in a file or a flag, to the kind that its key takes. Text stays as typed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from types import NoneType
from typing import Any, get_origin

import yaml

from ..options import alternatives

EXPONENT = re.compile(r"[-+]?[\d.]+[eE][-+]?\d+")  # YAML 1.1 takes 1e-3 for text


class TextLoader(yaml.SafeLoader):
    """It leaves every value but null as text: YAML would make 1.10 a number, and No false."""

    yaml_implicit_resolvers = {
        start: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def parse_value(value: Any, annotation: Any) -> Any:
    kinds = [get_origin(option) or option for option in alternatives(annotation)]
    if isinstance(value, Mapping) and Any in kinds:
        return {key: parse_value(item, Any) for key, item in value.items()}
    if isinstance(value, list) and Any in kinds:
        return [parse_value(item, Any) for item in value]
    if isinstance(value, list) and list in kinds:  # from a repeated flag, each of which may be a list
        parts = (parse_value(item, annotation) if isinstance(item, str | list) else item for item in value)
        return [item for part in parts for item in (part if isinstance(part, list) else [part])]
    if not isinstance(value, str):
        return value
    if NoneType in kinds and value in ("null", "Null", "NULL", "~"):
        return None
    if list in kinds and value.startswith("[") and value.endswith("]"):
        with suppress(yaml.YAMLError):
            return yaml.load(value, TextLoader)
        return [item.strip() for item in value[1:-1].split(",")]  # [*.md] is not valid YAML
    if str in kinds or list in kinds:
        return value if str in kinds else [value]
    with suppress(yaml.YAMLError, ValueError):
        parsed = float(value) if EXPONENT.fullmatch(value) else yaml.safe_load(value)
        return value if isinstance(parsed, str | date) or not value else parsed
    return value
