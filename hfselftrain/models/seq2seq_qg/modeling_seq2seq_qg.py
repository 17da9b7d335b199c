"""A sentence-to-question LSTM with attention (Sachan and Xing 2018, section 4), and optional copying."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GenerationMixin, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_seq2seq_qg import Seq2SeqQGConfig

IGNORED_LABEL = -100
IMPOSSIBLE = -1e9  # finite, so that softmax and its gradient stay free of NaN


@dataclass
class EncodedSentence(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, source, hidden)
    summary: Tensor | None = None  # (batch, hidden): the last state of each direction
    source_ids: Tensor | None = None  # (batch, source)


class DecoderState:
    """What `generate()` carries from one step to the next."""

    def __init__(self, hidden: Tensor, cell: Tensor, written: Tensor) -> None:
        self.hidden, self.cell = hidden, cell  # (layers, batch, hidden)
        self.written = written  # (batch, source): whether the question holds that word already

    def reorder_cache(self, beam_indices: Tensor) -> None:
        self.hidden, self.cell = self.hidden[:, beam_indices], self.cell[:, beam_indices]
        self.written = self.written[beam_indices]


@dataclass
class Seq2SeqQGOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (batch, steps, choices): log-probabilities; None when labels are given
    row_losses: Tensor | None = None  # (batch,): the mean token loss of each question
    cache: DecoderState | None = None
    cross_attentions: tuple[Tensor] | None = None  # one (batch, 1, steps, source)
    decoder_attentions: None = None


class BiLSTM(nn.Module):
    """Two LSTMs over right-padded input: faster than packing, and padding reaches neither direction."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.right_to_left = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, words, input) -> (batch, words, 2 * hidden)"""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        mirrored = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)

        def mirror(sequence: Tensor) -> Tensor:
            return sequence.gather(1, mirrored[..., None].expand_as(sequence))

        return torch.cat([self.left_to_right(inputs)[0], mirror(self.right_to_left(mirror(inputs))[0])], dim=-1)


class SentenceEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: Seq2SeqQGConfig) -> None:
        super().__init__()
        self.config = config
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        self.dropout = nn.Dropout(config.dropout)
        input_sizes = [config.embedding_size] + [config.hidden_size] * (config.encoder_layers - 1)
        self.layers = nn.ModuleList(BiLSTM(size, config.hidden_size // 2) for size in input_sizes)

    def embed(self, ids: Tensor) -> Tensor:
        ids = ids.masked_fill(ids >= self.config.vocab_size, self.config.unk_token_id)
        weight = self.embeddings.weight
        return functional.embedding(ids, weight.detach() if self.config.freeze_embeddings else weight)

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any) -> EncodedSentence:
        if attention_mask is not None:
            input_ids = input_ids.masked_fill(attention_mask == 0, self.config.pad_token_id)
        lengths = (input_ids != self.config.pad_token_id).sum(-1)
        states = self.embed(input_ids)
        for layer in self.layers:
            states = layer(self.dropout(states), lengths)
        forward, backward = states.chunk(2, dim=-1)
        rows = torch.arange(len(states), device=states.device)
        summary = torch.cat([forward[rows, lengths - 1], backward[:, 0]], dim=-1)
        return EncodedSentence(last_hidden_state=states, summary=summary, source_ids=input_ids)


class Seq2SeqQGModel(PreTrainedModel, GenerationMixin):
    """Writes a question about a sentence.

    `input_ids`, `labels` and what `generate()` returns are word ids. Ids from `vocab_size` up stand for
    words outside the vocabulary: they are embedded as `<unk>`, but can be copied.

    The decoder's own ids (`decoder_input_ids`, `logits`) are *choices*: the first `output_vocab_size`
    words and then, with `copy`, one for each source position. That keeps beam search cheap.
    """

    config: Seq2SeqQGConfig
    base_model_prefix = "generator"
    accepts_loss_kwargs = False

    def __init__(self, config: Seq2SeqQGConfig) -> None:
        super().__init__(config)
        if config.hidden_size % 2:
            raise ValueError(f"hidden_size is {config.hidden_size}; it must be even")
        hidden, layers = config.hidden_size, config.decoder_layers
        self.encoder = SentenceEncoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.bridge = nn.Linear(hidden, layers * hidden)
        input_size = config.embedding_size + hidden * config.copy
        self.decoder = nn.LSTM(input_size, hidden, layers, batch_first=True, dropout=config.dropout * (layers > 1))
        self.attention = nn.Linear(hidden, hidden, bias=False)
        self.combine = nn.Linear(2 * hidden, hidden)
        self.word_scorer = nn.Linear(hidden, config.output_vocab_size)
        if config.copy:
            self.copy_gate = nn.Linear(2 * hidden, 1)
            self.pointer_bias = nn.Linear(hidden, 2)  # for words already written, and for the word after the last
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Linear):
            init.xavier_uniform_(module.weight)

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def get_encoder(self, modality: str | None = None) -> SentenceEncoder:
        return self.encoder

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: EncodedSentence | None = None,
        cache: DecoderState | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        **_: Any,
    ) -> Seq2SeqQGOutput:
        """`labels` is (batch, steps): the question and `</s>`, padded with -100. Input is padded on the right."""
        encoded = encoder_outputs or self.encoder(input_ids, attention_mask)
        source_ids = encoded["source_ids"]
        if labels is not None:
            targets = self._writable(labels.masked_fill(labels == IGNORED_LABEL, self.config.pad_token_id), source_ids)
            previous = functional.pad(targets[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        elif decoder_input_ids is not None:
            previous = self.choices_to_words(decoder_input_ids, source_ids)
        else:
            raise ValueError("give labels or decoder_input_ids, or call generate()")

        states, attention, cache = self._decode(previous, encoded, cache)
        context = attention.to(states.dtype) @ encoded["last_hidden_state"]
        features = torch.cat([states, context], dim=-1)  # (batch, steps, 2 * hidden)
        if labels is None:
            words, copy_share = self._words_and_gate(features)
            logits = self._choice_log_probabilities(words.exp() * (1 - copy_share), attention * copy_share, source_ids)
            attentions = (attention[:, None],)
            return Seq2SeqQGOutput(logits=logits, cache=cache if use_cache else None, cross_attentions=attentions)

        counted = labels != IGNORED_LABEL  # about half of a batch is padding, and scoring words is the slowest step
        words, copy_share = self._words_and_gate(features[counted])  # (tokens, output words), (tokens, 1)
        wanted = targets[counted][:, None]
        is_output_word = wanted < self.config.output_vocab_size
        written = words.gather(-1, wanted * is_output_word).exp() * is_output_word
        copied = (attention * (targets[..., None] == source_ids[:, None])).sum(-1, keepdim=True)[counted]
        losses = -(written * (1 - copy_share) + copied * copy_share + 1e-30).log()
        row_losses = losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(-1) / counted.sum(-1)
        return Seq2SeqQGOutput(loss=losses.mean(), row_losses=row_losses)

    def generate(self, inputs: Tensor | None = None, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """As in transformers, with copied positions turned back into word ids."""
        output: Any = super().generate(inputs, *args, **kwargs)
        source_ids = inputs if inputs is not None else kwargs["input_ids"]
        choices = output if isinstance(output, Tensor) else output.sequences
        words = self.choices_to_words(choices, source_ids.repeat_interleave(len(choices) // len(source_ids), dim=0))
        if isinstance(output, Tensor):
            return words
        output.sequences = words
        return output

    def choices_to_words(self, choices: Tensor, source_ids: Tensor) -> Tensor:
        positions = choices - self.config.output_vocab_size
        return torch.where(positions < 0, choices, source_ids.gather(1, positions.clamp(min=0)))

    def _writable(self, words: Tensor, source_ids: Tensor) -> Tensor:
        """The words, with `<unk>` for those that can be neither written nor copied."""
        writable = words < self.config.output_vocab_size
        if self.config.copy:
            writable |= (words[..., None] == source_ids[:, None]).any(-1)
        return words.masked_fill(~writable, self.config.unk_token_id)

    def _decode(
        self, previous: Tensor, encoded: EncodedSentence, cache: DecoderState | None
    ) -> tuple[Tensor, Tensor, DecoderState]:
        """States (batch, steps, hidden) and attention (batch, steps, source) after each of the `previous` words."""
        source_ids, source_states = encoded["source_ids"], encoded["last_hidden_state"]
        is_word = (source_ids != self.config.pad_token_id)[:, None]
        if cache is None:
            hidden = torch.stack(self.bridge(encoded["summary"]).tanh().chunk(self.config.decoder_layers, dim=-1))
            cache = DecoderState(hidden, torch.zeros_like(hidden), torch.zeros_like(source_ids, dtype=torch.bool))
        inputs = self.encoder.embed(previous)
        is_previous = (previous[..., None] == source_ids[:, None]) & is_word  # (batch, steps, source)
        written = cache.written[:, None] | (is_previous.cumsum(1) > 0)
        if self.config.copy:
            # The source's state at the last word tells the decoder where in the sentence it is copying.
            weights = is_previous / is_previous.sum(-1, keepdim=True).clamp(min=1)
            inputs = torch.cat([inputs, weights.to(source_states.dtype) @ source_states], dim=-1)
        states, (hidden, cell) = self.decoder(self.dropout(inputs), (cache.hidden, cache.cell))
        scores = (self.attention(states) @ source_states.mT).float()
        if self.config.copy:
            written_bias, next_bias = self.pointer_bias(states).float().chunk(2, dim=-1)
            scores = scores + written_bias * written + next_bias * functional.pad(is_previous[..., :-1], (1, 0))
        return states, scores.masked_fill(~is_word, IMPOSSIBLE).softmax(-1), DecoderState(hidden, cell, written[:, -1])

    def _words_and_gate(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities of the output words, and the probability of copying instead. Both in fp32."""
        words = self.word_scorer(self.dropout(self.combine(features).tanh())).float().log_softmax(-1)
        return words, self.copy_gate(features).float().sigmoid() if self.config.copy else words.new_zeros(())

    def _choice_log_probabilities(self, words: Tensor, copies: Tensor, source_ids: Tensor) -> Tensor:
        """Give each word one choice, so that beams differ: its own id, or else its first source position."""
        size = self.config.output_vocab_size
        if self.config.copy:
            first_position = (source_ids[..., None] == source_ids[:, None]).int().argmax(-1)
            choices = torch.where(source_ids < size, source_ids, size + first_position)  # (batch, source)
            words = functional.pad(words, (0, source_ids.shape[1]))
            words = words.scatter_add(-1, choices[:, None].expand_as(copies), copies)
        return words.log().clamp(min=IMPOSSIBLE)
