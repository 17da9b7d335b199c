"""What a run's search needs of the data as it was given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from datasets import Dataset

from ..data.corpus import faq_questions
from ..data.provenance import derived
from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import column, distinct_passages, without_held_out
from ..tasks.base import Task


@dataclass
class SearchData:
    documents: Dataset  # all text, and the FAQ rows whose questions may be indexed
    test_questions: list[str]
    unanswered: dict[str, list[Example]]  # of `dev` and `test`: questions that no document answers

    @classmethod
    def of(cls, parts: Mapping[str, Dataset | None], labelled: Sequence[Dataset], task: Task) -> Self:
        """`parts` are the data sets as they were read, and `labelled` the questions as the task learns from them."""
        text, known, test = parts["unlabeled"], [parts["train"], parts["dev"]], parts["test"]
        own = distinct_passages(to_dataset(_rows(labelled)))
        if task.searches:
            faqs = (row for row in _rows(known) if faq_questions([row]))
            rows = chain(_rows([text]), faqs, map(_as_whole_answer, iter_rows(own)))
        else:  # the documents may be cut otherwise than their labelled copy
            rows = chain(_rows([text, without_held_out(own, [text]) if text and own else own]))
        documents = derived(to_dataset(rows), own)  # so that it is not checked again, as a user's would be
        unanswered = {
            name: [row for row in _rows(sheets) if row.get("relevant_documents") == []]
            for name, sheets in (("dev", known), ("test", [test]))
        }
        return cls(documents, [] if test is None else column(test, "question"), unanswered)


def _rows(parts: Iterable[Dataset | None]) -> Iterable[Example]:
    return (row for part in parts if part is not None for row in iter_rows(part))


def _as_whole_answer(passage: Example) -> Example:
    """As an FAQ's row with no question, it stays whole, where a long passage is cut."""
    return {**passage, "answers": {"text": [passage["context"]], "answer_start": [0]}, "unplaced": "labels"}
