"""Readers that score each token of a passage's windows as the start and the end of the answer."""

import math
import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn

from ..backends.batching import Feature, on_host
from ..data.schema import Example, answer_spans, candidate_spans, teacher_answers
from ..data.splits import Corpus, column
from ..distributed import NUMBER, sharded_map
from ..metrics.spans import word_f1
from ..roles.base import Labels
from ..text.sentences import Span
from .base import Answer, Reader, Reading
from .span_scores import ScoredWindow, SpanScores, answer_tokens

ROWS_AT_ONCE = 64


class SpanReader(Reader):
    """It abstains where no-answer outscores the best span by more than `null_threshold`; with None, never."""

    task = "span"
    backend: Any  # its `config` has `max_answer_length`, `max_empty_windows`, `null_threshold` and `calibrate`
    calibrates = False

    @abstractmethod
    def token_counts(self, texts: list[str]) -> list[int]: ...

    @abstractmethod
    def token_windows(self, row: Example) -> list[Feature]:
        """Each with its inputs, the `offsets` of each position in the passage or None, and the `null` position."""

    @abstractmethod
    def inputs(self, windows: Sequence[Feature]) -> dict[str, Tensor]: ...

    @abstractmethod
    def window_logits(self, model: Any, inputs: dict[str, Tensor]) -> Tensor:
        """(windows, positions, start and end); very low at padding."""

    @property
    def can_abstain(self) -> bool:  # type: ignore[override]
        return self.backend.config.null_threshold is not None

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        answers = [answers["text"] for answers in column(corpus.train, "answers")]
        self.calibrates = self.backend.config.calibrate and not all(answers)
        if not (all(answers) or self.calibrates or self.can_abstain):
            self.backend.set_option("null_threshold", 0.0)
        texts = [text for texts in answers for text in texts]
        if texts and "max_answer_length" not in self.settings()["config"]:
            usual = int(np.percentile(self.token_counts(texts), 99))
            self.backend.set_option("max_answer_length", max(self.backend.config.max_answer_length, usual))

    def calibrate(self, dev: Dataset) -> None:
        """Choose the threshold with the best F1 on dev, if there were unanswerable training questions."""

        def weigh(rows: list[Example]) -> list[dict[str, float]]:
            with self.inference():
                found = [(row, scores.null.item(), scores.best(1)) for row, scores in self._scored(rows)]
            return [
                {
                    "margin": null - score,
                    "gain": word_f1(span.of(row["context"]), row["answers"]["text"]) - (not row["answers"]["text"]),
                }
                for row, null, best in found
                for span, score in best
            ]

        if self.calibrates:
            weighed = sharded_map(dev, weigh, {"margin": NUMBER, "gain": NUMBER}, description="Calibrating")[:]
            self.backend.set_option("null_threshold", best_threshold(weighed["margin"], weighed["gain"]))

    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        threshold, readings = self.backend.config.null_threshold, []
        with self.inference():
            for index, (row, scores) in enumerate(self._scored(rows)):
                best, total = scores.best(top_k, within[index] if within else None), self._log_total(scores).item()
                answers = [Answer(*span, math.exp(min(0, score - total))) for span, score in best]
                abstains = not best or (threshold is not None and scores.null.item() - best[0][1] > threshold)
                by_candidate = scores.of_candidates(candidate_spans(row))
                readings.append(Reading(answers, by_candidate, abstains, scores.null.item()))
        return readings

    def row_losses(self, rows: Sequence[Example]) -> Tensor:
        return torch.cat(self.label_losses(rows, [[answer_spans(row)] for row in rows]))

    def label_losses(self, rows: Sequence[Example], labels: Sequence[Labels]) -> list[Tensor]:
        """-log of the probability of a label's likeliest answer, or of no answer if it has none."""

        def loss(scores: SpanScores, label: Sequence[Span]) -> Tensor:
            own = [score for score in map(scores.of_answer, label) if score is not None]
            score = torch.stack(own).max() if own else scores.null
            total = self._log_total(scores) if own else scores.log_total(with_null=True)
            return torch.maximum(total, score) - score  # an over-long answer is not in the total

        return [
            torch.stack([loss(scores, label) for label in group]) if group else torch.empty(0)
            for group, (_, scores) in zip(labels, self._scored(rows), strict=True)
        ]

    def features(self, row: Example) -> list[Feature]:
        """The windows that hold an answer, and a few that do not, whose target is no answer."""
        windows = self.token_windows(row)
        answers = teacher_answers(row) or [(span, 1.0) for span in answer_spans(row)]
        places = [answer_tokens([window["offsets"] for window in windows], span) for span, _ in answers]
        holding, empty = [], []
        for number, window in enumerate(windows):
            targets = [(*at[number], weight) for at, (_, weight) in zip(places, answers, strict=True) if number in at]
            has_label = bool(targets) and (number in places[0] or not teacher_answers(row))
            targets = targets if has_label else [(window["null"], window["null"], 1.0)]
            feature = {**window, "offsets": None, "positions": len(window["offsets"]), "targets": targets}
            if has_label:
                holding.append(feature)
            elif not any(token and token.overlaps(span) for token in window["offsets"] for span in answer_spans(row)):
                empty.append(feature)
        return holding + random.Random(row["id"]).sample(empty, min(len(empty), self.backend.config.max_empty_windows))

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        labels = torch.zeros(len(features), max(feature["positions"] for feature in features), 2)  # start and end
        for row, feature in zip(labels, features, strict=True):
            for first, last, weight in feature["targets"]:
                row[first, 0] += weight
                row[last, 1] += weight
        return {**self.inputs(features), "labels": labels / labels.sum(1, keepdim=True)}

    def batch_loss(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        logits = self.window_logits(model, {name: tensor for name, tensor in batch.items() if name != "labels"})
        return -(batch["labels"] * logits.log_softmax(1)).sum(1).mean()

    def _log_total(self, scores: SpanScores) -> Tensor:
        return scores.log_total(with_null=self.can_abstain)

    def _scored(self, rows: Sequence[Example]) -> Iterator[tuple[Example, SpanScores]]:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            groups = list(map(self.token_windows, block))
            windows = [window for group in groups for window in group]
            logits = iter(on_host(self.backend.run(windows, self.inputs, partial(self.window_logits, self.model))))
            for row, group in zip(block, groups, strict=True):
                scored = [
                    ScoredWindow(window["offsets"], next(logits)[: len(window["offsets"])], window["null"])
                    for window in group
                ]
                yield row, SpanScores(scored, row["context"], self.backend.config.max_answer_length)


def best_threshold(margins: Sequence[float], gains: Sequence[float]) -> float:
    """The margin up to which answering gains most over abstaining; halfway to the next, to be safe on both sides."""
    if not margins:
        return 0.0
    steps, groups = np.unique(margins, return_inverse=True)
    totals = np.cumsum([0, *np.bincount(groups, gains)])
    bounds = np.array([steps[0] - 1, *(steps[:-1] + steps[1:]) / 2, steps[-1] + 1])
    return float(bounds[totals.argmax()])
