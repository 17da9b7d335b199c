"""Answering labelled questions with a corpus's passages: BM25's shortlist, reordered by a reader."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from datasets import Dataset

from ..data.corpus import positive_texts, with_candidates
from ..data.document_labels import has_document_labels
from ..data.schema import iter_rows, to_dataset
from ..data.splits import column
from ..tasks.base import Task
from .index import Index


def corpus_index(examples: Dataset, documents: Dataset | Index | None, task: Task) -> Index:
    """The documents, and the examples' own passages where they are not among them."""
    rows = sorted(iter_rows(examples), key=lambda row: bool(row["question"]))  # plain text first, as it has the titles
    own = [{**row, "context": text} for row in rows for text in positive_texts(row) or [row["context"]]]
    if isinstance(documents, Index):
        return documents.including(own)
    return Index.of_answers(chain(() if documents is None else iter_rows(task.passages(documents)), own))


def rerank(asked: Dataset, index: Index, shortlist: int, read: Callable[[Dataset], Dataset]) -> Dataset:
    """Each question's best passage; `passage_keys` names those that `candidate_scores` scores."""
    shortlists = [index.words.shortlist(question, shortlist) for question in column(asked, "question")]
    texts = ([index.texts[place] for place in places] for places in shortlists)
    answers = list(iter_rows(read(to_dataset(map(with_candidates, iter_rows(asked), texts)))))
    for answer, places in zip(answers, shortlists, strict=True):
        best = index.passages[places[np.argmax(answer["candidate_scores"])]]
        keys = [index.keys[place] for place in places]
        answer.update(document=best["document"], start=0, end=len(best["context"]), passage_keys=keys)
        if has_document_labels(asked):
            answer["passage_documents"] = [index.documents[place] for place in places]
    return Dataset.from_list(answers)
