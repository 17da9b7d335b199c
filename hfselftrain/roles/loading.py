"""Finding a role's model from what a user names: a built-in one, a run folder, a model folder or a Hub id."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..errors import UsageError
from ..options import Options
from ..runs.formats import read_object
from ..runs.layout import Run

Parsed = TypeVar("Parsed", bound=Options)

SETTINGS_FILE = "hfselftrain.json"
SETTINGS_FORMAT = 1
WRITING_HEADS = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel", "MTModel", "EncoderDecoderModel")


@dataclass
class ModelSpec:
    """A model that was found, and the settings to load it with."""

    role: str
    name: str  # as the user gave it
    kind: str | None  # a built-in name, or else the `model_type`
    location: str | None = None  # a folder or a Hub id; None for a built-in model that was never trained
    heads: Sequence[str] = ()  # its config's `architectures`
    saved: Mapping[str, Any] = field(default_factory=dict)  # the settings beside it
    given: dict[str, Any] = field(default_factory=dict)  # the user's `config`, `lora`, `prompts` and `decoding`

    def section(self, name: str) -> dict[str, Any]:
        return {**self.saved.get(name, {}), **(self.given.get(name) or {})}

    def options(self, kind: type[Parsed], section: str = "config") -> Parsed:
        return kind.parse(self.section(section), f"{self.role}.{section}.")

    def has_head(self, *endings: str) -> bool:
        return any(name.endswith(endings) for name in self.heads)

    def refuse(self, *sections: str) -> None:
        for name in sections:
            if self.given.get(name) or (name == "lora" and self.given.get(name) is not None):  # {} switches it on
                raise UsageError(f"{self.role}.{name} is set, but '{self.name}' takes no {name}")


def write_role_settings(folder: Path, settings: dict[str, Any]) -> None:
    text = json.dumps({"format": SETTINGS_FORMAT, **settings}, indent=2)
    (folder / SETTINGS_FILE).write_text(f"{text}\n", encoding="utf-8")


def find_model(model: str | os.PathLike[str], role: str, built_in: Collection[str], **given: Any) -> ModelSpec:
    name = os.fspath(model)
    if name in built_in:
        return ModelSpec(role, name, name, given=given)
    run = Run(name)
    folder = run.role(role) if run.role(role).is_dir() else run.path
    location = str(folder) if folder.is_dir() else name
    try:
        file = cached_file(location, SETTINGS_FILE, _raise_exceptions_for_missing_entries=False)
        saved = {} if file is None else read_object(file, SETTINGS_FORMAT)
        config = {} if "rule" in saved else PreTrainedConfig.get_config_dict(location)[0]
        if not (saved or config):
            raise OSError("it has no config.json")
    except UsageError:
        raise
    except (OSError, ValueError) as error:
        cause = (
            f"holds no saved {role}" if folder.is_dir() else "is neither a folder nor a Hub model that can be reached"
        )
        raise UsageError(f"'{name}' {cause}; the built-in {role}s are {', '.join(built_in)}") from error
    if saved and saved.get("role") != role:
        raise UsageError(f"'{name}' is a {saved.get('role')}, not a {role}")
    kind = saved.get("rule") or config.get("model_type")
    return ModelSpec(role, name, kind, location, config.get("architectures") or (), saved, given)
