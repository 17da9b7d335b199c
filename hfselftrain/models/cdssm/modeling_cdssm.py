"""CDSSM: letter trigrams, a convolution, max pooling, a semantic layer, and the cosine of question and candidate."""

import zlib
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_cdssm import CDSSMConfig

COSINE_GAIN = 10.0  # the paper's smoothing factor
LONGEST_WORD = 16  # in trigrams


class CDSSMModel(PreTrainedModel):
    """Scores question-candidate pairs. One tower reads both: two would start with no notion of a shared word."""

    config: CDSSMConfig
    base_model_prefix = "reader"
    accepts_loss_kwargs = False

    def __init__(self, config: CDSSMConfig) -> None:
        super().__init__(config)
        # The paper's one matrix over a window's trigram counts, factored into two.
        self.trigram_embeddings = nn.Embedding(config.trigram_buckets + 1, config.semantic_size, padding_idx=0)
        self.convolution = nn.Conv1d(config.semantic_size, config.hidden_size, config.window, padding="same")
        self.dropout = nn.Dropout(config.dropout)
        self.semantic = nn.Linear(config.hidden_size, config.semantic_size)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.1)
        elif isinstance(module, nn.Linear | nn.Conv1d):
            init.xavier_uniform_(module.weight)

    def trigram_ids(self, word: str) -> list[int]:
        """A word as the model reads it: the hashes of its letter trigrams, from 1 up."""
        marked = f"#{word}#"
        trigrams = (marked[start : start + 3] for start in range(min(len(word), LONGEST_WORD)))
        return [1 + zlib.crc32(trigram.encode()) % self.config.trigram_buckets for trigram in trigrams]

    def forward(self, input_ids: Tensor, question_ids: Tensor, owners: Tensor | None = None) -> Any:
        """
        Args:
            input_ids: (candidates, words, trigrams), padded with 0.
            question_ids: (questions, words, trigrams).
            owners: (candidates,) the question of each candidate; left out, they go in pairs.
        """
        questions, candidates = self.encode_question(question_ids).float(), self.encode_question(input_ids).float()
        cosines = functional.cosine_similarity(questions if owners is None else questions[owners], candidates)
        logits: Any = COSINE_GAIN * cosines[:, None]
        return SequenceClassifierOutput(logits=logits)

    def encode_question(self, ids: Tensor) -> Tensor:
        """(texts, words, trigrams) -> (texts, semantic size); a candidate is encoded in the same way."""
        is_trigram = ids > 0
        counts = is_trigram.sum(-1).flatten()
        words = functional.embedding_bag(
            ids[is_trigram], self.trigram_embeddings.weight, counts.cumsum(0) - counts, mode="sum"
        ).view(*ids.shape[:2], -1)
        windows = self.convolution(self.dropout(words).mT).masked_fill(~is_trigram[:, None, :, 0], -1e4)
        return self.semantic(windows.amax(-1).tanh()).tanh()
