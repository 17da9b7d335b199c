"""The error for a user's mistake, and the checks on settings that raise it."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class UsageError(ValueError):
    """Bad input or settings. The message names the cause and the place.

    Example:
        >>> load_examples("gone.csv")
        Traceback (most recent call last):
        hfselftrain.errors.UsageError: gone.csv: no such file
    """


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(f'{purpose} needs an extra; run pip install "hfselftrain[{extra}]"') from error


def check_keys(keys: Iterable[str], known: Iterable[str], prefix: str = "") -> None:
    """Refuse the first key that is not known, and suggest the nearest one."""
    known = sorted(known)
    for key in keys:
        if key not in known:
            nearest = difflib.get_close_matches(str(key), known, n=1)
            if nearest:
                raise UsageError(f"unknown key '{prefix}{key}'; did you mean '{prefix}{nearest[0]}'?")
            choices = f"; the keys here are {', '.join(known)}" if 0 < len(known) <= 20 else ""
            raise UsageError(f"unknown key '{prefix}{key}'{choices}")


def check_choice(key: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if value not in choices:
        raise UsageError(f"{key} is {value!r}; choose from {', '.join(choices)}")
