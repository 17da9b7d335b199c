"""Passages with their BM25 index."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Self

from datasets import Dataset

from ..data.corpus import passage_key
from ..data.schema import Example, iter_rows, make_example, names_of, to_dataset
from ..data.splits import column
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..text.bm25 import BM25
from ..text.sentences import Span


class Index:
    def __init__(self, passages: Dataset, words: BM25) -> None:
        self.passages, self.words = passages, words

    @classmethod
    def of_documents(cls, passages: Dataset) -> Self:
        """For finding the passages to answer from. Their titles count."""
        texts = map(" ".join, zip(column(passages, "title"), column(passages, "context"), strict=True))
        return cls(passages, BM25(list(texts)))

    @classmethod
    def of_answers(cls, passages: Iterable[Example]) -> Self:
        """For passages that are the answers themselves: each once, by its text alone."""
        distinct: dict[str, Example] = {}
        for row in passages:
            distinct.setdefault(passage_key(row["context"]), row)
        rows = [_whole(distinct[key]) for key in sorted(distinct)]  # hashes, so no file's order decides a tie
        return cls(to_dataset(rows), BM25([row["context"] for row in rows]))

    @cached_property
    def texts(self) -> list[str]:
        return column(self.passages, "context")

    @cached_property
    def keys(self) -> list[str]:
        return list(map(passage_key, self.texts))

    def including(self, passages: Sequence[Example]) -> "Index":
        """An index of answers with these among them: this one, if it has them all."""
        if {passage_key(row["context"]) for row in passages} <= set(self.keys):
            return self
        return Index.of_answers(chain(iter_rows(self.passages), passages))

    def baseline(self, rows: Sequence[Example]) -> Evaluation:
        """The scores of BM25 alone. It ranks the whole corpus, so it misses nothing."""
        scores = (self.words.scores(row["question"]) for row in rows)
        return score_retrieval(rows, [{"passage_keys": self.keys, "candidate_scores": own} for own in scores])


def _whole(passage: Example) -> Example:
    return make_example(passage["context"], **names_of(passage), candidates=[Span(0, len(passage["context"]))])
