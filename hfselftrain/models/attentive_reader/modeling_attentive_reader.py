"""An attentive reader for answer sentence selection (Sachan and Xing 2018, section 3)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_attentive_reader import AttentiveReaderConfig

NO_CANDIDATE = -1e9  # finite, so that softmax and its gradient stay free of NaN
# Adam moves every weight at about the same speed. These few must travel far in a few hundred steps.
SCALAR_GAIN = 10.0
MATCH_GAIN = 5.0  # two match inputs stand beside a hundred embedding ones


@dataclass
class AttentiveReaderOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (batch, candidates)
    row_losses: Tensor | None = None  # (batch,)


class BiLSTM(nn.Module):
    """Two LSTMs over right-padded input: faster than packing, and padding reaches neither direction."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.right_to_left = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, words, input) -> (batch, words, 2 * hidden)"""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        mirrored = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
        backward = self.right_to_left(inputs[rows, mirrored])[0][rows, mirrored]
        return torch.cat([self.left_to_right(inputs)[0], backward], dim=-1)


class AttentiveReaderModel(PreTrainedModel):
    """Scores each candidate sentence of a passage as the answer to a question.

    Ids from `vocab_size` up stand for words outside the vocabulary. They are embedded as `<unk>`, but
    still match each other, so a rare name in the question is found in the passage.
    """

    config: AttentiveReaderConfig
    base_model_prefix = "reader"
    accepts_loss_kwargs = False

    def __init__(self, config: AttentiveReaderConfig) -> None:
        super().__init__(config)
        state_size = 2 * config.hidden_size
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        self.dropout = nn.Dropout(config.dropout)
        self.question_encoder = BiLSTM(config.embedding_size, config.hidden_size)
        self.passage_encoder = BiLSTM(config.embedding_size + 2 * config.match_features, config.hidden_size)
        self.attention = nn.Linear(state_size, state_size, bias=False)  # W
        self.scorer = nn.Linear(state_size, 1, bias=False)  # w
        if config.match_features:
            self.interaction = nn.Linear(state_size, state_size, bias=False)  # B
            self.coverage_weights = nn.Parameter(torch.empty(3))
        if config.position_features:
            self.position_weights = nn.Parameter(torch.empty(2))
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        if module is self and self.config.match_features:
            init.zeros_(self.coverage_weights)
        if module is self and self.config.position_features:
            init.zeros_(self.position_weights)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(
        self,
        input_ids: Tensor,
        candidate_ids: Tensor,
        question_ids: Tensor,
        apart: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> AttentiveReaderOutput:
        """
        Args:
            input_ids: (batch, words) the passage, padded on the right.
            candidate_ids: (batch, words) the candidate of each word, counting up from 0; ignored at padding.
            question_ids: (batch, question words) padded on the right.
            apart: (batch,) true where each candidate is encoded without its neighbours.
            labels: (batch, candidates) 1 for the correct ones. The loss is -log of their summed probability.
        """
        config = self.config
        is_word = input_ids != config.pad_token_id
        if apart is None:
            apart = is_word.new_zeros(len(input_ids))
        question = self.encode_question(question_ids)  # (batch, state)
        embedded = self._embed(input_ids)
        inputs = self.dropout(embedded)
        if config.match_features:
            matches = self._matches(input_ids, embedded, question_ids)  # (batch, words, question words, 2)
            inputs = torch.cat([inputs, MATCH_GAIN * matches.amax(2)], dim=-1)
        states = self.dropout(self._encode_passage(inputs, is_word, candidate_ids * apart[:, None]))

        # Scores in fp32: reduced precision would turn close ones into ties.
        with torch.autocast(input_ids.device.type, enabled=False):
            question, states = question.float(), states.float()
            positions = torch.arange(int(candidate_ids[is_word].max()) + 1, device=input_ids.device)
            member = (candidate_ids[:, None] == positions[:, None]) & is_word[:, None]  # (batch, candidates, words)
            relevance = self.attention(question)[:, None] @ states.mT  # (batch, 1, words)
            outputs = torch.where(member, relevance, NO_CANDIDATE).softmax(-1) @ states  # (batch, candidates, state)
            logits = self.scorer(outputs).squeeze(-1)
            if config.match_features:
                logits = logits + (outputs @ self.interaction(question)[..., None]).squeeze(-1)
                coverage = self._coverage(matches, member, candidate_ids * is_word, question_ids)
                logits = logits + SCALAR_GAIN * coverage @ self.coverage_weights
            if config.position_features:
                place = torch.stack([(positions == 0).float(), positions.log1p()], dim=-1)  # (candidates, 2)
                logits = logits + SCALAR_GAIN * (place @ self.position_weights) * ~apart[:, None]
            logits = logits.masked_fill(~member.any(-1), NO_CANDIDATE)
        if labels is None:
            return AttentiveReaderOutput(logits=logits)
        row_losses = logits.logsumexp(-1) - logits.masked_fill(labels == 0, NO_CANDIDATE).logsumexp(-1)
        return AttentiveReaderOutput(loss=row_losses.mean(), logits=logits, row_losses=row_losses)

    def encode_question(self, question_ids: Tensor) -> Tensor:
        """(batch, words) -> (batch, state): the last state of each direction."""
        lengths = (question_ids != self.config.pad_token_id).sum(-1)
        states = self.question_encoder(self.dropout(self._embed(question_ids)), lengths)
        forward, backward = states.chunk(2, dim=-1)
        rows = torch.arange(len(states), device=states.device)
        return self.dropout(torch.cat([forward[rows, lengths - 1], backward[:, 0]], dim=-1))

    def _embed(self, ids: Tensor) -> Tensor:
        ids = ids.masked_fill(ids >= self.config.vocab_size, self.config.unk_token_id)
        weight = self.embeddings.weight
        return functional.embedding(ids, weight.detach() if self.config.freeze_embeddings else weight)

    def _matches(self, input_ids: Tensor, embedded: Tensor, question_ids: Tensor) -> Tensor:
        """(batch, words, question words, 2): whether the two words are the same, and their cosine."""
        config = self.config

        def is_known(ids: Tensor) -> Tensor:
            return (ids != config.pad_token_id) & (ids != config.unk_token_id) & (ids < config.vocab_size)

        is_text = (input_ids != config.pad_token_id) & (input_ids != config.unk_token_id)
        same = (input_ids[..., None] == question_ids[:, None]) & is_text[..., None]
        cosines = functional.normalize(embedded, dim=-1) @ functional.normalize(self._embed(question_ids), dim=-1).mT
        comparable = is_known(input_ids)[..., None] & is_known(question_ids)[:, None]  # (batch, words, question words)
        cosines = (cosines.float() * comparable).clamp(min=0).masked_fill(same, 1.0)
        return torch.stack([same.float(), cosines], dim=-1)

    def _coverage(self, matches: Tensor, member: Tensor, candidate_ids: Tensor, question_ids: Tensor) -> Tensor:
        """(batch, candidates, 3): how much of the question a candidate holds, exactly and nearly, and its length."""
        best = matches.new_zeros(*member.shape[:2], *matches.shape[2:])  # (batch, candidates, question words, 2)
        best = best.scatter_reduce(1, candidate_ids[..., None, None].expand_as(matches), matches, "amax")
        # Ids are in order of frequency, so the log of an id tells how rare its word is.
        rarity = (question_ids.clamp(max=self.config.vocab_size).log1p() / math.log(self.config.vocab_size)) ** 2
        covered = (best * rarity[:, None, :, None]).sum(2)
        return torch.cat([covered, member.sum(-1, keepdim=True).log1p()], dim=-1)

    def _encode_passage(self, inputs: Tensor, is_word: Tensor, segment_ids: Tensor) -> Tensor:
        """Run the BiLSTM over each run of equal `segment_ids`. (batch, words, input) -> (batch, words, state)"""
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        lengths = (rows * (segment_ids.max() + 1) + segment_ids)[is_word].unique_consecutive(return_counts=True)[1]
        in_segment = torch.arange(int(lengths.max()), device=inputs.device) < lengths[:, None]  # (segments, longest)
        segments = inputs.new_zeros(*in_segment.shape, inputs.shape[-1])
        segments[in_segment] = inputs[is_word]
        encoded = self.passage_encoder(segments, lengths)
        states = encoded.new_zeros(*is_word.shape, encoded.shape[-1])
        states[is_word] = encoded[in_segment]
        return states
