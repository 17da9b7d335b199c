"""A seq2seq, causal or chat model that is driven by prompts."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    DynamicCache,
    EncoderDecoderCache,
    GenerationConfig,
    PreTrainedConfig,
)

from ..data.sentences import Span
from ..errors import UsageError, check_keys
from .base import Feature, in_batches, pad
from .engine import FAST, PLAIN, FastEngine, choose_engine
from .pretrained import PretrainedRole
from .t5_search import Texts, write_with_t5

IGNORED_LABEL = -100
PLACEHOLDER = re.compile(r"\{(\w+)\}")
TOKENS_PER_BATCH = 16384
ANSWER_PROMPT = "Answer the question with a phrase from the text.\n\nText: {passage}\n\nQuestion: {question}"


class Written(NamedTuple):
    text: str
    probability: float  # NaN unless it was asked for


class SharedSourceCache(EncoderDecoderCache):
    """A prompt's beams all read the same source. Reordering its keys and values too would double a step's time."""

    def reorder_cache(self, beam_idx: Any) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


class TextModelRole(PretrainedRole):
    default_prompts: ClassVar[Mapping[str, str]]
    placeholders: ClassVar[Mapping[str, tuple[str, ...]]]  # those that each prompt may hold; the first is required
    prompts: dict[str, str]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._start_engine(self.options["engine"])

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        if earlier:
            self._start_engine(earlier["engine"])
        return {**super().pin_machine(earlier), "engine": PLAIN if self.engine is None else FAST}

    def model_class(self, config: PreTrainedConfig) -> Any:
        self.is_causal = not config.is_encoder_decoder
        self.lora_task = "CAUSAL_LM" if self.is_causal else "SEQ_2_SEQ_LM"
        return AutoModelForCausalLM if self.is_causal else AutoModelForSeq2SeqLM

    def set_prompts(self, prompts: Mapping[str, Any]) -> None:
        prefix = f"{self.name}.prompts."
        check_keys(prompts, self.default_prompts, prefix)
        for name, prompt in prompts.items():
            allowed, used = self.placeholders[name], PLACEHOLDER.findall(prompt if isinstance(prompt, str) else "")
            if allowed[0] not in used or not set(used) <= set(allowed):
                others = " and ".join(f"{{{other}}}" for other in allowed[1:]) or "no other"
                raise UsageError(f"{prefix}{name} must be text that holds {{{allowed[0]}}}; it may also hold {others}")
        self.prompts = {**self.default_prompts, **prompts}

    def prompt_ids(self, name: str, **texts: str) -> list[int]:
        # One pass, so that braces in a user's text stay text.
        prompt = PLACEHOLDER.sub(lambda match: texts[match[1]], self.prompts[name])
        if self._chat_frame:
            opening, closing = self._chat_frame
            return [*opening, *self.tokenize(prompt, add_special_tokens=False)["input_ids"], *closing]
        return self.tokenize(f"{prompt}\n" if self.is_causal else prompt)["input_ids"]

    def fitting(self, context: str, tokens: int) -> Callable[[Span], bool]:
        """A test of whether a part of the context is at most that many tokens long."""
        offsets = self.tokenize(context, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        starts = [start for start, _ in offsets]
        return lambda span: bisect_left(starts, span.end) - bisect_left(starts, span.start) <= tokens

    def instance(self, prompt: list[int], target: str) -> Feature:
        if not self.is_causal:
            return {"input_ids": prompt, "labels": self.tokenize(text_target=target)["input_ids"]}
        ids = [*self.tokenize(target, add_special_tokens=False)["input_ids"], self.tokenizer.eos_token_id]
        return {"input_ids": [*prompt, *ids], "labels": [*[IGNORED_LABEL] * len(prompt), *ids]}

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        return {
            **self._inputs([feature["input_ids"] for feature in features]),
            "labels": pad([feature["labels"] for feature in features], IGNORED_LABEL),
        }

    def mean_token_losses(self, features: Sequence[Feature]) -> Tensor:
        """(features,)"""

        def score(batch: list[Feature]) -> Tensor:
            inputs = self.on_device(self.collate(batch))
            logits, labels = self.model(**inputs).logits, inputs["labels"]
            if self.is_causal:
                logits, labels = logits[:, :-1], labels[:, 1:]
            counted = labels != IGNORED_LABEL
            losses = functional.cross_entropy(logits[counted].float(), labels[counted], reduction="none")
            return losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(-1) / counted.sum(-1)

        lengths = [len(feature["input_ids"]) for feature in features]
        # A causal model scores the whole vocabulary at every token of the prompt.
        return torch.stack(in_batches(features, lengths, TOKENS_PER_BATCH // (16 if self.is_causal else 4), score))

    def write(
        self, prompts: Sequence[list[int]], config: GenerationConfig, scored: bool = False
    ) -> list[list[Written]]:
        """For each prompt, the first line of each text that the config returns.

        `scored` is for a search that does not sample and has no length penalty.
        """
        is_plain_search = not (config.do_sample and (config.num_beams or 1) > 1)  # only generate() samples with beams
        if self.engine is not None and is_plain_search:
            texts = self.engine.write(prompts, config, scored)
        else:
            width = max(config.num_return_sequences or 1, config.num_beams or 1)
            if self.model.config.model_type == "t5" and is_plain_search:
                write_batch, copies = partial(write_with_t5, self.model, config=config), 1
            else:
                write_batch, copies = partial(self._generate, config=config, scored=scored), width
            lengths = [copies * len(prompt) + width * config.max_new_tokens for prompt in prompts]
            budget = TOKENS_PER_BATCH // 2 if self.model.device.type == "cpu" else 4 * TOKENS_PER_BATCH
            with self.inference():
                texts = in_batches(prompts, lengths, budget, write_batch)
        return [
            [Written(self.first_line(ids), math.exp(score) if scored else math.nan) for ids, score in group]
            for group in texts
        ]

    def first_line(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True).strip().split("\n")[0].strip()

    @property
    def end_ids(self) -> list[int]:
        ends = self.model.generation_config.eos_token_id
        return [ends] if isinstance(ends, int) else list(ends or ())

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "prompts": dict(self.prompts)}

    def stored_settings(self) -> dict[str, Any]:
        config = {key: value for key, value in self.given.items() if key != "engine"}  # that belongs to the machine
        return {**super().stored_settings(), "config": config, "prompts": self.prompts}

    def _generate(self, prompts: list[list[int]], config: GenerationConfig, scored: bool) -> Texts:
        inputs, count = self.on_device(self._inputs(prompts, left=self.is_causal)), config.num_return_sequences or 1
        config.update(pad_token_id=self.pad_id, return_dict_in_generate=True, output_scores=scored)
        cache = {} if self.is_causal else {"cache": SharedSourceCache(DynamicCache(), DynamicCache())}
        output = self.model.generate(**inputs, **cache, generation_config=config)
        ids = output.sequences[:, inputs["input_ids"].shape[1] if self.is_causal else 1 :]  # (texts, steps)
        is_end = torch.isin(ids, torch.tensor(self.end_ids, device=ids.device))
        is_written = is_end.cumsum(-1) - is_end.long() == 0
        scores = torch.full((len(ids),), torch.nan)
        if scored and (config.num_beams or 1) > 1:
            scores = output.sequences_scores
        elif scored:
            steps = self.model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
            scores = steps.masked_fill(~is_written, 0).sum(-1)
        written = (row[kept].tolist() for row, kept in zip(ids.cpu(), is_written.cpu(), strict=True))
        texts = list(zip(written, scores.tolist(), strict=True))
        return [texts[start : start + count] for start in range(0, len(texts), count)]

    def _start_engine(self, wanted: str) -> None:
        self.engine = FastEngine(self) if choose_engine(wanted, self) == FAST else None

    @cached_property
    def _chat_frame(self) -> list[list[int]]:
        """The tokens before and after a user's turn. Empty for a model that does not chat."""
        if not (self.is_causal and self.tokenizer.chat_template):
            return []
        turn = [{"role": "user", "content": "\0"}]
        frame = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True).split("\0")
        return self.tokenizer(frame, add_special_tokens=False, split_special_tokens=False)["input_ids"]

    def _inputs(self, sequences: Sequence[list[int]], left: bool = False) -> dict[str, Tensor]:
        return {
            "input_ids": pad(sequences, self.pad_id, left),
            "attention_mask": pad([[1] * len(sequence) for sequence in sequences], 0, left),
        }
