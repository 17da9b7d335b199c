"""What every reader offers."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from datasets import Dataset, List, Value
from scipy.special import softmax

from ..data.loading import load_examples, load_labels
from ..data.schema import OFFSET, TEXT, Example, answer_spans, iter_rows, join_candidates, make_example, to_dataset
from ..data.sources import Source
from ..data.splits import column, select_where
from ..distributed import sharded_map
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..options import Options, checked_arguments
from ..retrieval.cache import open_index
from ..retrieval.index import Index
from ..retrieval.negatives import add_negatives
from ..retrieval.reranking import corpus_index, rerank
from ..roles.base import Role
from ..tasks import TASKS
from ..text.sentences import Span

Documents: TypeAlias = Source | Index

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
    null_score: float = 0.0  # of giving no answer, where the reader has one

    @property
    def relevance(self) -> float:
        """How well the passage answers, as a logit that is comparable between passages and between questions."""
        return max(self.candidate_scores) - self.null_score


@dataclass
class RerankingConfig(Options):
    """The options that a sentence reader gains when its candidates come from an index."""

    shortlist: int | None = None  # None is the task's own
    negatives: int = 5


class Reader(Role):
    """Answers questions about passages. `load_reader` gives one; a subclass needs only `read`.

    Args:
        backend: What runs its model. A subclass may leave it out, and assign `model` itself.

    Example:
        >>> reader = load_reader("runs/handbook")
        >>> reader.task
        'sentence'
    """

    name = "reader"
    teaches_only = False  # true for a model that can label pairs, but not be the reader of a run
    can_abstain = False
    reranking = RerankingConfig()

    @cached_property
    def metric(self) -> str:  # type: ignore[override]
        return TASKS[self.task].metric

    @abstractmethod
    def read(self, rows: Sequence[Example], top_k: int = 1, within: Sequence[Span] | None = None) -> list[Reading]:
        """The `top_k` answers to each row's question; with `within`, only those in that part of its passage."""

    def score_answers(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str) -> Evaluation:
        """The task's metrics for the output of `answer_all`, under a question filter."""
        return TASKS[self.task].score(rows, answers, questions)

    def ignore_own_abstention(self) -> None:
        """Answer every question, unless a threshold was set or calibrated. A run asks this of its teacher."""

    def question_vectors(self, questions: Sequence[str]) -> np.ndarray:
        """(questions, size): the oracle measures diversity by their angles."""
        return self.backend.question_vectors(questions)

    def passage_scores(self, question: str, passages: Sequence[str]) -> list[float]:
        if TASKS[self.task].extracts:  # a passage is as good as its best answer
            return [max(one.candidate_scores) for one in self.read([make_example(text, question) for text in passages])]
        context, spans = join_candidates(passages, "\n")
        return self.read([make_example(context, question, candidates=spans, pooled=True)])[0].candidate_scores

    @checked_arguments
    def answer(self, question: str, text: str) -> dict[str, Any]:
        """Answer one question from one text.

        Args:
            question: The question.
            text: The text to answer from, of any length.

        Returns:
            The best `answer`, its `start` and `end` in the text, and its probability as `score`. The answer is empty
            if the reader abstains.

        Example:
            >>> load_reader("word-count").answer("When does the yard open?", "Hello. The yard opens at six.")["answer"]
            'The yard opens at six.'
        """
        check_texts(question, [text])
        row = make_example(text, question, candidates=TASKS[self.task].candidates(text))
        found = answer_row(row, self.read([row])[0])
        return {key: found[key] for key in ("answer", "start", "end", "score")}

    @checked_arguments
    def rank(self, question: str, passages: Sequence[str]) -> list[dict[str, Any]]:
        """Order passages by how well they answer a question.

        Args:
            question: The question.
            passages: The texts to order.

        Returns:
            The passages, best first, each as its `corpus_id` (its index), `score` and `text`.

        Example:
            >>> load_reader("word-count").rank("Do dogs ride?", ["It rained.", "Dogs ride free."])[0]
            {'corpus_id': 1, 'score': 2.0, 'text': 'Dogs ride free.'}
        """
        if isinstance(passages, str) or not isinstance(passages, Iterable):
            raise UsageError("rank takes a list of passages; for one text, use answer")
        check_texts(question, passages := list(passages))
        scores = self.passage_scores(question, passages) if passages else []
        order = sorted(range(len(passages)), key=lambda index: -scores[index])
        return [{"corpus_id": index, "score": scores[index], "text": passages[index]} for index in order]

    def answer_all(self, examples: Source, *, documents: Documents | None = None) -> Dataset:
        """Answer each question of a data set.

        Args:
            examples: The questions, as `load_examples` takes them.
            documents: The text in which to find answers that have no context or, for `passage`, more passages to rank.

        Returns:
            The rows that `hfselftrain answer` prints.

        Example:
            >>> answers = load_reader("runs/handbook").answer_all("questions.csv")
        """
        return self._answered(load_examples(examples), documents)[1]

    @checked_arguments
    def search(
        self, question: str, documents: Documents, limit: int = 1, shortlist: int | None = None
    ) -> list[dict[str, Any]]:
        """Answer one question from the passages that BM25 ranks first.

        Args:
            question: The question.
            documents: The text to search, as `load_examples` takes it. The index of local files is cached.
            limit: How many answers to give.
            shortlist: How many passages to read. By default 10 or, for `passage`, as many as its run was scored with.

        Returns:
            The best answers, each with its `context` and `document`: the rows that `answer --question` prints.

        Example:
            >>> load_reader("word-count").search("Who left?", "docs/")[0]["document"]
            'yard.md'
        """
        check_texts(question, [])
        index = documents if isinstance(documents, Index) else open_index(documents, TASKS[self.task])
        places = index.words.shortlist(question, max(limit, shortlist or self._shortlist))
        passages = list(iter_rows(index.passages.select(places, keep_in_memory=True)))
        answers = list(iter_rows(self._read_all(to_dataset({**row, "question": question} for row in passages))))
        rows = sorted(search_rows(answers, passages), key=lambda row: -row["score"])
        return [{**row, "rank": rank} for rank, row in enumerate([row for row in rows if row["answer"]][:limit], 1)]

    def agrees(self, pairs: Sequence[Example], documents: Index | None = None) -> list[bool]:
        """Whether its own best answer overlaps each pair's. For `passage`, among hard negatives from `documents`."""
        if TASKS[self.task].searches:
            pairs = add_negatives(pairs, documents or Index.of_answers(pairs), self.reranking.negatives)
        return [
            not reading.abstains and any(reading.answers[0].span.overlaps(label) for label in answer_spans(row))
            for row, reading in zip(pairs, self.read(pairs), strict=True)
        ]

    @checked_arguments
    def evaluate(
        self, examples: Source, questions: str = "auto", *, documents: Documents | None = None
    ) -> dict[str, float]:
        """Score the reader on labelled questions.

        Args:
            examples: The labelled questions, as `load_examples` takes them.
            questions: Which of them count: `auto`, `answerable`, `mixed` or `all`.
            documents: As for `answer_all`.

        Returns:
            The task's metrics by name, and the `count` of questions that were scored.

        Example:
            >>> sorted(load_reader("runs/handbook").evaluate("questions.csv"))
            ['count', 'map', 'mrr', 'p_at_1']
        """
        return self.evaluation(load_labels(examples), questions=questions, documents=documents).metrics

    def evaluation(
        self, dataset: Dataset, *, quick: bool = False, documents: Documents | None = None, questions: str = "auto"
    ) -> Evaluation:
        asked, answers = self._answered(dataset, documents)
        return self.score_answers(list(iter_rows(asked)), list(iter_rows(answers)), questions)

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if TASKS[self.task].searches:
            settings["config"] = {**settings.get("config", {}), **self.reranking.given}
        return settings

    def stored_settings(self) -> dict[str, Any]:
        reranking = {"passage_options": self.reranking.given} if TASKS[self.task].searches else {}
        return {**super().stored_settings(), **reranking}

    @property
    def _shortlist(self) -> int:
        return self.reranking.shortlist or TASKS[self.task].shortlist

    def _answered(self, examples: Dataset, documents: Documents | None) -> tuple[Dataset, Dataset]:
        """The rows that have a question, and their answers."""
        task = TASKS[self.task]
        if not (documents is None or isinstance(documents, Index)):
            documents = load_examples(documents)
        examples = task.asked(examples, documents.passages if isinstance(documents, Index) else documents)
        asked = select_where(examples, map(bool, column(examples, "question")))
        if not len(asked):
            raise UsageError(
                "the input is plain text with no questions; give labelled data, or `answer` with --question"
            )
        if not task.searches:
            return asked, self._read_all(asked)
        return asked, rerank(asked, corpus_index(examples, documents, task), self._shortlist, self._read_all)

    def _read_all(self, dataset: Dataset) -> Dataset:
        def answer_chunk(rows: list[Example]) -> list[dict[str, Any]]:
            return list(map(answer_row, rows, self.read(rows)))

        return sharded_map(dataset, answer_chunk, ANSWER_FEATURES, description="Answering")


