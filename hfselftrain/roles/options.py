"""Checking the entries of a role's `config`."""

from collections.abc import Mapping
from typing import Any

from ..errors import UsageError, check_keys


def check_options(options: Mapping[str, Any], defaults: Mapping[str, Any], prefix: str) -> None:
    """Each value must be of its default's kind: a flag, a size from 1, or a share. Other kinds are not checked."""
    check_keys(options, defaults, prefix)
    for key, value in options.items():
        if isinstance(defaults[key], bool):
            valid, expected = isinstance(value, bool), "true or false"
        elif isinstance(defaults[key], int):
            least = 5 if key.endswith("vocab_size") else 1  # four words are special
            valid, expected = type(value) is int and value >= least, f"a whole number from {least}"
        elif isinstance(defaults[key], float):
            valid, expected = type(value) in (int, float) and 0 <= value < 1, "a number from 0 to below 1"
        else:
            continue
        if not valid:
            raise UsageError(f"{prefix}{key} is {value!r}; it must be {expected}")
