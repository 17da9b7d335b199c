"""Finding a role's model from what a user names: a built-in one, a run folder, a model folder or a Hub id."""

import inspect
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import get_session, hf_hub_url, try_to_load_from_cache
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..errors import UsageError
from ..options import Options
from ..runs.formats import read_object
from ..runs.layout import Run

Parsed = TypeVar("Parsed", bound=Options)

PRETRAINED = "pretrained"  # every role's default model, unless a folder has this name
SETTINGS_FILE = "hfselftrain.json"
SETTINGS_FORMAT = 1
HUB_SECONDS = 20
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

    def own_class(self, base: Any) -> Any:
        """The user's subclass that saved it, if one did. It is never imported: a saved model may be a stranger's."""
        if "class" not in self.saved:
            return None
        if found := [kind for kind in _own_classes(base) if kind.__qualname__ == self.saved["class"]]:
            return found[-1]
        raise UsageError(
            f"'{self.name}' was saved by the class {self.saved['class']}; define or import that in Python, "
            f"then call load_{self.role}"
        )

    def has_head(self, *endings: str) -> bool:
        return any(name.endswith(endings) for name in self.heads)

    def refuse(self, *sections: str) -> None:
        for name in sections:
            if self.given.get(name) or (name == "lora" and self.given.get(name) is not None):  # {} switches it on
                raise UsageError(f"{self.role}.{name} is set, but '{self.name}' takes no {name}")


def write_role_settings(folder: Path, settings: dict[str, Any]) -> None:
    text = json.dumps({"format": SETTINGS_FORMAT, **settings}, indent=2)
    (folder / SETTINGS_FILE).write_text(f"{text}\n", encoding="utf-8")


def is_pretrained(model: Any) -> bool:
    return model == PRETRAINED and not Path(PRETRAINED).is_dir()


def find_model(model: str | os.PathLike[str], base: Any, built_in: Collection[str], **given: Any) -> ModelSpec:
    name, role = os.fspath(model), base.name
    if name in built_in:
        return ModelSpec(role, name, name, given=given)
    run = Run(name)
    folder = run.role(role) if run.role(role).is_dir() else run.path
    if not folder.is_dir() and (own := [kind for kind in _own_classes(base) if kind.__name__ == name]):
        return ModelSpec(role, name, None, saved={"class": own[-1].__qualname__}, given=given)  # as recipe.yaml has it
    location = str(folder) if folder.is_dir() else name
    try:
        check_reachable(location)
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


def _own_classes(base: Any) -> Iterator[Any]:
    """The subclasses that the user's program has defined so far."""
    for kind in base.__subclasses__():
        yield from [kind] * (kind.is_users_own() and not inspect.isabstract(kind))
        yield from _own_classes(kind)


def is_reachable(location: str) -> bool:
    """One quick try for a model that is not on this machine. The Hub's client would retry aloud for a minute."""
    if Path(location).is_dir() or isinstance(try_to_load_from_cache(location, "config.json"), str):
        return True
    try:
        get_session().head(hf_hub_url(location, "config.json"), timeout=HUB_SECONDS)
    except Exception:  # the client's HTTP library is not ours to name
        return False
    return True


def check_reachable(location: str) -> None:
    if not is_reachable(location):
        raise UsageError(
            f"'{location}' is not a folder and has not been downloaded, and the Hub cannot be reached; "
            "connect to the network, or give the folder of a saved model"
        )
