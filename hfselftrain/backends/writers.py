"""Writing text for prompts, and doing so with transformers."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import torch
from transformers import DynamicCache, EncoderDecoderCache, GenerationConfig

from .base import eval_mode
from .batching import in_batches, on_device, token_inputs
from .t5_search import Texts, write_with_t5

TOKENS_PER_BATCH = 16384


class Written(NamedTuple):
    text: str
    probability: float  # NaN unless it was asked for


class TextWriter(Protocol):
    def write(self, prompts: Sequence[str], decoding: GenerationConfig, scored: bool = False) -> list[list[Written]]:
        """For each prompt, the first line of each text that `decoding` returns.

        `scored` is for a search that does not sample and has no length penalty.
        """


class SharedSourceCache(EncoderDecoderCache):
    """A prompt's beams all read the same source. Reordering its keys and values too would double a step's time."""

    def reorder_cache(self, beam_idx: Any) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


class TransformersWriter:
    def __init__(self, backend: Any) -> None:
        self.backend = backend

    def write(self, prompts: Sequence[str], decoding: GenerationConfig, scored: bool = False) -> list[list[Written]]:
        backend, ids = self.backend, list(map(self.backend.prompt_ids, prompts))
        width = max(decoding.num_return_sequences or 1, decoding.num_beams or 1)
        if backend.model.config.model_type == "t5" and not samples_with_beams(decoding):
            write_batch, copies = partial(write_with_t5, backend.model, config=decoding), 1
        else:
            write_batch, copies = partial(self.generate, config=decoding, scored=scored), width
        lengths = [copies * len(prompt) + width * decoding.max_new_tokens for prompt in ids]
        budget = TOKENS_PER_BATCH // 2 if backend.model.device.type == "cpu" else 4 * TOKENS_PER_BATCH
        with eval_mode(backend.model), backend.autocast():
            return backend.decode(in_batches(ids, lengths, budget, write_batch), scored)

    def generate(self, prompts: list[list[int]], config: GenerationConfig, scored: bool) -> Texts:
        backend, model, count = self.backend, self.backend.model, config.num_return_sequences or 1
        inputs = on_device(token_inputs(prompts, backend.pad_id, left=backend.is_causal), model)
        config.update(pad_token_id=backend.pad_id, return_dict_in_generate=True, output_scores=scored)
        cache = {} if backend.is_causal else {"cache": SharedSourceCache(DynamicCache(), DynamicCache())}
        output = model.generate(**inputs, **cache, generation_config=config)
        ids = output.sequences[:, inputs["input_ids"].shape[1] if backend.is_causal else 1 :]  # (texts, steps)
        is_end = torch.isin(ids, torch.tensor(backend.end_ids, device=ids.device))
        is_written = is_end.cumsum(-1) - is_end.long() == 0
        scores = torch.full((len(ids),), torch.nan)
        if scored and (config.num_beams or 1) > 1:
            scores = output.sequences_scores
        elif scored:
            steps = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
            scores = steps.masked_fill(~is_written, 0).sum(-1)
        written = (row[kept].tolist() for row, kept in zip(ids.cpu(), is_written.cpu(), strict=True))
        texts = list(zip(written, scores.tolist(), strict=True))
        return [texts[start : start + count] for start in range(0, len(texts), count)]


def samples_with_beams(decoding: GenerationConfig) -> bool:
    """Only `generate()` can."""
    return bool(decoding.do_sample) and (decoding.num_beams or 1) > 1
