"""A question-answering model, or any encoder with a new head, that extracts its answer."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import AutoModelForQuestionAnswering, PreTrainedConfig

from ..data.schema import Example, answer_spans, candidate_spans, iter_rows, teacher_answers
from ..data.sentences import Span
from ..distributed import NUMBER, sharded_map
from ..errors import UsageError
from ..metrics.spans import word_f1
from ..roles.base import Corpus, Feature, Labels
from .base import Answer, Reading
from .encoder import EncoderReader
from .extractive import ExtractiveReader
from .span_scores import NO_SPAN, ScoredWindow, SpanScores, answer_tokens, token_spans

ROWS_AT_ONCE = 64


class SpanReader(EncoderReader, ExtractiveReader):
    """It abstains where no-answer outscores the best span by more than `null_threshold`; with None, never."""

    lora_task = "QUESTION_ANS"
    default_options = {"max_length": 384, "max_answer_length": 30, "max_empty_windows": 2, "null_threshold": None}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        threshold = self.options["null_threshold"]
        if threshold is not None and (type(threshold) not in (int, float) or math.isnan(threshold)):
            raise UsageError(f"reader.config.null_threshold is {threshold!r}; it must be a number or null")
        self.calibrates = False
        # A head that has to be learned needs far more than one that is only adjusted.
        rate, epochs = (1e-5, 1) if self.is_trained else (1e-4, 6)
        shared = {"per_device_train_batch_size": 8, "warmup_steps": 0.1}
        self.default_training = {"learning_rate": rate, "num_train_epochs": epochs, **shared}
        self.default_update = {"learning_rate": 5e-5 if self.is_trained else 1.5e-4, "num_train_epochs": 1}

    @property
    def can_abstain(self) -> bool:  # type: ignore[override]
        return self.options["null_threshold"] is not None

    def model_class(self, config: PreTrainedConfig) -> Any:
        config.num_labels = 2
        return AutoModelForQuestionAnswering

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        answers = [row["answers"]["text"] for row in iter_rows(corpus.train)]
        self.calibrates = not all(answers)
        texts = [text for texts in answers for text in texts]
        if texts and "max_answer_length" not in self.given:
            lengths = list(map(len, self.tokenize(texts, add_special_tokens=False)["input_ids"]))
            self._set("max_answer_length", max(self.options["max_answer_length"], int(np.percentile(lengths, 99))))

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
            self._set("null_threshold", best_threshold(weighed["margin"], weighed["gain"]))

    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        threshold, readings = self.options["null_threshold"], []
        with self.inference():
            for index, (row, scores) in enumerate(self._scored(rows)):
                best, total = scores.best(top_k, within[index] if within else None), self._log_total(scores).item()
                answers = [Answer(*span, math.exp(min(0, score - total))) for span, score in best]
                abstains = not best or (threshold is not None and scores.null.item() - best[0][1] > threshold)
                readings.append(Reading(answers, scores.of_candidates(candidate_spans(row)), abstains))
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
        windows = self._windows(row)
        answers = teacher_answers(row) or [(span, 1.0) for span in answer_spans(row)]
        places = [answer_tokens([window["offsets"] for window in windows], span) for span, _ in answers]
        holding, empty = [], []
        for number, window in enumerate(windows):
            targets = [(*at[number], weight) for at, (_, weight) in zip(places, answers, strict=True) if number in at]
            has_label = bool(targets) and (number in places[0] or not teacher_answers(row))
            null = self._null_position(window)
            feature = {**window, "offsets": None, "targets": targets if has_label else [(null, null, 1.0)]}
            if has_label:
                holding.append(feature)
            elif not any(token and token.overlaps(span) for token in window["offsets"] for span in answer_spans(row)):
                empty.append(feature)
        return holding + random.Random(row["id"]).sample(empty, min(len(empty), self.options["max_empty_windows"]))

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        batch = self.inputs(features)
        labels = torch.zeros(*batch["input_ids"].shape, 2)  # (windows, tokens, start and end)
        for row, feature in zip(labels, features, strict=True):
            for first, last, weight in feature["targets"]:
                row[first, 0] += weight
                row[last, 1] += weight
        return {**batch, "labels": labels / labels.sum(1, keepdim=True)}

    def batch_loss(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        logits = _logits(model, {name: tensor for name, tensor in batch.items() if name != "labels"})
        logits = logits.masked_fill(batch["attention_mask"][..., None] == 0, NO_SPAN)
        return -(batch["labels"] * logits.log_softmax(1)).sum(1).mean()

    def _set(self, option: str, value: Any) -> None:
        self.options[option] = self.given[option] = value

    def _windows(self, row: Example) -> list[Feature]:
        windows = self.windows(row["question"], [row["context"]])
        return [{**window, "offsets": token_spans(window["offsets"], row["context"])} for window in windows]

    def _null_position(self, window: Feature) -> int:
        ids, classifier = window["input_ids"], self.tokenizer.cls_token_id
        return ids.index(classifier) if classifier in ids else 0

    def _log_total(self, scores: SpanScores) -> Tensor:
        return scores.log_total(with_null=self.can_abstain)

    def _scored(self, rows: Sequence[Example]) -> Iterator[tuple[Example, SpanScores]]:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            groups = list(map(self._windows, block))
            windows = [window for group in groups for window in group]
            logits = iter(self.run(windows, lambda inputs: _logits(self.model, inputs)))
            for row, group in zip(block, groups, strict=True):
                scored = [
                    ScoredWindow(window["offsets"], next(logits)[: len(window["offsets"])], self._null_position(window))
                    for window in group
                ]
                yield row, SpanScores(scored, row["context"], self.options["max_answer_length"])


def best_threshold(margins: Sequence[float], gains: Sequence[float]) -> float:
    """The margin up to which answering gains most over abstaining; halfway to the next, to be safe on both sides."""
    if not margins:
        return 0.0
    steps, groups = np.unique(margins, return_inverse=True)
    totals = np.cumsum([0, *np.bincount(groups, gains)])
    bounds = np.array([steps[0] - 1, *(steps[:-1] + steps[1:]) / 2, steps[-1] + 1])
    return float(bounds[totals.argmax()])


def _logits(model: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
    """(windows, tokens, 2)"""
    output = model(**inputs)
    return torch.stack([output.start_logits, output.end_logits], dim=-1).float()
