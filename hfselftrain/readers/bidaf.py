"""BiDAF in the reader's role."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from ..backends.batching import Feature, pad
from ..backends.words import WordBackend
from ..data.schema import Example
from ..models import BiDAFModel
from ..roles.loading import ModelSpec
from ..text.words import split_words, word_spans
from .span import SpanReader


class BiDAFReader(SpanReader):
    backend: WordBackend
    default_training = {"learning_rate": 2e-3, "num_train_epochs": 8, "per_device_train_batch_size": 32}
    default_update = {"learning_rate": 5e-4, "num_train_epochs": 1}

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        return cls(WordBackend(spec.location, BiDAFModel, spec.section("config"), spec.role))

    def token_counts(self, texts: list[str]) -> list[int]:
        return [len(split_words(text)) for text in texts]

    def token_windows(self, row: Example) -> list[Feature]:
        unseen: dict[str, int] = {}
        config = self.backend.config
        ids, spans, size = self.backend.text_ids(row["context"], unseen), word_spans(row["context"]), config.max_length
        question = self.backend.question_ids(row["question"], unseen, limit := config.max_question_length)[:limit]
        overlap = size // 3
        return [
            {
                "input_ids": ids[start : start + size],
                "question_ids": question,
                "offsets": [None, *spans[start : start + size]],
                "null": 0,
            }
            for start in range(0, max(1, len(ids) - overlap), size - overlap)
        ]

    def inputs(self, windows: Sequence[Feature]) -> dict[str, Tensor]:
        return {name: pad([window[name] for window in windows], 0) for name in ("input_ids", "question_ids")}

    def window_logits(self, model: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
        output = model(**inputs)
        return torch.stack([output.start_logits, output.end_logits], dim=-1)
