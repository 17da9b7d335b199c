"""Passages with their BM25 index."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from datasets import Dataset

from ..data.corpus import documents_of, each_once, passage_key
from ..data.schema import Example, iter_rows, make_example, names_of, to_dataset
from ..data.splits import column
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..tasks.base import Task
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
        distinct = each_once(passages)
        rows = [_whole(distinct[key]) for key in sorted(distinct)]  # hashes, so no file's order decides a tie
        return cls(to_dataset(rows), BM25([row["context"] for row in rows]))

    @classmethod
    def for_task(cls, documents: Dataset, task: Task) -> Self:
        passages = task.passages(documents)
        return cls.of_answers(iter_rows(passages)) if task.searches else cls.of_documents(passages)

    @cached_property
    def texts(self) -> list[str]:
        return column(self.passages, "context")

    @cached_property
    def keys(self) -> list[str]:
        return list(map(passage_key, self.texts))

    @cached_property
    def documents(self) -> list[list[str]]:
        """Those that each passage stands in."""
        names = [name for name in ("document", "also_in") if name in self.passages.column_names]
        return list(map(documents_of, iter_rows(self.passages.select_columns(names))))

    def ranking(self, places: Sequence[int], scores: Any) -> dict[str, Any]:
        """As `score_retrieval` takes it."""
        keys, documents = ([values[place] for place in places] for values in (self.keys, self.documents))
        return {"passage_keys": keys, "candidate_scores": scores, "passage_documents": documents}

    def save(self, folder: Path) -> None:
        self.passages.save_to_disk(folder / "passages")
        self.words.save(folder / "words")

    def including(self, passages: Sequence[Example]) -> "Index":
        """An index of answers with these among them: this one, if it has them all."""
        if {passage_key(row["context"]) for row in passages} <= set(self.keys):
            return self
        return Index.of_answers(chain(iter_rows(self.passages), passages))

    def baseline(self, rows: Sequence[Example]) -> Evaluation:
        """The scores of BM25 alone. It ranks the whole corpus, so it misses nothing."""
        scores = (self.words.scores(row["question"]) for row in rows)
        names = {"passage_keys": self.keys, "passage_documents": self.documents}
        return score_retrieval(rows, ({**names, "candidate_scores": own} for own in scores))


def _whole(passage: Example) -> Example:
    return make_example(passage["context"], **names_of(passage), candidates=[Span(0, len(passage["context"]))])
