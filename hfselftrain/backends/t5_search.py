"""T5's decoding loop. It writes what `generate()` does, but a prompt's beams share its keys and values, and
finished prompts leave the batch.

It is kept because it is at least 1.3 times as fast as `generate()` at its best batch size: 1.5 with four beams and 1.3
sampling, by `benchmarks/speed.py loop`. Below that, it is not worth its code.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache, EncoderDecoderCache, GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from .batching import in_batches, pad

Texts = list[list[tuple[list[int], float]]]  # for each prompt, the token ids and score of each text

CLOSED = -1e9
ENCODER_TOKENS = 1024  # on a CPU, so that a batch's states stay in its cache
FINISHED_SHARE = 0.2  # leaving copies the others' keys and values, so it waits for this many


def write_with_t5(model: Any, prompts: Sequence[list[int]], config: GenerationConfig) -> Texts:
    def encode(batch: list[list[int]]) -> Tensor:
        ids = pad(batch, -1).to(model.device)
        return model.encoder(input_ids=ids.clamp(min=0), attention_mask=ids >= 0).last_hidden_state

    budget = ENCODER_TOKENS * (1 if model.device.type == "cpu" else 32)
    states = pad_sequence(in_batches(prompts, list(map(len, prompts)), budget, encode), batch_first=True)
    is_padding = pad(prompts, -1).to(model.device) < 0  # (prompts, tokens)

    def search(_: Any, starts: Tensor, logits_processor: Any, generation_config: GenerationConfig, **__: Any) -> Texts:
        batch = _Batch(model, starts, states, is_padding)
        with _rows_as_queries(model, batch.width):
            loop = _beams if generation_config.num_beams > 1 else _one_path  # type: ignore[operator]
            return loop(batch, logits_processor, generation_config)

    # generate() settles the config and builds the logits processors. It repeats what it is given for each beam.
    one_token = BaseModelOutput(last_hidden_state=states[:, :1])  # type: ignore[arg-type]
    return model.generate(encoder_outputs=one_token, generation_config=config, custom_generate=search)


class _Batch:
    """The prompts that are still being written for, each with `width` rows."""

    def __init__(self, model: Any, starts: Tensor, states: Tensor, is_padding: Tensor) -> None:
        self.model, self.states, self.ids = model, states, starts  # ids: (prompts * width, 1 + steps)
        self.mask = (CLOSED * is_padding[:, None, None]).to(states.dtype)
        self.prompts, self.width = list(range(len(states))), len(starts) // len(states)
        self.cache = EncoderDecoderCache(DynamicCache(), DynamicCache())

    def logits(self) -> Tensor:
        """(rows, vocabulary)"""
        inputs = {"decoder_input_ids": self.ids[:, -1:], "encoder_outputs": (self.states,), "attention_mask": self.mask}
        return self.model(**inputs, cache=self.cache, use_cache=True).logits[:, 0].float()

    def advance(self, tokens: Tensor, done: Sequence[bool], parents: Tensor | None = None) -> Tensor | slice:
        """`tokens`, and the rows that they follow, are (prompts, width). Gives the places of the prompts that stay."""
        staying: Tensor | slice = slice(None)
        if sum(done) >= FINISHED_SHARE * len(done):
            places = [place for place, is_done in enumerate(done) if not is_done]
            staying = torch.tensor(places, device=tokens.device)
            self.prompts = [self.prompts[place] for place in places]
            self.states, self.mask = self.states[staying], self.mask[staying]
            self.cache.cross_attention_cache.batch_select_indices(staying)
            parents = torch.arange(tokens.numel()).to(tokens).view_as(tokens) if parents is None else parents
        if parents is not None:
            rows: Any = parents[staying].flatten()
            self.cache.self_attention_cache.reorder_cache(rows)
            self.ids = self.ids[rows]
        self.ids = torch.cat([self.ids, tokens[staying].view(-1, 1)], dim=1)
        return staying


def _one_path(batch: _Batch, process: Any, config: Any) -> Texts:
    """Greedy or sampled. A score is the text's log-probability."""
    ends, width = _end_ids(config), batch.width
    ids: list[list[list[int]]] = [[[] for _ in range(width)] for _ in batch.prompts]
    scores = [[0.0] * width for _ in ids]
    for step in range(1, config.max_new_tokens + 1):
        probabilities = process(batch.ids, batch.logits()).softmax(-1)
        tokens = _draw(probabilities) if config.do_sample else probabilities.argmax(-1, keepdim=True)
        steps = zip(tokens.flatten().tolist(), probabilities.gather(1, tokens).log().flatten().tolist(), strict=True)
        for row, (token, score) in enumerate(steps):
            prompt, place = batch.prompts[row // width], row % width
            if not ends.intersection(ids[prompt][place][-1:]):
                ids[prompt][place].append(token)
                scores[prompt][place] += score
        done = [all(text[-1] in ends for text in ids[prompt]) for prompt in batch.prompts]
        if all(done) or step == config.max_new_tokens:
            break
        batch.advance(tokens.view(-1, width), done)
    return [list(zip(*group, strict=True)) for group in zip(ids, scores, strict=True)]


def _beams(batch: _Batch, process: Any, config: Any) -> Texts:
    width, device = batch.width, batch.ids.device
    ends = torch.tensor(sorted(_end_ids(config)), device=device)
    found: Texts = [[] for _ in batch.prompts]
    done = [False] * len(found)
    scores = CLOSED * (torch.arange(width, device=device) > 0).expand(len(found), -1)  # all beams start alike
    for step in range(1, config.max_new_tokens + 1):
        penalty, is_last = step**config.length_penalty, step == config.max_new_tokens
        totals = process(batch.ids, batch.logits().log_softmax(-1)).add_(scores.view(-1, 1))  # (rows, vocabulary)
        best, places = totals.view(len(scores), -1).topk(width * (1 + len(ends)))  # (prompts, enough that do not end)
        parents = places // totals.shape[1] + width * torch.arange(len(scores), device=device)[:, None]
        tokens = places % totals.shape[1]
        is_end = torch.isin(tokens, ends) | is_last
        ending = is_end[:, :width].nonzero(as_tuple=True)
        texts = torch.cat([batch.ids[parents[ending], 1:], tokens[ending][:, None]], dim=1)
        for place, text, score in zip(ending[0].tolist(), texts.tolist(), best[ending].tolist(), strict=True):
            if not done[prompt := batch.prompts[place]]:
                found[prompt] = sorted([*found[prompt], (text, score / penalty)], key=lambda item: -item[1])[:width]
        scores, going = (best + CLOSED * is_end).topk(width)
        for prompt, hope in zip(batch.prompts, scores[:, 0].tolist(), strict=True):
            if len(found[prompt]) == width and (config.early_stopping or hope / penalty <= found[prompt][-1][1]):
                done[prompt] = True
        if all(done) or is_last:
            break
        are_done = [done[prompt] for prompt in batch.prompts]
        scores = scores[batch.advance(tokens.gather(1, going), are_done, parents.gather(1, going))]
    return [texts[: config.num_return_sequences] for texts in found]


def _draw(probabilities: Tensor) -> Tensor:
    """(rows, vocabulary) -> (rows, 1). `multinomial` would draw a random number for every word."""
    totals = probabilities.cumsum(-1)
    return torch.searchsorted(totals, (1 - torch.rand_like(totals[:, -1:])) * totals[:, -1:])


def _end_ids(config: Any) -> set[int]:
    return {config.eos_token_id} if isinstance(config.eos_token_id, int) else set(config.eos_token_id)


@contextmanager
def _rows_as_queries(model: Any, width: int) -> Iterator[None]:
    """T5's attention to the source has no positions, so a prompt's rows can pass through it as one sequence."""

    def join(_: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return inputs[0].view(-1, width, inputs[0].shape[-1]), *inputs[1:]

    def part(_: Any, __: Any, outputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return outputs[0].flatten(0, 1)[:, None], *outputs[1:]

    with ExitStack() as hooks:
        for block in model.decoder.block:
            hooks.enter_context(block.layer[1].register_forward_pre_hook(join))
            hooks.enter_context(block.layer[1].register_forward_hook(part))
        yield
