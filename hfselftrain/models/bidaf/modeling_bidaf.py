"""BiDAF (Seo et al. 2017) without character embeddings and with a no-answer position, as Lu uses it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from .configuration_bidaf import BiDAFConfig
from .gru import run_together

IMPOSSIBLE = -1e4  # finite, so that softmax and its gradient stay free of NaN
RNNS = {"lstm": nn.LSTM, "gru": nn.GRU}


class BiRNN(nn.Module):
    """Two RNNs over right-padded input: faster than packing, and padding reaches neither direction."""

    def __init__(self, config: BiDAFConfig, input_size: int) -> None:
        super().__init__()
        self.left_to_right = RNNS[config.rnn](input_size, config.hidden_size, batch_first=True)
        self.right_to_left = RNNS[config.rnn](input_size, config.hidden_size, batch_first=True)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, inputs: Tensor, is_word: Tensor) -> Tensor:
        """(batch, words, input) -> (batch, words, 2 * hidden)"""
        batch, words = is_word.shape
        steps = torch.arange(words, device=inputs.device)
        mirrored = torch.where(is_word, is_word.sum(-1, keepdim=True) - 1 - steps, steps)
        order = (mirrored + words * torch.arange(batch, device=inputs.device)[:, None]).flatten()

        def mirror(sequence: Tensor) -> Tensor:
            return sequence.flatten(0, 1).index_select(0, order).view(batch, words, -1)

        rnns, texts = (self.left_to_right, self.right_to_left), (inputs, mirror(inputs))
        if isinstance(self.left_to_right, nn.GRU) and inputs.is_cpu:
            forward, backward = run_together(rnns, texts)
        else:
            forward, backward = (rnn(text)[0] for rnn, text in zip(rnns, texts, strict=True))
        return self.dropout(torch.cat([forward, mirror(backward)], dim=-1))


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate_and_change = nn.Linear(size, 2 * size)

    def forward(self, inputs: Tensor) -> Tensor:
        gate, change = self.gate_and_change(inputs).chunk(2, dim=-1)
        return inputs + gate.sigmoid() * (change.relu() - inputs)


class AttentionFlow(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.similarity = nn.Linear(3 * size, 1, bias=False)  # w, over [c; q; c * q]

    def forward(self, context: Tensor, question: Tensor, in_context: Tensor, in_question: Tensor) -> Tensor:
        """(batch, words, size), (batch, question words, size) -> (batch, words, 4 * size)"""
        of_context, of_question, of_product = self.similarity.weight[0].chunk(3)
        scores = context @ (question * of_product + of_context).mT + (question @ of_question)[:, None]
        over_question = scores.masked_fill(~in_question[:, None], IMPOSSIBLE).softmax(2)
        over_context = scores.masked_fill(~in_context[..., None], IMPOSSIBLE).softmax(1)
        to_question = over_question @ question
        to_context = over_question @ (over_context.mT @ context)
        return torch.cat([context, to_question, context * to_question, context * to_context], dim=-1)


class BiDAFModel(PreTrainedModel):
    """Scores each word of a passage as the start and as the end of the answer.

    Position 0 of the logits means "no answer", so word i has position i + 1. Ids from `vocab_size` up stand
    for words outside the vocabulary: they are embedded as `<unk>`, but `match_features` still matches them.
    """

    config: BiDAFConfig
    base_model_prefix = "reader"
    accepts_loss_kwargs = False

    def __init__(self, config: BiDAFConfig) -> None:
        super().__init__(config)
        if config.rnn not in RNNS:
            raise ValueError(f"rnn is {config.rnn!r}; choose from {', '.join(RNNS)}")
        hidden = config.hidden_size
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        self.dropout = nn.Dropout(config.dropout)
        self.projection = nn.Linear(config.embedding_size, hidden, bias=False)
        if config.match_features:
            self.match_embeddings = nn.Embedding(2, hidden)
        self.highways = nn.Sequential(Highway(hidden), Highway(hidden))
        self.encoder = BiRNN(config, hidden)
        self.attention = AttentionFlow(2 * hidden)
        self.modelling = nn.ModuleList([BiRNN(config, 8 * hidden), BiRNN(config, 2 * hidden)])
        self.end_encoder = BiRNN(config, 2 * hidden)
        self.flow_scorer = nn.Linear(8 * hidden, 2, bias=False)
        self.start_scorer = nn.Linear(2 * hidden, 1, bias=False)
        self.end_scorer = nn.Linear(2 * hidden, 1, bias=False)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Linear):
            init.xavier_uniform_(module.weight)
        elif isinstance(module, nn.RNNBase):
            for parameter in module.parameters():
                init.uniform_(parameter, -(module.hidden_size**-0.5), module.hidden_size**-0.5)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(
        self,
        input_ids: Tensor,
        question_ids: Tensor,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
    ) -> QuestionAnsweringModelOutput:
        """`input_ids` is the passage. Both texts are (batch, words), padded on the right."""
        input_ids = functional.pad(input_ids, (1, 0), value=self.config.bos_token_id)
        in_context, in_question = input_ids != self.config.pad_token_id, question_ids != self.config.pad_token_id
        context, question = self._encode(input_ids, question_ids), self._encode(question_ids, input_ids)
        flow = starts = self.attention(context, question, in_context, in_question)  # (batch, 1 + words, 8 * hidden)
        for layer in self.modelling:
            starts = layer(starts, in_context)
        ends = self.end_encoder(starts, in_context)
        with torch.autocast(input_ids.device.type, enabled=False):  # reduced precision would make close scores ties
            own = torch.cat([self.start_scorer(starts.float()), self.end_scorer(ends.float())], dim=-1)
            logits = (self.flow_scorer(flow.float()) + own).masked_fill(~in_context[..., None], IMPOSSIBLE)
        loss: Any = None
        if start_positions is not None and end_positions is not None:
            loss = functional.cross_entropy(logits, torch.stack([start_positions, end_positions], dim=-1))
        start_logits, end_logits = logits.unbind(-1)
        return QuestionAnsweringModelOutput(loss=loss, start_logits=start_logits, end_logits=end_logits)  # type: ignore[arg-type]

    def encode_question(self, question_ids: Tensor) -> Tensor:
        """(batch, words) -> (batch, 2 * hidden): the mean of its states."""
        is_word = (question_ids != self.config.pad_token_id)[..., None]
        return (self._encode(question_ids, question_ids[:, :0]) * is_word).sum(1) / is_word.sum(1)

    def _encode(self, ids: Tensor, other_ids: Tensor) -> Tensor:
        """(batch, words) -> (batch, words, 2 * hidden)"""
        config, weight = self.config, self.embeddings.weight
        known = ids.masked_fill(ids >= config.vocab_size, config.unk_token_id)
        embedded = functional.embedding(known, weight.detach() if config.freeze_embeddings else weight)
        inputs = self.projection(self.dropout(embedded))
        if config.match_features:
            matches = (ids[..., None] == other_ids[:, None]).any(-1) & (ids != config.unk_token_id)
            inputs = inputs + self.match_embeddings(matches.long())
        return self.encoder(self.highways(inputs), ids != config.pad_token_id)
