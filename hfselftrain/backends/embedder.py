"""A sentence-transformers model, with its own prompts and pooling."""

import logging
import random
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import is_progress_bar_enabled
from tqdm import tqdm

from ..distributed import SILENT_SECONDS, has_accelerator, processes, supports_bf16
from .base import Backend, loading
from .batching import in_batches
from .pretrained import quietly

logger = logging.getLogger(__name__)

# These families were trained with prompts that their files do not hold: for a query, and for a document.
UNSAVED_PROMPTS = {
    r"(?:^|[/_-])e5-(?:small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-(?:small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
}
CPU_BATCH_TOKENS = 2048  # a larger batch's activations fall out of the cache
TEXTS_AT_ONCE = 4096


class Embedder(Backend):
    def __init__(self, location: str, name: str, precision: str = "auto") -> None:
        """`name` is the model that it started as."""
        self.source = name
        self.precision = ("bf16" if supports_bf16() else "fp32") if precision == "auto" else precision
        self.batch_tokens = 4 * Backend.batch_tokens if has_accelerator() else CPU_BATCH_TOKENS
        is_plain = self.precision == "bf16" and not has_accelerator()  # as in PretrainedBackend
        options = {"dtype": torch.float32, "use_safetensors": True} | {
            "attn_implementation": "eager" if is_plain else None
        }
        with loading(location), quietly(), _keeping_random_state():
            from sentence_transformers import SentenceTransformer  # slow to import

            self.model = SentenceTransformer(location, device=str(processes().device), model_kwargs=options)
        for pattern, prompts in UNSAVED_PROMPTS.items():
            if re.search(pattern, name.lower()) and not any(self.model.prompts.values()):
                self.model.prompts.update(zip(("query", "document"), prompts, strict=True))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides a vector."""
        total = zlib.crc32(repr((self.model, self.model.prompts, self.model.max_seq_length)).encode())
        for tensor in self.model.state_dict().values():
            total = zlib.crc32(tensor.cpu().contiguous().numpy().data, total)
        return str(total)

    def embed_questions(self, questions: Sequence[str]) -> np.ndarray:
        """(questions, size), of length 1. In fp32, so that a question's scores do not depend on its batch."""
        for question, length in zip(questions, self._lengths(questions), strict=True):
            if length >= self.model.max_seq_length:
                self.report_cut(question, f"{length} tokens")
        return _unit(self.model.encode_query(list(questions), show_progress_bar=False, convert_to_tensor=True))

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, size), of length 1. A text is read as far as the model's own window goes."""
        vectors = np.empty((len(texts), self.model.get_embedding_dimension()), dtype=np.float32)
        description, reported, done = f"Indexing with {self.source}", time.monotonic(), 0
        bar = tqdm(total=len(texts), desc=description, unit=" passages", disable=not is_progress_bar_enabled(), delay=1)

        def embed(batch: list[str]) -> list[np.ndarray]:
            nonlocal reported, done
            found = self.model.encode_document(
                batch, batch_size=len(batch), show_progress_bar=False, convert_to_tensor=True
            )
            done += len(batch)
            bar.update(len(batch))
            if bar.disable and time.monotonic() - reported >= SILENT_SECONDS:
                logger.info("%s: %d of %d.", description, done, len(texts))
                reported = time.monotonic()
            return list(_unit(found))

        with bar, self._in_precision():
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                block = texts[start : start + TEXTS_AT_ONCE]
                vectors[start : start + len(block)] = in_batches(block, self._lengths(block), self.batch_tokens, embed)
        return vectors

    def save(self, model: Any, folder: Path) -> None:
        with quietly():
            model.save(str(folder), create_model_card=False)

    @contextmanager
    def _in_precision(self) -> Iterator[None]:
        """Weights in bf16 spare the casts that autocast makes around every layer. The exact ones are put back."""
        exact = {tensor: tensor.data for tensor in self.model.parameters() if self.precision == "bf16"}
        try:
            for tensor in exact:
                tensor.data = tensor.data.bfloat16()
            yield
        finally:
            for tensor, data in exact.items():
                tensor.data = data

    def _lengths(self, texts: Sequence[str]) -> list[int]:
        encoded = self.model.tokenizer(list(texts), truncation=True, max_length=self.model.max_seq_length)
        return list(map(len, encoded["input_ids"]))


@contextmanager
def _keeping_random_state() -> Iterator[None]:
    """Loading draws from the host program's generator."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


def _unit(vectors: torch.Tensor) -> np.ndarray:
    return torch.nn.functional.normalize(vectors.float(), dim=-1).cpu().numpy()
