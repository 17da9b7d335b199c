"""A cross-encoder, or any encoder with a new head, that scores each candidate beside the question."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedConfig

from ..backends.batching import Feature, pad
from ..backends.encoder import TOKENS_PER_BATCH, EncoderBackend, EncoderConfig
from ..data.schema import Example, candidate_labels, candidate_spans, teacher_answers
from ..roles.loading import ModelSpec
from .sentence import SentenceReader, correct_and_sampled

SMALL_WIDTH = 384  # MiniLM's. Its learning rate was chosen on WikiQA's dev set, and is too high for wide models
NO_CANDIDATE = -1e9
FIRST_TOKEN_MODELS = ("bert", "electra", "roberta", "xlm-roberta")  # built alike, and their heads read only that token


@dataclass
class CrossEncoderConfig(EncoderConfig):
    max_length: int = 256
    max_wrong_candidates: int = 11


class CrossEncoderReader(SentenceReader):
    backend: EncoderBackend
    default_training = {
        "learning_rate": 3e-5,
        "num_train_epochs": 2,
        "per_device_train_batch_size": 8,
        "warmup_steps": 0.1,
    }
    default_update = {"num_train_epochs": 1}

    def __init__(self, backend: EncoderBackend, config: CrossEncoderConfig) -> None:
        super().__init__(backend)
        self.config = config
        self.first_release_training = self.default_training
        if getattr(self.model.config, "hidden_size", SMALL_WIDTH + 1) <= SMALL_WIDTH:
            self.default_training = {**self.default_training, "learning_rate": 1e-4}
        if getattr(self.model.config, "pad_token_id", None) is None:  # a decoder finds its last token by it
            self.model.config.pad_token_id = backend.pad_id

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        config = spec.options(CrossEncoderConfig)
        return cls(EncoderBackend(str(spec.location), _relevance_head, config, spec.given["lora"], spec.role), config)

    def candidate_logits(self, rows: Sequence[Example]) -> list[Tensor]:
        groups = list(map(self._candidate_windows, rows))
        windows = [window for group in groups for window in group]
        with self._first_token_only():
            found = self.backend.run(windows, self.backend.inputs, lambda batch: _relevance(self.model(**batch).logits))
        scores = torch.stack(found).cpu()
        return [
            _best_window(part, torch.tensor([window["text"] for window in group]), len(candidate_spans(row)))
            for row, group, part in zip(rows, groups, scores.split(list(map(len, groups))), strict=True)
        ]

    def features(self, row: Example) -> list[Feature]:
        if not any(candidate_labels(row)):
            return []
        candidates, windows = candidate_spans(row), self._candidate_windows(row)
        shares = [0.0] * len(candidates)
        for answer, probability in teacher_answers(row):
            for index, candidate in enumerate(candidates):
                shares[index] += probability * answer.overlaps(candidate)
        labels = shares if any(shares) else list(map(float, candidate_labels(row)))
        # Every window of a wrong candidate is wrong, so the one that is most like the question stands for them all.
        wrong = {window["text"]: window for window in sorted(windows, key=_overlap) if not labels[window["text"]]}
        windows = [window for window in windows if wrong.get(window["text"], window) is window]
        return [
            {
                "input_ids": max((window["input_ids"] for window in windows), key=len),
                "windows": [{**window, "offsets": None} for window in windows],
                "labels": labels,
                "soft": any(shares),
            }
        ]

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        """All windows of the batch in one list, longest first; `slots` leads each back to its row and candidate."""
        labels = pad([feature["labels"] for feature in features], 0)
        placed = []
        for row, feature in enumerate(features):
            sampled = set(correct_and_sampled(feature["labels"], self.config.max_wrong_candidates))
            kept = (window for window in feature["windows"] if window["text"] in sampled)
            placed += [(window, row * labels.shape[1] + window["text"]) for window in kept]
        windows, slots = zip(*sorted(placed, key=lambda item: -len(item[0]["input_ids"])), strict=True)
        soft = torch.tensor([feature["soft"] for feature in features])
        return {**self.backend.inputs(windows), "slots": torch.tensor(slots), "labels": labels, "soft": soft}

    def batch_loss(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        inputs = dict(batch)
        slots, labels, soft = (inputs.pop(name) for name in ("slots", "labels", "soft"))
        with self._first_token_only():
            scores = torch.cat([_relevance(model(**part).logits) for part in _by_length(inputs)])
        log_probs = _best_window(scores, slots, labels.numel()).view_as(labels).log_softmax(-1)  # (rows, candidates)
        any_correct = log_probs.masked_fill(labels == 0, NO_CANDIDATE).logsumexp(-1)
        like_teacher = (labels * log_probs).sum(-1) / labels.sum(-1)
        return -torch.where(soft, like_teacher, any_correct).mean()

    def _first_token_only(self) -> AbstractContextManager[Any]:
        """While this is open, the last block drops the other tokens after attention: an eighth of MiniLM's work."""
        if self.model.config.model_type not in FIRST_TOKEN_MODELS or self.model.is_activation_checkpointing:
            return nullcontext()  # checkpointing would run the block again, whole, after this has closed
        after_attention = self.model.base_model.encoder.layer[-1].attention.output
        return after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))

    def _candidate_windows(self, row: Example) -> list[Feature]:
        return self.backend.windows(row["question"], [span.of(row["context"]) for span in candidate_spans(row)])


def _relevance_head(config: PreTrainedConfig) -> tuple[Any, str]:
    is_classifier = any(name.endswith("ForSequenceClassification") for name in config.architectures or ())
    if not is_classifier or config.num_labels not in (1, 2):
        config.num_labels = 1
    return AutoModelForSequenceClassification, "SEQ_CLS"


def _overlap(window: Feature) -> int:
    """How many different tokens of the question stand in the text."""
    tokens = list(zip(window["input_ids"], window["offsets"], strict=True))
    return len({id for id, offsets in tokens if offsets} & {id for id, offsets in tokens if not offsets})


def _relevance(logits: Tensor) -> Tensor:
    """(windows, 1 or 2) -> (windows,)"""
    return logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]


def _best_window(scores: Tensor, candidates: Tensor, count: int) -> Tensor:
    """(windows,) -> (count,)"""
    return scores.new_full((count,), NO_CANDIDATE).scatter_reduce(0, candidates.to(scores.device), scores, "amax")


def _by_length(inputs: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    """On a CPU, parts of a length-sorted batch, each without its padding: that is half of the work."""
    if inputs["input_ids"].device.type != "cpu" or torch.distributed.is_initialized():  # DDP wants one forward pass
        return [inputs]
    lengths, parts, start = inputs["attention_mask"].sum(-1).tolist(), [], 0
    while start < len(lengths):
        end = start + max(1, TOKENS_PER_BATCH // 2 // lengths[start])
        parts.append({name: tensor[start:end, : lengths[start]] for name, tensor in inputs.items()})
        start = end
    return parts
