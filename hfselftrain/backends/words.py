"""An architecture that reads the words of the user's data, through a vocabulary that is built from it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.splits import Corpus
from ..errors import UsageError
from ..text.words import split_words
from .scratch import ScratchBackend
from .vocabulary import Vocabulary

logger = logging.getLogger(__name__)


class WordBackend(ScratchBackend):
    vocabulary: Vocabulary
    first_words: Sequence[str] = ()  # they head a new vocabulary

    def text_ids(self, text: str, unseen: dict[str, int]) -> list[int]:
        _ = self.network  # with no weights there is no vocabulary either
        return self.vocabulary.ids(split_words(text), unseen)

    def load(self, location: str) -> None:
        super().load(location)
        self.vocabulary = Vocabulary.from_pretrained(location)

    def prepare(self, corpus: Corpus, trainable: bool) -> None:
        vectors = corpus.word_vectors or {}
        if self.model is not None:
            if vectors:
                logger.warning("The %s is already trained, so it keeps its own word vectors.", self.role)
            return
        self.vocabulary = Vocabulary.build(corpus, self.config.vocab_size, self.first_words)
        self.config.vocab_size = len(self.vocabulary)
        if vectors:
            size = len(next(iter(vectors.values())))
            if self.given.get("embedding_size", size) != size:
                raise UsageError(f"{self.role}.config.embedding_size differs from the word vectors' size, {size}")
            self.config.embedding_size = size
        super().prepare(corpus, trainable)
        if known := [word for word in self.vocabulary.words if word in vectors]:
            weight = self.network.get_input_embeddings().weight.data
            rows = torch.from_numpy(np.stack([vectors[word] for word in known]))
            weight[self.vocabulary.ids(known, {})] = rows.to(weight.device)
            logger.info("%d of the %s's %d words have vectors.", len(known), self.role, len(self.vocabulary))

    def save(self, model: Any, folder: Path) -> None:
        self.network.config.use_cache = True  # Trainer turns it off
        super().save(model, folder)
        self.vocabulary.save_pretrained(folder)
