"""The word-overlap baselines."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor

from ...data.schema import Example, candidate_spans
from ...options import Options
from ...roles.loading import ModelSpec
from ...text.words import STOP_WORDS, split_words
from ..sentence import SentenceReader


class WordCountReader(SentenceReader):
    """Counts the question's distinct content words in each candidate; `normalised` divides by its length."""

    def __init__(self, normalised: bool = False) -> None:
        self.normalised = normalised
        self.source = "norm-word-count" if normalised else "word-count"

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        spec.options(Options)
        return cls(normalised=spec.kind == "norm-word-count")

    def candidate_logits(self, rows: Sequence[Example]) -> list[Tensor]:
        return [torch.tensor(self._overlaps(row), dtype=torch.float64) for row in rows]

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "rule": self.source}

    def _overlaps(self, row: Example) -> list[float]:
        asked = {word for word in split_words(row["question"]) if any(map(str.isalnum, word))} - STOP_WORDS
        candidates = [split_words(span.of(row["context"])) for span in candidate_spans(row)]
        return [len(asked.intersection(words)) / (max(1, len(words)) if self.normalised else 1) for words in candidates]
