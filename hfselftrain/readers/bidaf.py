"""BiDAF in the reader's role."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..data.schema import Example
from ..data.words import split_words, word_spans
from ..models import BiDAFModel
from ..roles.base import Feature, in_batches, pad
from ..roles.word_model import WORDS_PER_BATCH
from .scratch import WordReader
from .windowed import WindowedReader, check_threshold


class BiDAFReader(WordReader, WindowedReader):
    model_class = BiDAFModel
    default_training = {"learning_rate": 2e-3, "num_train_epochs": 8, "per_device_train_batch_size": 32}
    default_update = {"learning_rate": 5e-4, "num_train_epochs": 1}

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        check_threshold((config or {}).get("null_threshold"))
        super().__init__(config)

    def option(self, name: str) -> Any:
        return getattr(self.config, name)

    def set_option(self, name: str, value: Any) -> None:
        setattr(self.config, name, value)

    def token_counts(self, texts: list[str]) -> list[int]:
        return [len(split_words(text)) for text in texts]

    def token_windows(self, row: Example) -> list[Feature]:
        _ = self.network  # an architecture with no weights has no vocabulary either
        unseen: dict[str, int] = {}
        ids, spans, size = self.text_ids(row["context"], unseen), word_spans(row["context"]), self.config.max_length
        question = self.text_ids(row["question"], unseen)[: self.config.max_question_length]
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

    def run(self, windows: Sequence[Feature], function: Callable[[dict[str, Tensor]], Tensor]) -> list[Tensor]:
        lengths = [len(window["input_ids"]) for window in windows]
        return in_batches(windows, lengths, WORDS_PER_BATCH, lambda batch: function(self.on_device(self.inputs(batch))))

    def window_logits(self, model: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
        output = model(**inputs)
        return torch.stack([output.start_logits, output.end_logits], dim=-1)
