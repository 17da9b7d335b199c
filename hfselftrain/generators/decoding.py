"""Checked decoding settings for generators that call `generate()`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from transformers import GenerationConfig

from ..errors import UsageError, check_keys
from ..roles.base import Role

# Each key with its kind and least value. Those that shape the output are set by the generator.
DECODING_KEYS: dict[str, tuple[type, float | None]] = {
    "num_beams": (int, 1),
    "length_penalty": (float, None),
    "early_stopping": (bool, None),
    "min_new_tokens": (int, 0),
    "max_new_tokens": (int, 1),
    "no_repeat_ngram_size": (int, 0),
    "repetition_penalty": (float, 0.01),
    "do_sample": (bool, None),
    "temperature": (float, 0.01),
    "top_k": (int, 0),
    "top_p": (float, 0),
}
BEAM_KEYS = ("length_penalty", "early_stopping")
SAMPLING_KEYS = ("temperature", "top_k", "top_p")


def checked_decoding(decoding: Mapping[str, Any]) -> dict[str, Any]:
    prefix = "generator.decoding."
    check_keys(decoding, DECODING_KEYS, prefix)
    checked = {}
    for key, value in decoding.items():
        kind, least = DECODING_KEYS[key]
        if type(value) not in ((int, float) if kind is float else (kind,)) or (least is not None and value < least):
            expected = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
            raise UsageError(
                f"{prefix}{key} is {value!r}; it must be {expected}{f' from {least}' * (least is not None)}"
            )
        checked[key] = kind(value)
    if checked.get("top_p", 1) > 1:
        raise UsageError(f"{prefix}top_p is {checked['top_p']}; it must be at most 1")
    return checked


class Decodes(Role):
    """The decoding settings of a generator."""

    default_decoding: ClassVar[Mapping[str, Any]]
    decoding: dict[str, Any]

    def set_decoding(self, decoding: Mapping[str, Any]) -> None:
        self.decoding = {**getattr(self, "decoding", self.default_decoding), **checked_decoding(decoding)}

    @contextmanager
    def sampling(self) -> Iterator[None]:
        before = self.decoding
        self.decoding = {**before, "do_sample": True, "num_beams": 1}
        try:
            yield
        finally:
            self.decoding = before

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "decoding": dict(self.decoding)}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "decoding": self.decoding}


def generation_config(decoding: Mapping[str, Any], count: int = 1, **fixed: Any) -> GenerationConfig:
    """A config that returns `count` sequences, without the keys that its mode would ignore."""
    settings = dict(decoding)
    if settings.get("do_sample"):
        settings.setdefault("top_k", 0)
    if not settings.get("do_sample") or settings.get("num_beams", 1) > 1:
        settings["num_beams"] = max(count, settings.get("num_beams", 1))
    unused = (() if settings.get("do_sample") else SAMPLING_KEYS) + (
        BEAM_KEYS if settings.get("num_beams", 1) == 1 else ()
    )
    used = {key: value for key, value in settings.items() if key not in unused}
    return GenerationConfig(**used, num_return_sequences=count, use_cache=True, **fixed)
