"""One of our architectures, trained from fresh weights."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from ..data.splits import Corpus
from ..distributed import processes
from ..errors import UsageError
from ..options import Share, checked, whole
from ..text.words import split_words
from .base import Backend, eval_mode, loading
from .batching import in_batches, pad

# A folder under models/ imports nothing of ours, so its config cannot state these itself.
STRICTER_KINDS = {"dropout": Share, **dict.fromkeys(("vocab_size", "output_vocab_size"), Annotated[int, whole(5)])}


class ScratchBackend(Backend, ABC):
    """With no `location` there is only a config, and no model, until `prepare` has seen the data."""

    def __init__(self, location: str | None, model_class: Any, config: Mapping[str, Any], role: str) -> None:
        self.model_class, self.role, config_class = model_class, role, model_class.config_class
        self.source, self.is_trained = location or config_class.model_type, location is not None
        kinds = {
            name: STRICTER_KINDS.get(name, kind)
            for name, kind in inspect.get_annotations(config_class).items()
            if name != "is_encoder_decoder" and not name.endswith("_token_id")
        }
        self.given = checked(config, kinds, f"{role}.config.")
        self.config: Any = config_class(**self.given)
        if location is not None:
            with loading(location):
                self.load(location)

    @property
    def network(self) -> Any:
        """The model, for code that cannot work without it."""
        if self.model is None:
            raise UsageError(
                f"'{self.source}' is an architecture with no weights yet; train it, then name its run folder"
            )
        return self.model

    @abstractmethod
    def text_ids(self, text: str, unseen: dict[str, int]) -> list:
        """One entry a word. `unseen` is shared by a row's texts, so that their unknown words agree."""

    def question_ids(self, question: str, unseen: dict[str, int], limit: int) -> list:
        """The caller or the model reads no more than `limit` of them."""
        if len(split_words(question)) > limit:
            self.report_cut(question, f"{limit} words")
        return self.text_ids(question, unseen)

    def padded(self, texts: Sequence[list]) -> Tensor:
        return pad(texts, 0)

    def load(self, location: str) -> None:
        config = self.model_class.config_class.from_pretrained(location, **self.given)
        self.model = self.model_class.from_pretrained(location, config=config, use_safetensors=True)
        self.config = self.model.to(processes().device).config

    def prepare(self, corpus: Corpus, trainable: bool) -> None:
        if self.model is None:
            try:
                self.model = self.model_class(self.config).to(processes().device)
            except ValueError as error:
                raise UsageError(f"{self.role}.config: {error}") from error

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        network = self.network

        def encode(batch: list[list]) -> Tensor:
            return network.encode_question(self.padded(batch).to(network.device)).cpu()

        ids = [self.text_ids(question, {}) for question in questions]
        with eval_mode(network):
            return torch.stack(in_batches(ids, list(map(len, ids)), self.batch_tokens, encode)).numpy()

    def set_option(self, name: str, value: Any) -> None:
        setattr(self.config, name, value)

    def settings(self) -> dict[str, Any]:
        return {"config": dict(self.given)}
