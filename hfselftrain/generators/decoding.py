"""Generators that call `generate()`, and their decoding settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from transformers import GenerationConfig

from ..options import Count, Options, number
from .base import Generator

BEAM_KEYS = ("length_penalty", "early_stopping")
SAMPLING_KEYS = ("temperature", "top_k", "top_p")


@dataclass
class Decoding(Options):
    """Only those that were given are passed on; the others are left to the model and the library."""

    num_beams: int = 1
    length_penalty: float = 1.0
    early_stopping: bool = False
    min_new_tokens: Count = 0
    max_new_tokens: int = 20
    no_repeat_ngram_size: Count = 0
    repetition_penalty: Annotated[float, number(0.01)] = 1.0
    do_sample: bool = False
    temperature: Annotated[float, number(0.01)] = 1.0
    top_k: Count = 0
    top_p: Annotated[float, number(0, 1)] = 1.0

    def changed(self, **values: Any) -> "Decoding":
        return Decoding.parse({**self.given, **values}, "generator.decoding.")

    def generation_config(self, count: int = 1, **fixed: Any) -> GenerationConfig:
        """A config that returns `count` sequences, without the keys that its mode would ignore."""
        beams = 1 if self.do_sample and self.num_beams == 1 else max(count, self.num_beams)
        unused = SAMPLING_KEYS * (not self.do_sample) + BEAM_KEYS * (beams == 1)
        settings = {**self.given, "top_k": self.top_k, "num_beams": beams}
        used = {key: value for key, value in settings.items() if key not in unused}
        return GenerationConfig(**used, num_return_sequences=count, use_cache=True, **fixed)


class DecodingGenerator(Generator):
    decoding: Decoding

    @contextmanager
    def sampling(self) -> Iterator[None]:
        before, self.decoding = self.decoding, self.decoding.changed(do_sample=True, num_beams=1)
        try:
            yield
        finally:
            self.decoding = before

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "decoding": dict(self.decoding.given)}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "decoding": self.decoding.given}
