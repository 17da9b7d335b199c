"""ABCNN-3: attention between question and candidate feeds the convolution, and weighs the pooling after it."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_abcnn import ABCNNConfig

SCALAR_GAIN = 10.0  # Adam moves every weight at about the same speed, and the last few must travel far


def match_scores(left: Tensor, right: Tensor, in_left: Tensor, in_right: Tensor) -> Tensor:
    """(pairs, left words, right words): 1 / (1 + distance), and 0 at padding."""
    left, right = left.float(), right.float()
    with torch.autocast(left.device.type, enabled=False):
        squares = left.square().sum(-1)[..., None] + right.square().sum(-1)[:, None] - 2 * left @ right.mT
    return (in_left[..., None] & in_right[:, None]) / (1 + (squares.relu() + 1e-2).sqrt())  # smooth at equal words


def mean_of(states: Tensor, is_word: Tensor) -> Tensor:
    return (states * is_word[..., None]).sum(1) / is_word.sum(1, keepdim=True)


def cosine_of_means(texts: list[Tensor], masks: list[Tensor]) -> Tensor:
    question, candidate = map(mean_of, texts, masks)
    return functional.cosine_similarity(question, candidate)


class Block(nn.Module):
    def __init__(self, config: ABCNNConfig, input_size: int) -> None:
        super().__init__()
        self.window = config.window
        self.attention_map = nn.Linear(config.max_length, input_size, bias=False)
        self.convolution = nn.Conv1d(2 * input_size, config.hidden_size, config.window, padding=config.window - 1)

    def forward(self, texts: list[Tensor], masks: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Question and candidate, (pairs, words, input) -> (pairs, words, hidden); and the cosine of their means."""
        scores, wide = match_scores(*texts, *masks), []
        for text, attention in zip(texts, (scores, scores.mT), strict=True):
            attended = functional.linear(attention, self.attention_map.weight[:, : attention.shape[-1]])
            wide.append(self.convolution(torch.cat([text, attended], dim=-1).mT).tanh().mT)
        wide_masks = [functional.pad(mask, (self.window - 1, 0), value=True) for mask in masks]
        scores = match_scores(*wide, *wide_masks)
        weighted = [wide[0] * scores.sum(2)[..., None], wide[1] * scores.sum(1)[..., None]]
        pooled = [
            functional.avg_pool1d(states.mT, self.window, stride=1).mT * mask[..., None]
            for states, mask in zip(weighted, masks, strict=True)
        ]
        return pooled, cosine_of_means(weighted, wide_masks)


class ABCNNModel(PreTrainedModel):
    """Scores question-candidate pairs. Ids from `vocab_size` up are embedded as `<unk>`, but still match."""

    config: ABCNNConfig
    base_model_prefix = "reader"
    accepts_loss_kwargs = False

    def __init__(self, config: ABCNNConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        sizes = [config.embedding_size] + [config.hidden_size] * (config.layers - 1)
        self.blocks = nn.ModuleList(Block(config, size) for size in sizes)
        self.scorer = nn.Linear(1 + config.layers + 3 * config.match_features, 1, bias=False)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Conv1d):
            init.xavier_uniform_(module.weight)
        elif module is self.scorer:
            init.constant_(self.scorer.weight, 0.02)  # more alike starts as better

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(self, input_ids: Tensor, question_ids: Tensor, owners: Tensor | None = None) -> Any:
        """
        Args:
            input_ids: (candidates, words), padded on the right.
            question_ids: (questions, words).
            owners: (candidates,) the question of each candidate; left out, they go in pairs.
        """
        question_ids = question_ids if owners is None else question_ids[owners]
        ids = [text[:, : self.config.max_length] for text in (question_ids, input_ids)]
        texts, masks = list(map(self._embed, ids)), [text != self.config.pad_token_id for text in ids]
        features = [cosine_of_means(texts, masks)]
        for block in self.blocks:
            texts, similarity = block(texts, masks)
            features.append(similarity)
        if self.config.match_features:
            features += self._counts(input_ids, question_ids)
        with torch.autocast(input_ids.device.type, enabled=False):  # reduced precision would make close scores ties
            return SequenceClassifierOutput(logits=SCALAR_GAIN * self.scorer(torch.stack(features, dim=-1).float()))

    def encode_question(self, question_ids: Tensor) -> Tensor:
        """(questions, words) -> (questions, embedding)"""
        return mean_of(self._embed(question_ids), question_ids != self.config.pad_token_id)

    def _embed(self, ids: Tensor) -> Tensor:
        config, weight = self.config, self.embeddings.weight
        known = ids.masked_fill(ids >= config.vocab_size, config.unk_token_id)
        embedded = functional.embedding(known, weight.detach() if config.freeze_embeddings else weight)
        return embedded * (ids != config.pad_token_id)[..., None]

    def _counts(self, input_ids: Tensor, question_ids: Tensor) -> list[Tensor]:
        """Each (pairs,): the question's words that the candidate holds, the same by rarity, and its length."""
        config = self.config
        shared = (question_ids[..., None] == input_ids[:, None]).any(-1) & (question_ids > config.unk_token_id)
        # Ids are in order of frequency, so the log of an id tells how rare its word is.
        rarity = (question_ids.clamp(max=config.vocab_size).log1p() / math.log(config.vocab_size)) ** 2
        return [shared.sum(-1).float(), (shared * rarity).sum(-1), (input_ids != config.pad_token_id).sum(-1).log1p()]
