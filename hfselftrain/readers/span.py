"""A question-answering model, or any encoder with a new head, that extracts its answer."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForQuestionAnswering, PreTrainedConfig

from ..data.schema import Example
from ..roles.base import Feature
from .encoder import EncoderReader
from .span_scores import NO_SPAN, token_spans
from .windowed import WindowedReader, check_threshold


class SpanReader(EncoderReader, WindowedReader):
    lora_task = "QUESTION_ANS"
    default_options = {
        "max_length": 384,
        "max_answer_length": 30,
        "max_empty_windows": 2,
        "null_threshold": None,
        "calibrate": True,
        "frozen_layers": None,
    }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        check_threshold(self.options["null_threshold"])
        # A head that has to be learned needs far more than one that is only adjusted.
        rate, epochs = (1e-5, 1) if self.is_trained else (1e-4, 6)
        shared = {"per_device_train_batch_size": 8, "warmup_steps": 0.1}
        self.default_training = {"learning_rate": rate, "num_train_epochs": epochs, **shared}
        self.default_update = {"learning_rate": 5e-5 if self.is_trained else 1.5e-4, "num_train_epochs": 1}
        if self.is_trained:
            self.default_update["per_device_train_batch_size"] = 16
            if self.options["frozen_layers"] is None:
                self.options["frozen_layers"] = self.depth // 3

    def model_class(self, config: PreTrainedConfig) -> Any:
        config.num_labels = 2
        return AutoModelForQuestionAnswering

    def option(self, name: str) -> Any:
        return self.options[name]

    def set_option(self, name: str, value: Any) -> None:
        self.options[name] = self.given[name] = value

    def token_counts(self, texts: list[str]) -> list[int]:
        return list(map(len, self.tokenize(texts, add_special_tokens=False)["input_ids"]))

    def token_windows(self, row: Example) -> list[Feature]:
        classifier = self.tokenizer.cls_token_id
        return [
            {
                **window,
                "offsets": token_spans(window["offsets"], row["context"]),
                "null": window["input_ids"].index(classifier) if classifier in window["input_ids"] else 0,
            }
            for window in self.windows(row["question"], [row["context"]])
        ]

    def window_logits(self, model: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
        output = model(**inputs)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        return logits.masked_fill(inputs["attention_mask"][..., None] == 0, NO_SPAN)
