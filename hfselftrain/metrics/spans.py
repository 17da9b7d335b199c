"""Exact match, F1 and answer-versus-no-answer, as SQuAD 2.0 defines them."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex
from datasets import Features, List, Value

from .base import MeanMetric

UNSPACED_LETTER = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)")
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


def unicode_f1(prediction: str, references: Sequence[str]) -> float:
    """F1 for any script: all punctuation goes, and where no space separates words, each letter is one."""

    def spaced(text: str) -> str:
        return UNSPACED_LETTER.sub(r" \1 ", regex.sub(r"\p{P}", "", unicodedata.normalize("NFKC", text)))

    return word_f1(spaced(prediction), list(map(spaced, references)))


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
