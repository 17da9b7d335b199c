"""A role whose model is built from scratch, over the words of the user's data."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from transformers import PreTrainedConfig, PreTrainedModel

from ..distributed import processes
from ..errors import UsageError
from .base import Corpus, Role
from .options import check_options
from .storage import loading
from .vocabulary import Vocabulary

logger = logging.getLogger(__name__)


class WordModelRole(Role):
    """Until `prepare` has seen the data there is only a config; then there are a vocabulary and a model."""

    model_class: ClassVar[type[PreTrainedModel]]
    vocabulary: Vocabulary
    is_trained = False

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self.config_class = cast(Any, self.model_class.config_class)
        self.source = self.config_class.model_type
        self.options = self._checked(config or {})
        self.config: Any = self.config_class(**self.options)

    @classmethod
    def from_pretrained(cls, location: str, config: Mapping[str, Any] | None = None) -> Self:
        role = cls(config)
        with loading(location):
            role.config = role.config_class.from_pretrained(location, **role.options)
            role.model = cls.model_class.from_pretrained(location, config=role.config, use_safetensors=True)
            role.vocabulary = Vocabulary.from_pretrained(location)
        role.model.to(processes().device)
        role.source, role.is_trained = location, True
        return role

    @property
    def network(self) -> Any:
        """The model, for code that cannot work without it."""
        if self.model is None:
            raise UsageError(
                f"'{self.source}' is an architecture with no weights yet; train it, then name its run folder"
            )
        return self.model

    def prepare(self, corpus: Corpus) -> None:
        if self.model is None:
            self.build(corpus)
        elif corpus.word_vectors:
            logger.warning("The %s is already trained, so it keeps its own word vectors.", self.name)

    def build(self, corpus: Corpus, first_words: Iterable[str] = ()) -> None:
        """Make the vocabulary, with `first_words` at its head, and fresh weights."""
        vectors = corpus.word_vectors or {}
        self.vocabulary = Vocabulary.build(corpus, self.config.vocab_size, first_words)
        self.config.vocab_size = len(self.vocabulary)
        if vectors:
            size = len(next(iter(vectors.values())))
            if self.options.get("embedding_size", size) != size:
                raise UsageError(f"{self.name}.config.embedding_size differs from the word vectors' size, {size}")
            self.config.embedding_size = size
        try:
            self.model = self.model_class(self.config)
        except ValueError as error:
            raise UsageError(f"{self.name}.config: {error}") from error
        if known := [word for word in self.vocabulary.words if word in vectors]:
            weight = self.network.get_input_embeddings().weight.data
            weight[self.vocabulary.ids(known, {})] = torch.from_numpy(np.stack([vectors[word] for word in known]))
            logger.info("%d of the %s's %d words have vectors.", len(known), self.name, len(self.vocabulary))
        self.network.to(processes().device)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "config": dict(self.options)}

    def save_pretrained(self, folder: str | Path) -> None:
        self.network.config.use_cache = True  # Trainer turns it off
        super().save_pretrained(folder)
        self.vocabulary.save_pretrained(folder)

    def _checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        inherited = {field.name for field in dataclasses.fields(PreTrainedConfig)}
        defaults = {
            field.name: field.default
            for field in dataclasses.fields(self.config_class)
            if field.name not in inherited and not field.name.endswith("_token_id")
        }
        check_options(options, defaults, f"{self.name}.config.")
        return dict(options)
