"""Lu's question generator: it reads a passage and an answer in it. Copying and the answer's position are options."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GenerationMixin, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_answer_aware_qg import AnswerAwareQGConfig

IGNORED_LABEL = -100
IMPOSSIBLE = -1e9  # finite, so that softmax and its gradient stay free of NaN
FARTHEST = 10  # words beyond this distance from the answer share one position


@dataclass
class EncodedPassage(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, source, hidden)
    attention_keys: Tensor | None = None  # (batch, source, hidden): what the decoder's attention compares with
    answer_states: Tensor | None = None  # (batch, answer words, hidden)
    in_answer: Tensor | None = None  # (batch, answer words): false at padding
    summary: Tensor | None = None  # (batch, hidden): the decoder's first state
    source_ids: Tensor | None = None  # (batch, source)


@dataclass
class DecoderState:
    """What `generate()` carries from one step to the next."""

    hidden: Tensor  # (batch, hidden)
    output: Tensor  # (batch, hidden): fed back as input
    written: Tensor  # (batch, source): whether the question holds that word already

    def reorder_cache(self, beam_indices: Tensor) -> None:
        self.hidden, self.output, self.written = (
            part[beam_indices] for part in (self.hidden, self.output, self.written)
        )


@dataclass
class AnswerAwareQGOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (batch, steps, choices): log-probabilities; None when labels are given
    row_losses: Tensor | None = None  # (batch,): the mean token loss of each question
    cache: DecoderState | None = None
    cross_attentions: tuple[Tensor] | None = None  # one (batch, 1, steps, source)
    decoder_attentions: None = None


class BiGRU(nn.Module):
    """Two GRUs over right-padded input: faster than packing, and padding reaches neither direction."""

    def __init__(self, input_size: int, state_size: int) -> None:
        super().__init__()
        self.left_to_right = nn.GRU(input_size, state_size // 2, batch_first=True)
        self.right_to_left = nn.GRU(input_size, state_size // 2, batch_first=True)

    def forward(self, inputs: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
        """The states (batch, words, state), and the last one of each direction (batch, state)."""
        steps, last = torch.arange(inputs.shape[1], device=inputs.device), is_word.sum(-1) - 1
        rows = torch.arange(len(inputs), device=inputs.device)
        mirrored = torch.where(is_word, last[:, None] - steps, steps)

        def mirror(sequence: Tensor) -> Tensor:
            return sequence.gather(1, mirrored[..., None].expand_as(sequence))

        forward, backward = self.left_to_right(inputs)[0], mirror(self.right_to_left(mirror(inputs))[0])
        return torch.cat([forward, backward], dim=-1), torch.cat([forward[rows, last], backward[:, 0]], dim=-1)


class AnswerToContext(nn.Module):
    """BiDAF's query-to-context attention, with the answer as the query."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.similarity = nn.Linear(3 * size, 1, bias=False)  # w, over [c; a; c * a]

    def forward(self, context: Tensor, answer: Tensor, in_context: Tensor, in_answer: Tensor) -> Tensor:
        """(batch, source, size), (batch, answer words, size) -> (batch, source, size)"""
        of_context, of_answer, of_product = self.similarity.weight[0].chunk(3)
        scores = context @ (answer * of_product + of_context).mT + (answer @ of_answer)[:, None]
        over_answer = scores.masked_fill(~in_answer[:, None], IMPOSSIBLE).softmax(2)
        over_context = scores.masked_fill(~in_context[..., None], IMPOSSIBLE).softmax(1)
        return over_answer @ (over_context.mT @ context)


class PassageEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: AnswerAwareQGConfig) -> None:
        super().__init__()
        self.config = config
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        if config.answer_position:
            self.position_embeddings = nn.Embedding(2 * FARTHEST + 1, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.context_encoder = BiGRU(config.embedding_size, config.hidden_size)
        self.answer_encoder = BiGRU(config.embedding_size, config.hidden_size)
        self.attention = AnswerToContext(config.hidden_size)

    def embed(self, ids: Tensor) -> Tensor:
        ids = ids.masked_fill(ids >= self.config.vocab_size, self.config.unk_token_id)
        weight = self.embeddings.weight
        return self.dropout(functional.embedding(ids, weight.detach() if self.config.freeze_embeddings else weight))

    def forward(
        self, input_ids: Tensor, answer_mask: Tensor, attention_mask: Tensor | None = None, **_: Any
    ) -> EncodedPassage:
        if attention_mask is not None:
            input_ids = input_ids.masked_fill(attention_mask == 0, self.config.pad_token_id)
        in_context, steps = input_ids != self.config.pad_token_id, torch.arange(input_ids.shape[1]).to(input_ids)
        first, lengths = answer_mask.int().argmax(-1, keepdim=True), answer_mask.sum(-1, keepdim=True)  # (batch, 1)
        places = steps[: int(lengths.max())]
        in_answer = places < lengths
        answer_ids = input_ids.gather(1, (first + places) * in_answer)
        answer, _summary = self.answer_encoder(self.embed(answer_ids), in_answer)

        inputs = self.embed(input_ids)
        if self.config.answer_position:
            distances = steps - steps.clamp(first, first + lengths - 1)  # 0 inside the answer, negative before it
            inputs = inputs + self.position_embeddings(distances.clamp(-FARTHEST, FARTHEST) + FARTHEST)
        context, summary = self.context_encoder(inputs, in_context)
        context, answer = self.dropout(context), self.dropout(answer)
        keys = self.attention(context, answer, in_context, in_answer)
        if self.config.copy:  # alone, the paper's keys are the same for all words when the answer is one word
            keys = keys + context
        return EncodedPassage(context, keys, answer, in_answer, summary, input_ids)


class AnswerAwareQGModel(PreTrainedModel, GenerationMixin):
    """Writes a question about a passage, to be answered by the run of words that `answer_mask` marks with 1.

    `input_ids`, `labels` and what `generate()` returns are word ids. Ids from `vocab_size` up stand for
    words outside the vocabulary: they are embedded as `<unk>`, but can be copied.

    The decoder's own ids (`decoder_input_ids`, `logits`) are *choices*: the first `output_vocab_size`
    words and then, with `copy`, one for each source position.
    """

    config: AnswerAwareQGConfig
    base_model_prefix = "generator"
    accepts_loss_kwargs = False

    def __init__(self, config: AnswerAwareQGConfig) -> None:
        super().__init__(config)
        hidden = config.hidden_size
        if hidden % 2:
            raise ValueError(f"hidden_size is {hidden}; it must be even")
        self.encoder = PassageEncoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.decoder = nn.GRUCell(config.embedding_size + hidden, hidden)
        self.query = nn.Linear(hidden, hidden, bias=False)  # W_dec-proj
        self.output = nn.Linear(4 * hidden, hidden, bias=False)  # W_output-proj
        self.word_scorer = nn.Linear(hidden, config.output_vocab_size)
        if config.copy:
            self.copy_gate = nn.Linear(hidden, 1)
            self.pointer_bias = nn.Linear(hidden, 2)  # for words already written, and for the word after the last
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.3)
        elif isinstance(module, nn.Linear):
            init.xavier_uniform_(module.weight)
        elif isinstance(module, nn.GRU | nn.GRUCell):
            for parameter in module.parameters():
                init.uniform_(parameter, -(module.hidden_size**-0.5), module.hidden_size**-0.5)

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def get_encoder(self, modality: str | None = None) -> PassageEncoder:
        return self.encoder

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def forward(
        self,
        input_ids: Tensor | None = None,
        answer_mask: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: EncodedPassage | None = None,
        cache: DecoderState | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        **_: Any,
    ) -> AnswerAwareQGOutput:
        """`labels` is (batch, steps): the question and `</s>`, padded with -100. Input is padded on the right."""
        config, encoded = self.config, encoder_outputs or self.encoder(input_ids, answer_mask, attention_mask)
        source_ids = encoded["source_ids"]
        if labels is None:
            if decoder_input_ids is None:
                raise ValueError("give labels or decoder_input_ids, or call generate()")
            outputs, attention, cache = self._decode(self._as_words(decoder_input_ids, source_ids), encoded, cache)
            logits = self._choice_chances(outputs, attention, source_ids).log().clamp(min=IMPOSSIBLE)
            return AnswerAwareQGOutput(
                logits=logits, cache=cache if use_cache else None, cross_attentions=(attention[:, None],)
            )

        counted = labels != IGNORED_LABEL
        in_source = (labels[..., None] == source_ids[:, None]) & config.copy  # (batch, steps, source)
        writable = counted & ((labels < config.output_vocab_size) | in_source.any(-1))
        targets = labels.masked_fill(~writable, config.unk_token_id)
        previous = functional.pad(targets[:, :-1], (1, 0), value=config.decoder_start_token_id)
        outputs, attention, _cache = self._decode(previous, encoded, None)
        words, copy_share = self._words_and_gate(outputs[counted])  # padding is skipped: this is the slowest step
        wanted = targets[counted][:, None]
        is_output_word = wanted < config.output_vocab_size
        written = words.gather(-1, wanted * is_output_word) * is_output_word
        copied = (attention * in_source).sum(-1, keepdim=True)[counted]
        losses = -(written * (1 - copy_share) + copied * copy_share + 1e-30).log()
        row_losses = losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(-1) / counted.sum(-1)
        return AnswerAwareQGOutput(loss=losses.mean(), row_losses=row_losses)

    def generate(self, inputs: Tensor | None = None, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """As in transformers, with copied positions turned back into word ids."""
        output: Any = super().generate(inputs, *args, **kwargs)
        source_ids = kwargs["input_ids"] if inputs is None else inputs
        choices = output if isinstance(output, Tensor) else output.sequences
        words = self._as_words(choices, source_ids.repeat_interleave(len(choices) // len(source_ids), dim=0))
        if isinstance(output, Tensor):
            return words
        output.sequences = words
        return output

    def attend(self, hidden: Tensor, encoded: EncodedPassage, bias: Tensor) -> tuple[Tensor, Tensor]:
        """One step's output (batch, hidden) and attention (batch, source), to whose scores `bias` is added."""
        query, answer = self.query(hidden)[:, None], encoded["answer_states"]  # (batch, 1, hidden)
        over_answer = (query @ answer.mT).masked_fill(~encoded["in_answer"][:, None], IMPOSSIBLE).softmax(-1)
        over_context = ((query @ encoded["attention_keys"].mT).float() + bias[:, None]).softmax(-1)
        context = (over_context.to(query.dtype) @ encoded["last_hidden_state"])[:, 0]
        parts = [hidden, context, hidden * context, (over_answer @ answer)[:, 0]]
        return self.output(torch.cat(parts, dim=-1)), over_context[:, 0]

    def _decode(
        self, previous: Tensor, encoded: EncodedPassage, cache: DecoderState | None
    ) -> tuple[Tensor, Tensor, DecoderState]:
        """Outputs (batch, steps, hidden) and attention (batch, steps, source) after each of the `previous` words."""
        source_ids, summary = encoded["source_ids"], encoded["summary"]
        is_padding = source_ids == self.config.pad_token_id
        cache = cache or DecoderState(summary, torch.zeros_like(summary), torch.zeros_like(is_padding))
        hidden, output, written = cache.hidden, cache.output, cache.written
        outputs, attentions, padding_bias = [], [], IMPOSSIBLE * is_padding
        for word, embedded in zip(previous.unbind(1), self.encoder.embed(previous).unbind(1), strict=True):
            hidden, bias = self.decoder(torch.cat([embedded, output], dim=-1), hidden), padding_bias
            if self.config.copy:
                is_previous = source_ids == word[:, None]
                written = written | is_previous
                written_bias, next_bias = self.pointer_bias(hidden).float().chunk(2, dim=-1)
                bias = bias + written_bias * written + next_bias * functional.pad(is_previous[:, :-1], (1, 0))
            output, attention = self.attend(hidden, encoded, bias)
            outputs.append(output)
            attentions.append(attention)
        return torch.stack(outputs, dim=1), torch.stack(attentions, dim=1), DecoderState(hidden, output, written)

    def _words_and_gate(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities of the output words, and that of copying instead. Both in fp32."""
        states = self.dropout(outputs.tanh())
        words = self.word_scorer(states).float().softmax(-1)
        return words, self.copy_gate(states).float().sigmoid() if self.config.copy else words.new_zeros(())

    def _choice_chances(self, outputs: Tensor, attention: Tensor, source_ids: Tensor) -> Tensor:
        """Give each word one choice, so that beams differ: its own id, or else its first source position."""
        words, copy_share = self._words_and_gate(outputs)
        if not self.config.copy:
            return words
        size = self.config.output_vocab_size
        first_position = (source_ids[..., None] == source_ids[:, None]).int().argmax(-1)
        choices = torch.where(source_ids < size, source_ids, size + first_position)[:, None].expand_as(attention)
        written = functional.pad(words * (1 - copy_share), (0, source_ids.shape[1]))
        return written.scatter_add(-1, choices, attention * copy_share)

    def _as_words(self, choices: Tensor, source_ids: Tensor) -> Tensor:
        positions = choices - self.config.output_vocab_size
        return torch.where(positions < 0, choices, source_ids.gather(1, positions.clamp(min=0)))
