"""The sentence readers as rerankers: their candidates are passages from the whole corpus."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from datasets import Dataset

from ..data.corpus import PassageCorpus, answers_by_question, positive_texts
from ..data.schema import Example, iter_rows, normalise, to_dataset
from ..data.sentences import Span
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..roles.base import Corpus
from ..roles.options import check_options
from .sentence import SentenceReader

PASSAGE_OPTIONS = {"shortlist": 20, "negatives": 5}


class PassageReader(SentenceReader):
    task = "passage"
    metric = "mrr"
    shortlist, negatives = PASSAGE_OPTIONS["shortlist"], PASSAGE_OPTIONS["negatives"]
    passage_options: Mapping[str, int] = {}  # those that were given
    corpus: PassageCorpus | None = None
    known_answers: Mapping[str, set[str]] = {}

    def set_passage_options(self, options: Mapping[str, Any]) -> None:
        check_options(options, PASSAGE_OPTIONS, "reader.config.")
        self.passage_options = dict(options)
        self.shortlist, self.negatives = ({**PASSAGE_OPTIONS, **options}[key] for key in ("shortlist", "negatives"))

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        self.known_answers = answers_by_question(iter_rows(corpus.train))

    def use_documents(self, passages: Iterable[Example]) -> None:
        self.corpus = PassageCorpus(passages)

    def pose(self, rows: Sequence[Example]) -> list[Example]:
        if self.corpus is None:
            raise UsageError("a passage reader needs its corpus first; call use_documents")
        return [
            self.corpus.with_rivals(row, self.negatives, self.known_answers.get(normalise(row["question"]), ()))
            for row in rows
        ]

    def choices(self, text: str) -> list[Span]:
        """Its paragraphs."""
        return [Span(*match.span()) for match in re.finditer(r"\S(?:.*?\S)??(?=\s*\n\s*\n|\s*\Z)", text, re.DOTALL)]

    def can_choose_in(self, passage: Example) -> bool:
        return True

    def evaluation(self, dataset: Dataset, *, quick: bool = False, questions: str = "auto") -> Evaluation:
        dataset = self._asked(dataset)
        answers = list(iter_rows(self._answers(dataset)))
        evaluation = score_retrieval(list(iter_rows(dataset)), answers)
        evaluation.predictions = answers
        return evaluation

    def baselines(self, dataset: Dataset) -> dict[str, Evaluation]:
        """BM25 alone ranks the whole corpus, so nothing is missed for it."""
        rows, corpus = list(iter_rows(dataset)), self._corpus_for(dataset)
        rankings = [
            {"passage_keys": corpus.keys, "candidate_scores": corpus.index.scores(row["question"])} for row in rows
        ]
        return {"bm25": score_retrieval(rows, rankings)}

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        return {**settings, "config": {**settings.get("config", {}), **self.passage_options}}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "passage_options": dict(self.passage_options)}

    def _asked(self, dataset: Dataset) -> Dataset:
        rows = list(iter_rows(dataset))
        if text := [row for row in rows if not row["question"]]:  # documents that were given beside the questions
            self.use_documents([*(self.corpus.passages if self.corpus else ()), *text])
        # Without a context, a row's answers are passages of their own, as pooled ones are.
        return super()._asked(
            to_dataset(
                [{**row, "pooled": row["pooled"] or bool(row.get("unplaced")), "unplaced": None} for row in rows]
            )
        )

    def _as_searched(self, passage: Example) -> Example:
        return {**passage, "candidates": {"start": [0], "end": [len(passage["context"])]}}

    def _answers(self, dataset: Dataset) -> Dataset:
        """The best passage of the corpus; `passage_keys` names those that `candidate_scores` scores."""
        rows, corpus = list(iter_rows(dataset)), self._corpus_for(dataset)
        shortlists = [corpus.index.shortlist(row["question"], self.shortlist) for row in rows]
        answers = list(iter_rows(self._read_all(to_dataset(list(map(corpus.with_shortlist, rows, shortlists))))))
        for answer, places in zip(answers, shortlists, strict=True):
            best = corpus.passages[places[answer["candidate_scores"].index(max(answer["candidate_scores"]))]]
            keys = [corpus.keys[place] for place in places]
            answer.update(document=best["document"], start=0, end=len(best["context"]), passage_keys=keys)
        return Dataset.from_list(answers)

    def _corpus_for(self, dataset: Dataset) -> PassageCorpus:
        """The documents, and the data set's own passages where they are not among them."""
        own = [
            {**row, "context": text} for row in iter_rows(dataset) for text in positive_texts(row) or [row["context"]]
        ]
        if self.corpus is not None and all(row["context"] in self.corpus for row in own):
            return self.corpus
        return PassageCorpus([*(self.corpus.passages if self.corpus else ()), *own])


@cache
def over_passages(kind: type[SentenceReader]) -> type[PassageReader]:
    """That sentence reader as a reranker."""
    return type(kind.__name__.replace("Reader", "PassageReader"), (PassageReader, kind), {})
