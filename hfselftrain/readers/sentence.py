"""Readers that answer by ranking a row's candidates."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from ..backends.batching import on_host
from ..data.schema import Example, answer_spans, candidate_labels, candidate_spans, with_answers
from ..roles.base import Labels
from ..text.sentences import Span
from .base import Answer, Reader, Reading


class SentenceReader(Reader):
    """A subclass gives `candidate_logits`; answers, losses and metrics follow. It serves `sentence` and `passage`.

    Example:
        >>> class Longest(SentenceReader):
        ...     def candidate_logits(self, rows):
        ...         spans = [row["candidates"] for row in rows]
        ...         return [torch.tensor(edges["end"]) - torch.tensor(edges["start"]) for edges in spans]
        >>> Longest().answer("Why?", "No. Because it rained.")["answer"]
        'Because it rained.'
    """

    @abstractmethod
    def candidate_logits(self, rows: Sequence[Example]) -> list[Tensor]:
        """For each row, (candidates,) scores; differentiable if there is a model."""

    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        with self.inference():
            all_logits = [logits.double() for logits in on_host(self.candidate_logits(rows))]
        readings = []
        for index, (row, logits) in enumerate(zip(rows, all_logits, strict=True)):
            scored = zip(candidate_spans(row), logits.softmax(0).tolist(), strict=True)
            answers = [Answer(*span, share) for span, share in scored if not within or span.overlaps(within[index])]
            readings.append(Reading(sorted(answers, key=lambda answer: -answer.probability)[:top_k], logits.tolist()))
        return readings

    def row_losses(self, rows: Sequence[Example]) -> Tensor:
        return torch.cat(self.label_losses(rows, [[answer_spans(row)] for row in rows]))

    def label_losses(self, rows: Sequence[Example], labels: Sequence[Labels]) -> list[Tensor]:
        """-log of the summed probability of the candidates that a label makes correct."""
        losses = []
        for row, group, logits in zip(rows, labels, on_host(self.candidate_logits(rows)), strict=True):
            correct = torch.tensor([candidate_labels(with_answers(row, label)) for label in group])
            losses.append(-torch.where(correct, logits.double().log_softmax(0), -torch.inf).logsumexp(-1))
        return losses


def correct_and_sampled(labels: Sequence[float], most_wrong: int) -> list[int]:
    """The places of all correct candidates and of a fresh sample of the wrong ones, in order."""
    wrong = [place for place, label in enumerate(labels) if not label]
    left_out = {wrong[index] for index in torch.randperm(len(wrong))[most_wrong:].tolist()}
    return [place for place in range(len(labels)) if place not in left_out]
