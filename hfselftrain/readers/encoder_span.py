"""A question-answering model, or any encoder with a new head, that extracts its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForQuestionAnswering, PreTrainedConfig

from ..backends.batching import Feature
from ..backends.encoder import EncoderBackend, EncoderConfig
from ..data.schema import Example, make_example
from ..data.splits import Corpus, column
from ..roles.loading import ModelSpec
from .span import SpanReader
from .span_scores import NO_SPAN, token_spans

PROBE = "The bridge was built in 1932 by Anna Weber. It is made of steel."
ANSWERED = ("When was the bridge built?", "What is the bridge made of?")
UNANSWERED = ("Which team won the football match?", "What do pandas eat?")
CLEAR_MARGIN = 2.0  # of logits


@dataclass
class EncoderSpanConfig(EncoderConfig):
    max_length: int = 384
    max_answer_length: int = 30
    max_empty_windows: int = 2
    null_threshold: float | None = None
    calibrate: bool = True


class EncoderSpanReader(SpanReader):
    def __init__(self, backend: EncoderBackend) -> None:
        super().__init__(backend)
        # A head that has to be learned needs far more than one that is only adjusted.
        rate, epochs = (1e-5, 1) if self.is_trained else (1e-4, 6)
        shared = {"per_device_train_batch_size": 8, "warmup_steps": 0.1}
        self.default_training = {"learning_rate": rate, "num_train_epochs": epochs, **shared}
        self.default_update = {"learning_rate": 5e-5 if self.is_trained else 1.5e-4, "num_train_epochs": 1}
        if self.is_trained:
            self.default_update["per_device_train_batch_size"] = 16
            if backend.frozen_layers is None:
                backend.frozen_layers = backend.depth // 3

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        config = spec.options(EncoderSpanConfig)
        reader = cls(EncoderBackend(str(spec.location), _span_head, config, spec.given["lora"], spec.role))
        if (
            reader.is_trained
            and not spec.saved
            and "null_threshold" not in config.given
            and reader._was_taught_to_abstain()
        ):
            config.null_threshold = 0.0
        return reader

    def ignore_own_abstention(self) -> None:
        self.backend.config.null_threshold = self.backend.config.given.get("null_threshold")

    def prepare(self, corpus: Corpus) -> None:
        is_answered = [bool(answers["text"]) for answers in column(corpus.train, "answers")]
        if is_answered and (self.trainable or not all(is_answered)):  # the labels say whether to abstain
            self.ignore_own_abstention()
        super().prepare(corpus)

    def stored_settings(self) -> dict[str, Any]:
        settings, threshold = super().stored_settings(), self.backend.config.null_threshold
        return settings | ({} if threshold is None else {"config": {**settings["config"], "null_threshold": threshold}})

    def _was_taught_to_abstain(self) -> bool:
        """Nothing in a model's files says so, but it shows: it clearly declines the one kind and answers the other."""
        with self.inference():
            scored = self._scored([make_example(PROBE, question) for question in (*ANSWERED, *UNANSWERED)])
            margins = [scores.null.item() - scores.best(1)[0][1] for _, scores in scored]
        return max(margins[: len(ANSWERED)]) < -CLEAR_MARGIN and min(margins[len(ANSWERED) :]) > CLEAR_MARGIN

    def inputs(self, windows: Sequence[Feature]) -> dict[str, Tensor]:
        return self.backend.inputs(windows)

    def token_counts(self, texts: list[str]) -> list[int]:
        return list(map(len, self.backend.tokenize(texts, add_special_tokens=False)["input_ids"]))

    def token_windows(self, row: Example) -> list[Feature]:
        classifier = self.backend.tokenizer.cls_token_id
        return [
            {
                **window,
                "offsets": token_spans(window["offsets"], row["context"]),
                "null": window["input_ids"].index(classifier) if classifier in window["input_ids"] else 0,
            }
            for window in self.backend.windows(row["question"], [row["context"]])
        ]

    def window_logits(self, model: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
        output = model(**inputs)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        return logits.masked_fill(inputs["attention_mask"][..., None] == 0, NO_SPAN)


def _span_head(config: PreTrainedConfig) -> tuple[Any, str]:
    config.num_labels = 2
    return AutoModelForQuestionAnswering, "QUESTION_ANS"
