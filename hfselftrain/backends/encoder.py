"""A pretrained encoder that reads a question beside a text, through windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.splits import Corpus
from ..errors import UsageError
from ..options import Count
from .base import eval_mode
from .batching import Feature, pad, token_inputs
from .pretrained import BLOCK, BackendConfig, Head, PretrainedBackend

TOKENS_PER_BATCH = 2048
MIN_LENGTH = 16


@dataclass
class EncoderConfig(BackendConfig):
    frozen_layers: Count | None = None


class EncoderBackend(PretrainedBackend):
    def __init__(
        self, location: str, head: Head, config: EncoderConfig, lora: Mapping[str, Any] | None, role: str
    ) -> None:
        super().__init__(location, head, config, lora, role)
        if self.max_length < MIN_LENGTH:
            raise UsageError(f"{role}.config.max_length is {self.max_length}; it must be at least {MIN_LENGTH}")
        self.batch_tokens = TOKENS_PER_BATCH * (1 if self.model.device.type == "cpu" else 16)
        self.tokenizer.truncation_side = "right"
        *_, last = (module for module in self.model.modules() if isinstance(module, nn.Linear))
        last.register_forward_hook(_in_fp32)
        self.blocks = {
            name: int(found[1]) for name, _ in self.model.named_parameters() if (found := BLOCK.search(name))
        }
        self.depth, self.frozen_layers = len(set(self.blocks.values())), config.frozen_layers
        if (frozen := self.frozen_layers or 0) > self.depth:
            raise UsageError(f"{role}.config.frozen_layers is {frozen}; it must be from 0 to {self.depth}")

    def prepare(self, corpus: Corpus, trainable: bool) -> None:
        super().prepare(corpus, trainable)
        if (frozen := self.frozen_layers) and self.lora is None:
            for name, parameter in self.model.named_parameters():
                if "embeddings" in name or self.blocks.get(name, frozen) < frozen:
                    parameter.requires_grad_(False)

    def windows(self, question: str, texts: Sequence[str]) -> list[Feature]:
        """The question beside each text; a long text goes through windows that overlap by a third.

        `text` is the index of a window's text, and `offsets` has each token's characters in it, or None.
        """
        encoded = self.tokenize(
            [self.shortened_question(question, self.max_length // 4)] * len(texts),
            list(texts),
            truncation="only_second",
            max_length=self.max_length,
            stride=self.max_length // 3,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        return [
            {
                **{name: encoded[name][index] for name in ("input_ids", "token_type_ids") if name in encoded},
                "text": text,
                "offsets": [
                    offsets if side == 1 else None
                    for offsets, side in zip(encoded["offset_mapping"][index], encoded.sequence_ids(index), strict=True)
                ],
            }
            for index, text in enumerate(encoded["overflow_to_sample_mapping"])
        ]

    def inputs(self, windows: Sequence[Feature]) -> dict[str, Tensor]:
        batch = token_inputs([window["input_ids"] for window in windows], self.pad_id)
        if "token_type_ids" in windows[0]:
            batch["token_type_ids"] = pad([window["token_type_ids"] for window in windows], 0)
        return batch

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        def mean_state(inputs: dict[str, Tensor]) -> Tensor:
            states = self.model(**inputs, output_hidden_states=True).hidden_states[-1].float()  # (batch, tokens, size)
            mask = inputs["attention_mask"][..., None]
            return ((states * mask).sum(1) / mask.sum(1)).cpu()

        ids = self.tokenize(list(questions), truncation=True, max_length=self.max_length)["input_ids"]
        with eval_mode(self.model), self.autocast():
            return torch.stack(self.run([{"input_ids": item} for item in ids], self.inputs, mean_state)).numpy()


def _in_fp32(head: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    """The last layer again, at full precision: in bf16, close scores would become ties."""
    with torch.autocast(output.device.type, enabled=False):
        return functional.linear(inputs[0].float(), head.weight, head.bias)  # type: ignore[arg-type]
