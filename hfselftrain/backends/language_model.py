"""A seq2seq, causal or chat model that is driven by prompts."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, PreTrainedConfig

from ..options import Options
from ..text.sentences import Span
from .batching import Feature, in_batches, on_device, pad, token_inputs
from .ctranslate import FAST, CTranslate2Writer, choose_engine
from .pretrained import BackendConfig, PretrainedBackend
from .t5_search import Texts
from .writers import TOKENS_PER_BATCH, TextWriter, TransformersWriter, Written

IGNORED_LABEL = -100


@dataclass
class LanguageModelConfig(BackendConfig):
    engine: Literal["auto", "ctranslate2", "transformers"] = "auto"


class LanguageModelBackend(PretrainedBackend):
    def __init__(
        self, location: str, config: LanguageModelConfig, prompts: Options, lora: Mapping[str, Any] | None, role: str
    ) -> None:
        super().__init__(location, _language_head, config, lora, role)
        self.prompts: Any = prompts
        self.is_causal = not self.model.config.is_encoder_decoder
        self._start_engine(config.engine)

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        if earlier:
            self._start_engine(earlier["engine"])
        return {**super().pin_machine(earlier), "engine": self.engine}

    def prompt_ids(self, prompt: str) -> list[int]:
        if self._chat_frame:
            opening, closing = self._chat_frame
            return [*opening, *self.tokenize(prompt, add_special_tokens=False)["input_ids"], *closing]
        return self.tokenize(f"{prompt}\n" if self.is_causal else prompt)["input_ids"]

    def fitting(self, context: str, tokens: int) -> Callable[[Span], bool]:
        """A test of whether a part of the context is at most that many tokens long."""
        offsets = self.tokenize(context, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        starts = [start for start, _ in offsets]
        return lambda span: bisect_left(starts, span.end) - bisect_left(starts, span.start) <= tokens

    def instance(self, prompt: str, target: str) -> Feature:
        given = self.prompt_ids(prompt)
        if not self.is_causal:
            return {"input_ids": given, "labels": self.tokenize(text_target=target)["input_ids"]}
        ids = [*self.tokenize(target, add_special_tokens=False)["input_ids"], self.tokenizer.eos_token_id]
        return {"input_ids": [*given, *ids], "labels": [*[IGNORED_LABEL] * len(given), *ids]}

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        inputs = token_inputs([feature["input_ids"] for feature in features], self.pad_id)
        return {**inputs, "labels": pad([feature["labels"] for feature in features], IGNORED_LABEL)}

    def mean_token_losses(self, features: Sequence[Feature]) -> Tensor:
        """(features,)"""

        def score(batch: list[Feature]) -> Tensor:
            inputs = on_device(self.collate(batch), self.model)
            logits, labels = self.model(**inputs).logits, inputs["labels"]
            if self.is_causal:
                logits, labels = logits[:, :-1], labels[:, 1:]
            counted = labels != IGNORED_LABEL
            losses = functional.cross_entropy(logits[counted].float(), labels[counted], reduction="none")
            return losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(-1) / counted.sum(-1)

        lengths = [len(feature["input_ids"]) for feature in features]
        # A causal model scores the whole vocabulary at every token of the prompt.
        return torch.stack(in_batches(features, lengths, TOKENS_PER_BATCH // (16 if self.is_causal else 4), score))

    def decode(self, texts: Texts, scored: bool) -> list[list[Written]]:
        def first_line(ids: list[int]) -> str:
            return self.tokenizer.decode(ids, skip_special_tokens=True).strip().split("\n")[0].strip()

        return [
            [Written(first_line(ids), math.exp(score) if scored else math.nan) for ids, score in group]
            for group in texts
        ]

    @property
    def end_ids(self) -> list[int]:
        ends = self.model.generation_config.eos_token_id
        return [ends] if isinstance(ends, int) else list(ends or ())

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "prompts": asdict(self.prompts)}

    def stored_settings(self) -> dict[str, Any]:
        config = {key: value for key, value in self.config.given.items() if key != "engine"}  # that is the machine's
        return {"config": config, "prompts": asdict(self.prompts)}

    def _start_engine(self, wanted: str) -> None:
        self.engine = choose_engine(wanted, self)
        self.writer: TextWriter = CTranslate2Writer(self) if self.engine == FAST else TransformersWriter(self)

    @cached_property
    def _chat_frame(self) -> list[list[int]]:
        """The tokens before and after a user's turn. Empty for a model that does not chat."""
        if not (self.is_causal and self.tokenizer.chat_template):
            return []
        turn = [{"role": "user", "content": "\0"}]
        frame = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True).split("\0")
        return self.tokenizer(frame, add_special_tokens=False, split_special_tokens=False)["input_ids"]


def _language_head(config: PreTrainedConfig) -> tuple[Any, str]:
    return (AutoModelForSeq2SeqLM, "SEQ_2_SEQ_LM") if config.is_encoder_decoder else (AutoModelForCausalLM, "CAUSAL_LM")
