"""An architecture that reads the words of the user's data, through a vocabulary that is built from it."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ..errors import UsageError
from .base import Corpus
from .scratch import ScratchRole
from .storage import loading
from .vocabulary import Vocabulary

logger = logging.getLogger(__name__)

WORDS_PER_BATCH = 8192


class WordModelRole(ScratchRole):
    vocabulary: Vocabulary

    @classmethod
    def from_pretrained(cls, location: str, config: Mapping[str, Any] | None = None) -> Self:
        role = super().from_pretrained(location, config)
        with loading(location):
            role.vocabulary = Vocabulary.from_pretrained(location)
        return role

    def prepare(self, corpus: Corpus) -> None:
        if self.model is not None and corpus.word_vectors:
            logger.warning("The %s is already trained, so it keeps its own word vectors.", self.name)
        super().prepare(corpus)

    def build(self, corpus: Corpus, first_words: Iterable[str] = ()) -> None:
        """Make the vocabulary, with `first_words` at its head, and fresh weights."""
        vectors = corpus.word_vectors or {}
        self.vocabulary = Vocabulary.build(corpus, self.config.vocab_size, first_words)
        self.config.vocab_size = len(self.vocabulary)
        if vectors:
            size = len(next(iter(vectors.values())))
            if self.given.get("embedding_size", size) != size:
                raise UsageError(f"{self.name}.config.embedding_size differs from the word vectors' size, {size}")
            self.config.embedding_size = size
        super().build(corpus)
        if known := [word for word in self.vocabulary.words if word in vectors]:
            weight = self.network.get_input_embeddings().weight.data
            rows = torch.from_numpy(np.stack([vectors[word] for word in known]))
            weight[self.vocabulary.ids(known, {})] = rows.to(weight.device)
            logger.info("%d of the %s's %d words have vectors.", len(known), self.name, len(self.vocabulary))

    def save_pretrained(self, folder: str | Path) -> None:
        self.network.config.use_cache = True  # Trainer turns it off
        super().save_pretrained(folder)
        self.vocabulary.save_pretrained(folder)
