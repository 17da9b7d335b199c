"""Fast decoding on a CPU: an int8 copy of a text model in CTranslate2."""

import math
import os
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from ..errors import UsageError
from .pretrained import PretrainedBackend, quietly
from .t5_search import Texts
from .writers import TransformersWriter, Written, samples_with_beams

FAST, PLAIN = "ctranslate2", "transformers"
MODEL_TYPES = ("t5", "gpt2", "llama")  # those that the tests hold against `generate()`
PROMPTS_PER_BATCH = 16  # with more, the encoder falls out of the CPU's cache


def choose_engine(wanted: str, backend: PretrainedBackend) -> str:
    kind = backend.model.config.model_type
    if find_spec(FAST) is None:
        obstacle = 'it is not installed; run pip install "hfselftrain[fast]"'
    elif kind not in MODEL_TYPES:
        obstacle = f"it is used for {', '.join(MODEL_TYPES)} models, and this is a {kind}"
    elif backend.model.device.type != "cpu":
        obstacle = "it is used only on a CPU"
    else:
        return FAST if wanted == "auto" else wanted
    if wanted == FAST:
        raise UsageError(f"{backend.role}.config.engine is {FAST}, but {obstacle}")
    return PLAIN


class CTranslate2Writer:
    """It follows the backend's weights: after they change, the next call converts them again."""

    def __init__(self, backend: Any, quantization: str = "int8") -> None:
        self.backend, self.quantization = backend, quantization
        self.folder = tempfile.TemporaryDirectory(prefix="hfselftrain-")
        self.converted = os.path.join(self.folder.name, "converted")
        self.checksum: list[float] = []

    def write(self, prompts: Sequence[str], decoding: GenerationConfig, scored: bool = False) -> list[list[Written]]:
        if samples_with_beams(decoding):
            return TransformersWriter(self.backend).write(prompts, decoding, scored)
        return self.backend.decode(self.generate(list(map(self.backend.prompt_ids, prompts)), decoding, scored), scored)

    def generate(self, prompts: Sequence[list[int]], config: GenerationConfig, scored: bool) -> Texts:
        import ctranslate2

        self._follow_weights()
        tokenizer, count = self.backend.tokenizer, config.num_return_sequences or 1
        tokens = list(map(tokenizer.convert_ids_to_tokens, prompts))
        options: dict[str, Any] = {
            "beam_size": config.num_beams or 1,
            "num_hypotheses": count,
            "max_batch_size": PROMPTS_PER_BATCH,
            "length_penalty": 1.0 if config.length_penalty is None else config.length_penalty,
            "repetition_penalty": config.repetition_penalty or 1.0,
            "no_repeat_ngram_size": config.no_repeat_ngram_size or 0,
            "return_scores": scored,
            "end_token": self.backend.end_ids or None,
        }
        if config.do_sample:
            options |= {
                "sampling_topk": config.top_k or 0,
                "sampling_topp": 1.0 if config.top_p is None else config.top_p,
                "sampling_temperature": config.temperature or 1.0,
            }
        # A worker thread reads the seed only once, so each call starts its own worker.
        ctranslate2.set_random_seed(int(torch.randint(2**31, ())))
        least, most, threads = config.min_new_tokens or 0, config.max_new_tokens, torch.get_num_threads()
        # A batch for each thread is faster, but samples would depend on which thread took which batch.
        workers = 1 if config.do_sample else max(1, min(threads, len(prompts) // PROMPTS_PER_BATCH))
        machine = {"inter_threads": workers, "intra_threads": threads // workers}
        if self.backend.is_causal:
            results = ctranslate2.Generator(self.converted, **machine).generate_batch(
                tokens, min_length=least, max_length=most, include_prompt_in_result=False, **options
            )
            texts = [result.sequences_ids for result in results]
        else:
            results = ctranslate2.Translator(self.converted, **machine).translate_batch(
                tokens, min_decoding_length=least, max_decoding_length=most, max_input_length=0, **options
            )
            texts = [list(map(tokenizer.convert_tokens_to_ids, result.hypotheses)) for result in results]
        return [
            list(zip_longest(ids, result.scores, fillvalue=math.nan))  # type: ignore[arg-type]
            for ids, result in zip(texts, results, strict=True)
        ]

    def _follow_weights(self) -> None:
        from ctranslate2.converters import TransformersConverter

        checksum = [weight.detach().sum(-1).double().sum().item() for weight in self.backend.model.parameters()]
        if checksum == self.checksum:
            return
        with tempfile.TemporaryDirectory(dir=self.folder.name) as saved, quietly(), torch.random.fork_rng(devices=[]):
            self.backend.save(self.backend.model, Path(saved))
            TransformersConverter(saved).convert(self.converted, quantization=self.quantization, force=True)
        self.checksum = checksum
