"""Choosing a search's weights, and fitting and measuring its confidence, on labelled questions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..data.corpus import answers_by_question, documents_by_question
from ..data.schema import Example, text_key
from ..metrics.base import Evaluation
from ..metrics.confidence import auroc, calibration_error, precision_by_coverage
from ..metrics.gain import standard_errors
from ..retrieval.fused import FusedIndex
from ..retrieval.fusion import Fusion
from ..retrieval.scoring import evaluate_fusions
from .confidence import Calibrator
from .search import Found, Pipeline

Choice = TypeVar("Choice")

CLEAR = 2.0  # standard errors by which a choice must beat the default
LEAST_PASSAGES = 10  # with fewer, a standard error is itself a guess
BM25_WEIGHTS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7)
READER_WEIGHTS = (0.0, 0.05, 0.15, 0.4, 1.0, 3.0)
UNANSWERED_SHARE = 0.2  # of the questions that a confidence is fitted and measured for


class Outcomes(NamedTuple):
    """The first hit of each question, as it is and with its own document hidden. Each is (hits, ...)."""

    evidence: np.ndarray
    is_right: np.ndarray
    has_answer: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        answered = self.has_answer.sum()
        other = answered * UNANSWERED_SHARE / (1 - UNANSWERED_SHARE) / max(1, len(self.has_answer) - answered)
        return np.where(self.has_answer, 1.0, other)

    def measure(self, calibrator: Calibrator) -> dict[str, Any]:
        confidence = calibrator(self.evidence)
        return {
            "auroc": auroc(confidence, self.has_answer),
            "calibration_error": calibration_error(confidence, self.is_right, self.weights),
            "curve": precision_by_coverage(confidence, self.is_right, self.weights),
        }


def clearly_best(evaluations: Mapping[Choice, Evaluation], default: Choice) -> Choice:
    """The best of those that clearly beat the default, or else the default."""
    usual = evaluations[default].passage_counts
    if len(usual) < LEAST_PASSAGES:
        return default
    better = [key for key, one in evaluations.items() if standard_errors(one.passage_counts, usual) > CLEAR]
    return max(better, key=lambda key: evaluations[key].metrics["mrr"], default=default)


def choose_fusion(index: FusedIndex, rows: Sequence[Example], keep_bm25: bool = False) -> Fusion:
    """Among all embedders together and each alone, at several weights of BM25."""
    default, count = index.fusion, len(index.embedders)
    choices = [default]
    for bm25 in default.weights[-1:] if keep_bm25 else BM25_WEIGHTS:
        alone = [(*(round(1 - bm25, 6) * (at == one) for at in range(count)), bm25) for one in range(count)]
        choices += [replace(default, weights=weights) for weights in (Fusion.even(count, bm25).weights, *alone)]
    return clearly_best(evaluate_fusions(index, rows, dict.fromkeys(choices)), default)


def choose_reader_weight(pipeline: Pipeline, rows: Sequence[Example], found: Sequence[Found], default: float) -> float:
    return clearly_best({weight: pipeline.score(rows, found, weight) for weight in (default, *READER_WEIGHTS)}, default)


def outcomes(pipeline: Pipeline, rows: Sequence[Example], found: Sequence[Found], fusion: Fusion) -> Outcomes:
    """`found` is what the search gave for the rows. One with no answer counts as it is."""
    index, weight = pipeline.index, pipeline.reader_weight(fusion)
    right, hidden = _relevant_places(index, rows)
    askable = [at for at, places in enumerate(hidden) if 0 < len(places) < len(index.passages)]
    without = pipeline.find_labelled([rows[at] for at in askable], fusion, [hidden[at] for at in askable])
    cases = [*zip(found, right, strict=True), *((one, set[int]()) for one in without)]
    firsts = [one.order(weight)[0] for one, _ in cases]
    return Outcomes(
        np.array([one.evidence[first] for (one, _), first in zip(cases, firsts, strict=True)]),
        np.array([one.places[first] in places for (one, places), first in zip(cases, firsts, strict=True)]),
        np.array([bool(places) for _, places in cases]),
    )


def _relevant_places(index: FusedIndex, rows: Sequence[Example]) -> tuple[list[set[int]], list[list[int]]]:
    """For each row, the passages that answer it, and those to hide so that none does."""
    by_key, by_document = {key: place for place, key in enumerate(index.keys)}, defaultdict[str, set[int]](set)
    for place, names in enumerate(index.documents):
        for name in names:
            by_document[name].add(place)
    keys, documents, right, hidden = answers_by_question(rows), documents_by_question(rows), [], []
    for question in (text_key(row["question"]) for row in rows):
        own = {by_key[key] for key in keys[question]}.union(
            *(by_document[name] for name in documents.get(question, ()))
        )
        around = own.union(*(by_document[index.documents[place][0]] for place in own))
        right.append(own)
        # An FAQ or a handbook may be one document, and most of the corpus.
        hidden.append(sorted(around if len(around) <= UNANSWERED_SHARE * len(index.keys) else own))
    return right, hidden
