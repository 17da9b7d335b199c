"""The CDSSM and ABCNN baselines, which score each candidate apart from its neighbours."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from ...backends.batching import Feature, in_batches, pad
from ...backends.scratch import ScratchBackend
from ...backends.words import WordBackend
from ...data.schema import Example, candidate_labels, candidate_spans
from ...models import ABCNNModel, CDSSMModel
from ...roles.loading import ModelSpec
from ...text.words import split_words
from ..sentence import SentenceReader, correct_and_sampled


class PairReader(SentenceReader):
    backend: ScratchBackend
    default_training = {"learning_rate": 1e-3, "num_train_epochs": 4, "per_device_train_batch_size": 16}
    default_update = {"learning_rate": 5e-4, "num_train_epochs": 1}

    def features(self, row: Example) -> list[Feature]:
        return [self._encode(row)] if any(candidate_labels(row)) else []

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        sampled = []
        for feature in features:
            kept = correct_and_sampled(feature["labels"], self.backend.config.max_wrong_candidates)
            sampled.append(feature | {key: [feature[key][at] for at in kept] for key in ("candidates", "labels")})
        return {**self._inputs(sampled), "labels": pad([feature["labels"] for feature in sampled], -1)}

    def batch_loss(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        labels = batch["labels"]  # (rows, candidates): -1 where a row has no more
        scores = model(**{name: tensor for name, tensor in batch.items() if name != "labels"}).logits
        log_probs = scores.new_full(labels.shape, -torch.inf).masked_scatter(labels >= 0, scores).log_softmax(-1)
        return -log_probs.masked_fill(labels != 1, -torch.inf).logsumexp(-1).mean()

    def candidate_logits(self, rows: Sequence[Example]) -> list[Tensor]:
        def score(features: list[Feature]) -> Sequence[Tensor]:
            logits = self.model(**self.on_device(self._inputs(features))).logits[:, 0]
            return logits.split([len(feature["labels"]) for feature in features])

        features = list(map(self._encode, rows))
        lengths = [len(feature["input_ids"]) * len(feature["labels"]) for feature in features]
        return in_batches(features, lengths, self.backend.batch_tokens, score)

    def _encode(self, row: Example) -> Feature:
        unseen: dict[str, int] = {}
        candidates = [self.backend.text_ids(span.of(row["context"]), unseen) for span in candidate_spans(row)]
        return {
            "input_ids": max(candidates, key=len),
            "candidates": candidates,
            "question_ids": self.backend.question_ids(row["question"], unseen, self.backend.config.max_length),
            "labels": list(map(int, candidate_labels(row))),
        }

    def _inputs(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        return {
            "input_ids": self.backend.padded([ids for feature in features for ids in feature["candidates"]]),
            "question_ids": self.backend.padded([feature["question_ids"] for feature in features]),
            "owners": torch.tensor([row for row, feature in enumerate(features) for _ in feature["labels"]]),
        }


class ABCNNReader(PairReader):
    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        return cls(WordBackend(spec.location, ABCNNModel, spec.section("config"), spec.role))


class CDSSMReader(PairReader):
    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        return cls(TrigramBackend(spec.location, CDSSMModel, spec.section("config"), spec.role))


class TrigramBackend(ScratchBackend):
    """A word is its letter trigrams, so there is no vocabulary."""

    def text_ids(self, text: str, unseen: dict[str, int]) -> list[list[int]]:
        return list(map(self.network.trigram_ids, split_words(text)[: self.config.max_length] or ["?"]))

    def padded(self, texts: Sequence[list]) -> Tensor:
        """(texts, words, trigrams)"""
        words = pad([word for text in texts for word in text], 0)
        return nn.utils.rnn.pad_sequence(list(words.split(list(map(len, texts)))), batch_first=True)
