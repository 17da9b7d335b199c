"""The attentive reader in the reader's role."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..backends.batching import Feature, pad
from ..backends.words import WordBackend
from ..data.schema import Example, candidate_labels, candidate_spans
from ..models import AttentiveReaderModel
from ..roles.loading import ModelSpec
from .sentence import SentenceReader, correct_and_sampled


class AttentiveReader(SentenceReader):
    backend: WordBackend
    default_training = {"learning_rate": 1e-3, "num_train_epochs": 6, "per_device_train_batch_size": 16}
    default_update = {"learning_rate": 5e-4, "num_train_epochs": 1}

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        return cls(WordBackend(spec.location, AttentiveReaderModel, spec.section("config"), spec.role))

    def features(self, row: Example) -> list[Feature]:
        return [self._encode(row)] if any(candidate_labels(row)) else []

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        features = [self._sample_wrong(feature) if feature["apart"] else feature for feature in features]
        return {**self._inputs(features), "labels": pad([feature["labels"] for feature in features], 0)}

    def candidate_logits(self, rows: Sequence[Example]) -> list[Tensor]:
        features = list(map(self._encode, rows))
        padded = self.backend.run(features, self._inputs, lambda inputs: self.model(**inputs).logits)
        return [logits[: len(feature["labels"])] for logits, feature in zip(padded, features, strict=True)]

    def _encode(self, row: Example) -> Feature:
        unseen: dict[str, int] = {}
        candidates = [self.backend.text_ids(span.of(row["context"]), unseen) for span in candidate_spans(row)]
        input_ids = [id for candidate in candidates for id in candidate]
        return {
            "input_ids": input_ids,
            "lengths": list(map(len, candidates)),
            "question_ids": self.backend.text_ids(row["question"], unseen),
            "apart": row["pooled"] or len(input_ids) > self.backend.config.max_passage_length,
            "labels": list(map(int, candidate_labels(row))),
        }

    def _sample_wrong(self, feature: Feature) -> Feature:
        """The feature with all its correct candidates and a fresh sample of the wrong ones."""
        labels = np.array(feature["labels"])
        kept = np.isin(
            np.arange(len(labels)), correct_and_sampled(feature["labels"], self.backend.config.max_wrong_candidates)
        )
        return {
            **feature,
            "input_ids": np.array(feature["input_ids"])[kept.repeat(feature["lengths"])].tolist(),
            "lengths": np.array(feature["lengths"])[kept].tolist(),
            "labels": labels[kept].tolist(),
        }

    def _inputs(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        candidate_ids = [np.arange(len(item["lengths"])).repeat(item["lengths"]).tolist() for item in features]
        return {
            "input_ids": pad([feature["input_ids"] for feature in features], self.backend.config.pad_token_id),
            "candidate_ids": pad(candidate_ids, 0),
            "question_ids": pad([feature["question_ids"] for feature in features], self.backend.config.pad_token_id),
            "apart": torch.tensor([feature["apart"] for feature in features]),
        }
