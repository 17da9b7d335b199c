"""Exact match, F1 and answer-versus-no-answer, as SQuAD 2.0 defines them."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from datasets import Features, List, Value

from ..data.schema import Example
from ..errors import UsageError
from .base import Evaluation, MeanMetric, mean_of_counts, sum_by_passage

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_words(text: str) -> list[str]:
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(NO_PUNCTUATION)).split()


def _gold_words(references: Sequence[str]) -> list[list[str]]:
    return [words for words in map(answer_words, references) if words] or [[]]


def exact_match(prediction: str, references: Sequence[str]) -> float:
    return float(answer_words(prediction) in _gold_words(references))


def word_f1(prediction: str, references: Sequence[str]) -> float:
    words = Counter(answer_words(prediction))
    golds = map(Counter, _gold_words(references))
    return max(2 * (words & gold).total() / (words + gold).total() if words or gold else 1.0 for gold in golds)


def answered_rightly(prediction: str, references: Sequence[str]) -> float:
    return float(bool(prediction) == bool(references))


class SpanMetric(MeanMetric):
    """`predictions` holds one text a question, empty to abstain; `references` its answers, none if unanswerable."""

    inputs = Features(predictions=Value("string"), references=List(Value("string")))
    scale = 100


class ExactMatch(SpanMetric):
    """The share of answers that equal a gold one but for case, punctuation and articles, from 0 to 100."""

    key = "exact_match"
    of_question = staticmethod(exact_match)


class F1(SpanMetric):
    """Mean word overlap with the nearest gold answer, from 0 to 100."""

    key = "f1"
    of_question = staticmethod(word_f1)


class AnswerVsNoAnswer(SpanMetric):
    """The share of questions that were rightly answered or rightly declined, whatever the answer, from 0 to 100."""

    key = "avna"
    of_question = staticmethod(answered_rightly)


def score_spans(rows: Sequence[Example], predictions: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
    """The metrics of one prediction a row. All questions count, unless the filter is `answerable`."""
    if questions == "mixed":
        raise UsageError("the question filter 'mixed' is for rankings; spans take auto, answerable or all")
    pairs = zip(rows, predictions, strict=True)
    counted = [(row, found["answer"]) for row, found in pairs if questions != "answerable" or row["answers"]["text"]]
    if not counted:
        raise UsageError("no question can be scored: none has an answer")
    texts, references = [text for _, text in counted], [row["answers"]["text"] for row, _ in counted]
    metrics: dict[str, float] = {}
    for metric in (ExactMatch(), F1(), AnswerVsNoAnswer()):
        metrics |= metric.compute(predictions=texts, references=references)
    counts = [[100 * score, 1] for score in map(word_f1, texts, references)]
    answerable = [score for (score, _), gold in zip(counts, references, strict=True) if gold]
    if 0 < len(answerable) < len(counted):  # abstaining alone can score well on the whole
        metrics["answerable_f1"] = fmean(answerable)
    passage_counts = sum_by_passage([row["passage_id"] for row, _ in counted], counts)
    return Evaluation({**metrics, "count": len(counted)}, list(predictions), passage_counts, mean_of_counts)
