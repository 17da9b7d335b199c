"""An attentive reader for answer sentence selection (Sachan and Xing 2018, section 3)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_attentive_reader import AttentiveReaderConfig

NO_CANDIDATE = -1e9  # finite, so that softmax and its gradient stay free of NaN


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
            self.match_gain = nn.Parameter(torch.empty(2))
        if config.position_features:
            self.position_bias = nn.Parameter(torch.empty(config.max_positions))
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        if module is self and self.config.match_features:
            init.constant_(self.match_gain, 5.0)
        if module is self and self.config.position_features:
            init.zeros_(self.position_bias)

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
            inputs = torch.cat([inputs, self._match(input_ids, embedded, question_ids) * self.match_gain], dim=-1)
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
            if config.position_features:
                logits = logits + self.position_bias[positions.clamp(max=config.max_positions - 1)] * ~apart[:, None]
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

    def _match(self, input_ids: Tensor, embedded: Tensor, question_ids: Tensor) -> Tensor:
        """(batch, words, 2): whether each word is in the question, and its best cosine to a question word."""
        config = self.config

        def is_known(ids: Tensor) -> Tensor:
            return (ids != config.pad_token_id) & (ids != config.unk_token_id) & (ids < config.vocab_size)

        same = (input_ids[..., None] == question_ids[:, None]) & (input_ids != config.unk_token_id)[..., None]
        cosines = functional.normalize(embedded, dim=-1) @ functional.normalize(self._embed(question_ids), dim=-1).mT
        comparable = is_known(input_ids)[..., None] & is_known(question_ids)[:, None]  # (batch, words, question words)
        cosines = (cosines.float() * comparable).clamp(min=0).masked_fill(same, 1.0)
        return torch.stack([same.any(-1).float(), cosines.amax(-1)], dim=-1)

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
