"""What every reader offers."""

import zlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from datasets import Dataset, List, Value
from scipy.special import softmax

from ..data.grounding import ground
from ..data.library import Library, open_library
from ..data.loading import Source, load_examples
from ..data.schema import OFFSET, TEXT, Example, answer_spans, iter_rows, join_candidates, make_example, to_dataset
from ..data.sentences import Span, split_sentences
from ..data.splits import column, select_where
from ..data.words import split_words
from ..distributed import sharded_map
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..roles.base import Role

VECTOR_SIZE = 256
ANSWER_FEATURES = {
    "id": TEXT,
    "document": TEXT,
    "question": TEXT,
    "answer": TEXT,
    "start": OFFSET,
    "end": OFFSET,
    "score": Value("float64"),
    "candidate_scores": List(Value("float64")),
}


class Answer(NamedTuple):
    start: int
    end: int
    probability: float

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass
class Reading:
    """What a reader makes of one row."""

    answers: list[Answer]  # best first
    candidate_scores: list[float]  # logits, comparable between passages for one question
    abstains: bool = False  # `answers` still holds the best guesses, if there are any


class Reader(Role):
    """Answers questions about passages.

    >>> reader = load_reader("runs/handbook")
    >>> reader.answer("When does the yard open?", text)["answer"]
    >>> reader.rank("When does the yard open?", passages)
    """

    name = "reader"
    teaches_only = False  # true for a model that can label pairs, but not be the reader of a run
    can_abstain = False
    shortlist = 10  # how many of BM25's first passages `search` reads

    @abstractmethod
    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        """The `top_k` answers to each row's question; with `within`, only those in that part of its passage."""

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        """(questions, size): the oracle measures diversity by their angles. By default, hashed words."""
        vectors = np.zeros((len(questions), VECTOR_SIZE), dtype=np.float32)
        for vector, question in zip(vectors, questions, strict=True):
            vector[[zlib.crc32(word.encode()) % VECTOR_SIZE for word in split_words(question)]] = 1
        return vectors

    def passage_scores(self, question: str, passages: Sequence[str]) -> list[float]:
        context, spans = join_candidates(passages, "\n")
        return self.read([make_example(context, question, candidates=spans, pooled=True)])[0].candidate_scores

    @abstractmethod
    def score_answers(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str) -> Evaluation:
        """The task's metrics for the output of `answer_all`, under a question filter."""

    def learns_from(self, row: Example) -> bool:
        """Whether the labelled row has a loss."""
        return True

    def can_choose_in(self, passage: Example) -> bool:
        """Whether a question about this passage could teach the reader anything."""
        return True

    def use_documents(self, passages: Iterable[Example]) -> None:
        """For a reader that ranks passages: the corpus to take them from."""

    def pose(self, rows: Sequence[Example]) -> list[Example]:
        """Labelled rows as it learns from them. A reader that ranks passages adds wrong ones."""
        return list(rows)

    def choices(self, text: str) -> Sequence[Span]:
        """The candidates in a text that comes without any."""
        return split_sentences(text)

    def baselines(self, dataset: Dataset) -> dict[str, Evaluation]:
        """More arms that a run has to beat."""
        return {}

    def calibrate(self, dev: Dataset) -> None:
        """Set thresholds on dev. Called after each change of the weights."""

    def answer(self, question: str, text: str) -> dict[str, Any]:
        """The best `answer` in the text, with its `start`, `end` and `score` (a probability). Empty if it abstains."""
        _check_texts(question, [text])
        row = make_example(text, question, candidates=self.choices(text))
        found = _answer_row(row, self.read([row])[0])
        return {key: found[key] for key in ("answer", "start", "end", "score")}

    def rank(self, question: str, passages: Sequence[str]) -> list[dict[str, Any]]:
        """The passages, best first, each as its `corpus_id` (its index), `score` and `text`."""
        if isinstance(passages, str):
            raise UsageError("rank takes a list of passages; for one text, use answer")
        _check_texts(question, passages)
        if not passages:
            return []
        scores = self.passage_scores(question, passages)
        order = sorted(range(len(passages)), key=lambda index: -scores[index])
        return [{"corpus_id": index, "score": scores[index], "text": passages[index]} for index in order]

    def answer_all(self, examples: Source | Sequence[Source]) -> Dataset:
        """An answer to each question of the examples: the rows that `hfselftrain answer` writes."""
        return self._answers(self._asked(load_examples(examples)))

    def search(
        self,
        question: str,
        documents: Source | Sequence[Source] | Library,
        limit: int = 1,
        shortlist: int | None = None,
    ) -> list[dict[str, Any]]:
        """The best answers to one question, each with its `context`, from the passages that BM25 ranks first."""
        _check_texts(question, [])
        library = documents if isinstance(documents, Library) else open_library(documents)
        passages = library.shortlist(question, max(limit, shortlist or self.shortlist))
        asked = [{**self._as_searched(row), "question": question} for row in iter_rows(passages)]
        answers = list(iter_rows(self._read_all(to_dataset(asked))))
        # One softmax over every passage's candidates: alone, a one-sentence passage would always be certain.
        scores = [answer["candidate_scores"] for answer in answers]
        shares = np.split(softmax(np.concatenate(scores)), np.cumsum(list(map(len, scores)))[:-1])
        for answer, share, context in zip(answers, shares, column(passages, "context"), strict=True):
            answer.update(score=float(share.max()), context=context)
        return sorted((answer for answer in answers if answer["answer"]), key=lambda answer: -answer["score"])[:limit]

    def agrees(self, pairs: Sequence[Example]) -> list[bool]:
        """Whether its own best answer overlaps each pair's."""
        posed = self.pose(pairs)
        return [
            not reading.abstains and any(reading.answers[0].span.overlaps(label) for label in answer_spans(row))
            for row, reading in zip(posed, self.read(posed), strict=True)
        ]

    def evaluate(self, examples: Source, questions: str = "auto") -> dict[str, float]:
        """The task's metrics on labelled examples. `questions` is the filter: auto, answerable, mixed or all."""
        return self.evaluation(load_examples(examples, split="test"), questions=questions).metrics

    def evaluation(self, dataset: Dataset, *, quick: bool = False, questions: str = "auto") -> Evaluation:
        dataset = self._asked(dataset)
        return self.score_answers(list(iter_rows(dataset)), list(iter_rows(self._answers(dataset))), questions)

    def _as_searched(self, passage: Example) -> Example:
        return passage

    def _asked(self, dataset: Dataset) -> Dataset:
        dataset = select_where(ground(dataset, None), map(bool, column(dataset, "question")))
        if not len(dataset):
            raise UsageError(
                "the input is plain text with no questions; give labelled data, or `answer` with --question"
            )
        return dataset

    def _answers(self, dataset: Dataset) -> Dataset:
        return self._read_all(dataset)

    def _read_all(self, dataset: Dataset) -> Dataset:
        def answer_chunk(rows: list[Example]) -> list[dict[str, Any]]:
            return list(map(_answer_row, rows, self.read(rows)))

        return sharded_map(dataset, answer_chunk, ANSWER_FEATURES, description="Answering")


def _answer_row(row: Example, reading: Reading) -> dict[str, Any]:
    best = Answer(0, 0, 0.0) if reading.abstains else reading.answers[0]
    return {
        **{key: row[key] for key in ("id", "document", "question")},
        "answer": best.span.of(row["context"]),
        "start": best.start,
        "end": best.end,
        "score": best.probability,
        "candidate_scores": reading.candidate_scores,
    }


def _check_texts(question: str, texts: Sequence[str]) -> None:
    if not question.strip():
        raise UsageError("the question is empty")
    if any(not text.strip() for text in texts):
        raise UsageError("a text to answer from is empty")
