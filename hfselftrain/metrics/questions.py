"""Generated questions, scored per source against all the questions that people asked about it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean

from ..data.schema import Example, answer_sentences, answer_spans, normalise
from ..errors import UsageError
from ..text.sentences import Span
from ..text.words import split_words
from .base import Evaluation, sum_by_passage
from .generation import Bleu4, Meteor, RougeL, bleu_counts, bleu_of_counts

logger = logging.getLogger(__name__)


@dataclass
class AskedSource:
    """A piece of a passage, and its gold questions."""

    row: Example
    source: Span
    questions: list[str] = field(default_factory=list)
    is_answer: bool = False  # true if the piece is the answer itself


def asked_sentences(rows: Iterable[Example]) -> list[AskedSource]:
    """Each sentence that answers a question, once."""
    sources: dict[tuple[str, Span], AskedSource] = {}
    for row in rows:
        for span in answer_sentences(row):
            sources.setdefault((row["passage_id"], span), AskedSource(row, span)).questions.append(row["question"])
    return list(sources.values())


def asked_answers(rows: Iterable[Example]) -> list[AskedSource]:
    """For a generator that is told the answer: each question on its own, with its first answer."""
    return [AskedSource(row, span, [row["question"]], True) for row in rows for span in answer_spans(row)[:1]]


def distinct_share(sources: Sequence[AskedSource], questions: Sequence[str]) -> float | None:
    """Of the different answers in one passage, the percentage whose question no other of them got."""
    passages: dict[str, dict[str, str]] = defaultdict(dict)
    for source, question in zip(sources, questions, strict=True):
        answer = normalise(source.source.of(source.row["context"]))
        passages[source.row["passage_id"]].setdefault(answer, normalise(question))
    groups = [list(asked.values()) for asked in passages.values() if len(asked) > 1]
    own = [group.count(question) == 1 for group in groups for question in group]
    return 100 * fmean(own) if own else None


def score_questions(sources: Sequence[AskedSource], questions: Sequence[str], *, meteor: bool = True) -> Evaluation:
    """BLEU-4, METEOR and ROUGE-L of one question a source, lower-cased and tokenised."""
    if not sources:
        raise UsageError("no question can be scored: none has an answer")
    predictions = [" ".join(split_words(question)) for question in questions]
    references = [[" ".join(split_words(question)) for question in source.questions] for source in sources]
    metrics: dict[str, float] = Bleu4().compute(predictions=predictions, references=references)
    if meteor:
        try:
            metrics |= Meteor().compute(predictions=predictions, references=references)
        except UsageError as error:
            _warn_once(f"METEOR is left out: {error}.")
    metrics |= RougeL().compute(predictions=predictions, references=references)
    if sources[0].is_answer and (share := distinct_share(sources, questions)) is not None:
        metrics["distinct"] = share
    counts = list(map(bleu_counts, predictions, references))
    passage_counts = sum_by_passage([source.row["passage_id"] for source in sources], counts)
    return Evaluation({**metrics, "count": len(sources)}, [], passage_counts, bleu_of_counts)


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)
