"""What the readers among our architectures share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..data.words import split_words
from ..roles.base import in_batches, pad
from ..roles.scratch import ScratchRole
from ..roles.word_model import WORDS_PER_BATCH, WordModelRole
from .base import Reader


class ScratchReader(ScratchRole, Reader):
    """Its model has `encode_question`."""

    @abstractmethod
    def text_ids(self, text: str, unseen: dict[str, int]) -> list:
        """One entry a word. `unseen` is shared by a row's texts, so that their unknown words agree."""

    def padded(self, texts: Sequence[list]) -> Tensor:
        return pad(texts, 0)

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        network = self.network

        def encode(batch: list[list]) -> Tensor:
            return network.encode_question(self.padded(batch).to(network.device)).cpu()

        ids = [self.text_ids(question, {}) for question in questions]
        with self.inference():
            return torch.stack(in_batches(ids, list(map(len, ids)), WORDS_PER_BATCH, encode)).numpy()


class WordReader(WordModelRole, ScratchReader):
    def text_ids(self, text: str, unseen: dict[str, int]) -> list[int]:
        return self.vocabulary.ids(split_words(text), unseen)
