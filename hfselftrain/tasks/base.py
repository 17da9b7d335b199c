"""What every task says. The methods here suit answers that lie within one given passage."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from datasets import Dataset

from ..data.grounding import ground
from ..data.records import Record
from ..data.schema import Example, answer_sentences, candidate_spans, with_answers
from ..data.splits import cut_long_passages, distinct_passages
from ..metrics.base import Evaluation
from ..text.sentences import Span, pieces, split_sentences

SOURCE_CHARACTERS = 500


@dataclass(frozen=True)
class Task(ABC):
    name: str
    metric: str  # a reader's dev score that picks the best round
    default_reader: str
    extracts: bool = False  # an answer is any phrase, or none; otherwise it is a whole candidate
    searches: bool = False  # the candidates come from an index of the whole corpus
    shortlist: int = 10  # how many of BM25's first passages a search reads
    reader_weight: float = 0.4  # of a reader's logit, beside a retriever's standardised score
    initial_size: int = 700  # of round 1; lower where a row holds several passages

    @abstractmethod
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        """The metrics of one answer a row, under a question filter."""

    @abstractmethod
    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        """A row of a predictions file, as `score` takes it."""

    def is_scored(self, row: Example, questions: str = "auto") -> bool:
        return True

    def baselines(self, rows: Sequence[Example]) -> dict[str, Evaluation]:
        """Arms that need no model, and that a run has to beat."""
        return {}

    def matched(self, examples: Dataset, documents: Dataset | None) -> Dataset:
        """With the labels that name documents matched to those, if the task takes such labels."""
        return examples

    def labelled(self, examples: Dataset, documents: Dataset | None = None) -> Dataset:
        """Labelled rows as models learn from them."""
        return ground(examples, documents)

    def asked(self, examples: Dataset, documents: Dataset | None = None) -> Dataset:
        """Labelled rows as a reader is asked them: one answer for each."""
        return ground(examples, documents)

    def passages(self, documents: Dataset) -> Dataset:
        """What a search ranks."""
        return cut_long_passages(distinct_passages(documents))

    def learns_from(self, row: Example) -> bool:
        """Whether the labelled row has a loss."""
        return True

    def can_choose_in(self, passage: Example) -> bool:
        """Whether a question about this passage could teach a reader anything."""
        return True

    def candidates(self, text: str) -> Sequence[Span]:
        """Of a text that comes without any."""
        return split_sentences(text)

    def sources(self, passage: Example) -> list[Span]:
        """The parts of a passage to ask about, in pieces where a model would not read to the end."""
        context = passage["context"]
        return [part for span in candidate_spans(passage) for part in pieces(context, span, SOURCE_CHARACTERS)]

    def answer_at(self, passage: Example, phrase: Span) -> Span:
        """The phrase as an answer of this task: the candidate that holds it."""
        return next(iter(answer_sentences(with_answers(passage, [phrase]))), phrase)


def candidate_scores(record: Record, count: int, of: str) -> list[float]:
    scores = record.get("candidate_scores", list)
    if len(scores) != count or not all(isinstance(score, int | float) and score == score for score in scores):
        raise record.error(f"'candidate_scores' must be {count} numbers, one for each {of}")
    return scores
