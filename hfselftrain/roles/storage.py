"""Finding a saved role from what a user names: a run folder, a model folder or a Hub id."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..data.files import read_json
from ..errors import UsageError

SETTINGS_FILE = "hfselftrain.json"
FORMAT = 1


def write_role_settings(folder: Path, settings: dict[str, Any]) -> None:
    (folder / SETTINGS_FILE).write_text(json.dumps({"format": FORMAT, **settings}, indent=2) + "\n", encoding="utf-8")


def locate_role(name: str, role: str, built_in: Collection[str]) -> tuple[str, dict[str, Any]]:
    """The folder or Hub id to load from, and the settings saved with it (none for a plain model)."""
    folder = Path(name).expanduser()
    if (folder / role).is_dir():
        folder /= role
    location = str(folder) if folder.is_dir() else name
    try:
        file = cached_file(location, SETTINGS_FILE, _raise_exceptions_for_missing_entries=False)
        if file is None and not PreTrainedConfig.get_config_dict(location)[0]:
            raise OSError("it has no config.json")
    except (OSError, ValueError) as error:
        cause = (
            f"holds no saved {role}" if folder.is_dir() else "is neither a folder nor a Hub model that can be reached"
        )
        raise UsageError(f"'{name}' {cause}; the built-in {role}s are {', '.join(built_in)}") from error
    if file is None:
        return location, {}
    settings = next(read_json(file), None)
    if settings is None or settings.get("format", int) > FORMAT:
        raise UsageError(f"{file} is empty, or was saved by a newer hfselftrain; upgrade to open it")
    if settings.name("role") != role:
        raise UsageError(f"'{name}' is a {settings.name('role')}, not a {role}")
    return location, settings.fields


def model_type(location: str) -> str | None:
    return PreTrainedConfig.get_config_dict(location)[0].get("model_type")


def architecture_names(location: str) -> list[str]:
    return PreTrainedConfig.get_config_dict(location)[0].get("architectures") or []


def writes_text(location: str) -> bool:
    heads = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel", "MTModel", "EncoderDecoderModel")
    return any(name.endswith(heads) for name in architecture_names(location))


def refuse_keys(name: str, role: str, **values: Any) -> None:
    for key, value in values.items():
        if value is not None:
            raise UsageError(f"{role}.{key} is set, but '{name}' takes no {key}")


@contextmanager
def loading(location: str) -> Iterator[None]:
    """Turn a missing or damaged file into a message."""
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UsageError(f"'{location}' cannot be loaded: {str(error).splitlines()[0]}") from error
