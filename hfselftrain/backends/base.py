"""What every backend offers."""

import json
import logging
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers.utils import cached_file

from ..data.splits import Corpus
from ..errors import UsageError
from ..text.words import split_words
from .batching import Feature, in_batches, on_device

logger = logging.getLogger(__name__)

HASHED_VECTOR_SIZE = 256


class Backend:
    """As it is, it serves a rule, which has no model, and a user's subclass, which brings its own."""

    model: Any = None
    source: str | None = None  # the name, Hub id or folder that it was loaded from
    is_trained = True  # as loaded: false for fresh weights or a new head
    batch_tokens = 8192  # in a batch for inference, padding included
    learning_rate_factor = 1
    has_cut = False  # a question

    def prepare(self, corpus: Corpus, trainable: bool) -> None:
        """Called once, before training."""

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        """Fix and return what it chose for this machine. A resumed run passes what it chose `earlier`."""
        return {}

    def autocast(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def run(
        self,
        features: Sequence[Feature],
        collate: Callable[[list[Feature]], dict[str, Tensor]],
        function: Callable[[dict[str, Tensor]], Tensor],
    ) -> list[Tensor]:
        """`function` of each feature's inputs, in batches of like length."""
        lengths = [len(feature["input_ids"]) for feature in features]
        return in_batches(
            features, lengths, self.batch_tokens, lambda batch: function(on_device(collate(batch), self.model))
        )

    def report_cut(self, question: str, limit: str) -> None:
        if not self.has_cut:
            self.has_cut = True
            logger.warning(
                "'%s' reads only the first %s of a question, so longer ones are cut, as is %.60r.",
                self.source,
                limit,
                question,
            )

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        """(questions, size)"""
        vectors = np.zeros((len(questions), HASHED_VECTOR_SIZE), dtype=np.float32)
        for vector, question in zip(vectors, questions, strict=True):
            vector[[zlib.crc32(word.encode()) % HASHED_VECTOR_SIZE for word in split_words(question)]] = 1
        return vectors

    def settings(self) -> dict[str, Any]:
        """Its part of the role's section in a resolved recipe."""
        return {}

    def stored_settings(self) -> dict[str, Any]:
        """What loading needs beyond the model's own files."""
        return {}

    def save(self, model: Any, folder: Path) -> None:
        if model is not None:
            model.save_pretrained(folder)


@contextmanager
def eval_mode(model: Any) -> Iterator[None]:
    """No dropout and no gradients; the model's mode is put back afterwards."""
    was_training = model is not None and model.training
    if model is not None:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        if model is not None:
            model.train(was_training)


@contextmanager
def loading(location: str) -> Iterator[None]:
    """Turn a missing or damaged file into a message."""
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UsageError(f"'{location}' cannot be loaded: {str(error).splitlines()[0]}") from error


def read_saved_json(location: str, name: str) -> Any:
    """A file of a model folder or a Hub repository."""
    with loading(location):
        return json.loads(Path(str(cached_file(location, name))).read_text(encoding="utf-8"))