def search_rows(answers: Sequence[dict[str, Any]], passages: Sequence[Example]) -> list[dict[str, Any]]:
    """One question's answer from each passage, with what a search tells of that passage."""
    # One softmax over every passage's candidates: alone, a one-sentence passage would always be certain.
    scores = [answer["candidate_scores"] for answer in answers]
    shares = np.split(softmax(np.concatenate(scores)), np.cumsum(list(map(len, scores)))[:-1])
    return [
        {**answer, "score": float(share.max()), **{key: passage[key] for key in ("context", "title", "passage_id")}}
        | ({"also_in": passage["also_in"]} if passage.get("also_in") else {})
        for answer, share, passage in zip(answers, shares, passages, strict=True)
    ]


def answer_row(row: Example, reading: Reading) -> dict[str, Any]:
    best = Answer(0, 0, 0.0) if reading.abstains else reading.answers[0]
    return {
        **{key: row[key] for key in ("id", "document", "question")},
        "answer": best.span.of(row["context"]),
        "start": best.start,
        "end": best.end,
        "score": best.probability,
        "candidate_scores": reading.candidate_scores,
    }


def check_texts(question: str, texts: Sequence[str]) -> None:
    if not question.strip():
        raise UsageError("the question is empty")
    for text in texts:
        if not (isinstance(text, str) and text.strip()):
            raise UsageError(f"a text to answer from is {'empty' if isinstance(text, str) else repr(text)}")
