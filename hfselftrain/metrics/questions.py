"""Generated questions, scored per source against all the questions that people asked about it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from ..data.schema import Example, answer_sentences
from ..data.sentences import Span
from ..data.words import split_words
from ..errors import UsageError
from .base import Evaluation, sum_by_passage
from .generation import Bleu4, Meteor, RougeL, bleu_counts, bleu_of_counts

logger = logging.getLogger(__name__)


@dataclass
class AskedSource:
    """A piece of a passage, and its gold questions."""

    row: Example
    source: Span
    questions: list[str] = field(default_factory=list)


def asked_sentences(rows: Iterable[Example]) -> list[AskedSource]:
    """Each sentence that answers a question, once."""
    sources: dict[tuple[str, Span], AskedSource] = {}
    for row in rows:
        for span in answer_sentences(row):
            sources.setdefault((row["passage_id"], span), AskedSource(row, span)).questions.append(row["question"])
    return list(sources.values())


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
    counts = list(map(bleu_counts, predictions, references))
    passage_counts = sum_by_passage([source.row["passage_id"] for source in sources], counts)
    return Evaluation({**metrics, "count": len(sources)}, [], passage_counts, bleu_of_counts)


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)
