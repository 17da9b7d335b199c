"""BLEU-4, METEOR and ROUGE-L as the COCO caption scorer defines them, which is what the papers use."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from statistics import fmean
from typing import Any

import numpy as np
from datasets import Features, List, Value
from rapidfuzz.distance import LCSseq
from sacrebleu import BLEU

from ..errors import UsageError
from .base import OfflineMetric

ROUGE_BETA = 1.2
_BLEU = BLEU(tokenize="none", smooth_method="none", force=True)
_IDLE_SCORERS: ContextVar[list[Any]] = ContextVar("idle METEOR scorers")


class GenerationMetric(OfflineMetric):
    """`predictions` holds one text a source and `references` a list of them; all are tokenised, with spaces."""

    inputs = Features(predictions=Value("string"), references=List(Value("string")))


def bleu_counts(prediction: str, references: Sequence[str]) -> list[float]:
    """Matched and total n-grams and the two lengths. They add up over a corpus."""
    score = _BLEU.corpus_score([prediction], [[reference] for reference in references])
    return [*score.counts, *score.totals, score.sys_len, score.ref_len]


def bleu_of_counts(counts: np.ndarray) -> float:
    whole = [int(count) for count in counts]
    return BLEU.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], smooth_method="none").score


class Bleu4(GenerationMetric):
    """Corpus BLEU-4 without smoothing, from 0 to 100."""

    key = "bleu4"

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, float]:
        return {self.key: bleu_of_counts(np.sum(list(map(bleu_counts, predictions, references)), axis=0))}


def _rouge_l(prediction: str, references: Sequence[str]) -> float:
    words, targets = prediction.split(), [reference.split() for reference in references]
    common = [LCSseq.similarity(words, target) for target in targets]
    if not any(common):
        return 0.0
    # The best precision and the best recall may come from different references.
    precision = max(common) / len(words)
    recall = max(length / len(target) for length, target in zip(common, targets, strict=True) if length)
    return (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision)


class RougeL(GenerationMetric):
    """Mean longest-common-subsequence F-measure, from 0 to 100."""

    key = "rouge_l"

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, float]:
        return {self.key: 100 * fmean(map(_rouge_l, predictions, references))}


class Meteor(GenerationMetric):
    """METEOR 1.5, from 0 to 100. Needs Java and the `meteor` extra."""

    key = "meteor"

    @staticmethod
    def missing() -> str | None:
        """What to install to get METEOR, or None when it is there."""
        steps = []
        if find_spec("pycocoevalcap") is None:
            steps.append('run `pip install ".[meteor]"` in the hfselftrain checkout')
        if shutil.which("java") is None:
            steps.append("install Java (on Debian: `apt install default-jre-headless`)")
        return " and ".join(steps) or None

    def _compute(self, predictions: list[str], references: list[list[str]]) -> dict[str, float]:
        if steps := self.missing():
            raise UsageError(f"to get METEOR, {steps}")
        from pycocoevalcap.meteor.meteor import Meteor as JavaMeteor

        def one_field(text: str) -> str:  # the scorer reads lines whose fields are separated by |||
            return " ".join(text.replace("|||", " ").split())

        idle = _IDLE_SCORERS.get([])
        scorer = idle.pop() if idle else JavaMeteor()
        try:
            score, _ = scorer.compute_score(
                {index: [one_field(text) for text in texts] for index, texts in enumerate(references)},
                {index: [one_field(text)] for index, text in enumerate(predictions)},
            )
        except (OSError, ValueError) as error:
            scorer.lock.release()  # or its destructor waits for ever
            raise UsageError("to get METEOR, install a working Java: the one on PATH could not run it") from error
        idle.append(scorer)
        return {self.key: 100 * score}


@contextmanager
def sharing_meteor() -> Iterator[None]:
    """Java takes seconds to load METEOR's tables. In this block it does so once; its memory is freed at the end."""
    token = _IDLE_SCORERS.set(_IDLE_SCORERS.get([]))
    try:
        yield
    finally:
        _IDLE_SCORERS.reset(token)
