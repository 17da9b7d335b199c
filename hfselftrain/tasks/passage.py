"""Ranking the passages of a whole corpus."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from datasets import Dataset

from ..data.corpus import whole_passage_rows
from ..data.document_labels import has_document_labels, with_passages
from ..data.records import Record
from ..data.schema import Example, iter_rows, to_dataset
from ..data.splits import column, select_where
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..metrics.retrieval import score_retrieval
from ..text.sentences import Span, pieces
from .base import Task, candidate_scores

PASSAGE_SOURCE_CHARACTERS = 1000


class PassageTask(Task):
    def score(self, rows: Sequence[Example], answers: Sequence[dict[str, Any]], questions: str = "auto") -> Evaluation:
        return replace(score_retrieval(rows, answers), predictions=list(answers))

    def prediction(self, row: Example, record: Record) -> dict[str, Any]:
        keys = record.get("passage_keys", list)
        scores = candidate_scores(record, len(keys), "of 'passage_keys'")
        names = record.get("passage_documents", list) if row.get("relevant_documents") else None
        return {"passage_keys": keys, "candidate_scores": scores, "passage_documents": names}

    def labelled(self, examples: Dataset, documents: Dataset | None = None) -> Dataset:
        return to_dataset(whole_passage_rows(iter_rows(self.matched(examples, documents))))

    def asked(self, examples: Dataset, documents: Dataset | None = None) -> Dataset:
        # Without a context, a row's answers are passages of their own, as pooled ones are.
        rows = iter_rows(self.matched(examples, documents))
        return to_dataset(
            {**row, "pooled": row["pooled"] or bool(row.get("unplaced")), "unplaced": None} for row in rows
        )

    def passages(self, documents: Dataset) -> Dataset:
        """An FAQ's answers stay whole and apart, as a run scores them."""
        flags = column(documents, "unplaced") if "unplaced" in documents.column_names else []
        if any(flags) and has_document_labels(documents):
            raise UsageError("a sheet that names documents holds no text to search; give the documents themselves")
        if not any(flags):
            return super().passages(documents)
        text = super().passages(select_where(documents, (not flag for flag in flags)))
        return to_dataset(chain(iter_rows(self.labelled(select_where(documents, map(bool, flags)))), iter_rows(text)))

    def candidates(self, text: str) -> Sequence[Span]:
        """Its paragraphs."""
        return [Span(*match.span()) for match in re.finditer(r"\S(?:.*?\S)??(?=\s*\n\s*\n|\s*\Z)", text, re.DOTALL)]

    def sources(self, passage: Example) -> list[Span]:
        return pieces(passage["context"], Span(0, len(passage["context"])), PASSAGE_SOURCE_CHARACTERS)

    def matched(self, examples: Dataset, documents: Dataset | None) -> Dataset:
        is_needed = documents is not None and has_document_labels(examples) and "unplaced" in examples.column_names
        return with_passages(examples, self.passages(documents) if is_needed else None)
