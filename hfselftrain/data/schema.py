"""The one example format: a superset of the Hub's SQuAD layout."""

import hashlib
import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow
import regex
from datasets import Dataset, Features, List, Value

from ..text.sentences import Span, split_sentences

Example = dict[str, Any]

TEXT = Value("string")
OFFSET = Value("int32")
SPAN = {"start": OFFSET, "end": OFFSET}
FEATURES = Features(
    id=TEXT,
    passage_id=TEXT,
    title=TEXT,
    document=TEXT,
    context=TEXT,
    candidates={"start": List(OFFSET), "end": List(OFFSET)},
    pooled=Value("bool"),
    question=TEXT,
    answers={"text": List(TEXT), "answer_start": List(OFFSET)},
)
MEANINGFUL_RUN = regex.compile(r"[\w\p{Sm}\p{Sc}\p{So}#%]+|(?<=\d)[.,:/-](?=\d)|(?<!\w)-(?=\d)")
SYNTHETIC_COLUMNS = ("round", "source", "scores")
TEACHER_ANSWERS = {"start": List(OFFSET), "end": List(OFFSET), "probability": List(Value("float64"))}


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def normalise(text: str) -> str:
    """The letters and digits alone, for finding copies of a text."""
    return "".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def text_key(text: str) -> str:
    """Like `normalise`, but C++ is not C#, nor 1.5 15: symbols, vowel signs and a number's punctuation count."""
    return "".join(MEANINGFUL_RUN.findall(unicodedata.normalize("NFKC", text).casefold()))


def make_example(
    context: str,
    question: str = "",
    answers: Sequence[Span] = (),
    *,
    id: str = "",
    title: str = "",
    document: str = "",
    candidates: Sequence[Span] | None = None,
    pooled: bool = False,
    also_in: Sequence[str] | None = None,
) -> Example:
    """One row. Candidates default to the sentences; `pooled` marks ones gathered from unrelated texts."""
    passage_id = digest(context)
    if candidates is None:
        candidates = split_sentences(context)
    row = {
        "id": id or (digest(passage_id, question) if question else passage_id),
        "passage_id": passage_id,
        "title": title,
        "document": document,
        "context": context,
        "candidates": {"start": [span.start for span in candidates], "end": [span.end for span in candidates]},
        "pooled": pooled,
        "question": question,
    }
    return with_answers(row | ({"also_in": list(also_in)} if also_in else {}), answers)


def names_of(row: Example) -> dict[str, Any]:
    """What says where its passage is from, as `make_example` takes it."""
    return {key: row.get(key) for key in ("title", "document", "also_in")}


def join_candidates(texts: Iterable[str], separator: str) -> tuple[str, list[Span]]:
    """The texts joined, and where each lies. Offsets are counted, not searched: texts may repeat."""
    texts = list(texts)
    spans, start = [], 0
    for text in texts:
        spans.append(Span(start, start + len(text)))
        start += len(text) + len(separator)
    return separator.join(texts), spans


def with_answers(row: Example, answers: Sequence[Span]) -> Example:
    texts = [span.of(row["context"]) for span in answers]
    row = {column: value for column, value in row.items() if column != "teacher_answers"}
    return {**row, "answers": {"text": texts, "answer_start": [span.start for span in answers]}}


def teacher_answers(row: Example) -> list[tuple[Span, float]]:
    """The soft label of a row that a teacher answered, best first. Empty for other rows."""
    soft = row.get("teacher_answers")
    return list(zip(map(Span, soft["start"], soft["end"]), soft["probability"], strict=True)) if soft else []


def candidate_spans(row: Example) -> list[Span]:
    return [Span(*offsets) for offsets in zip(row["candidates"]["start"], row["candidates"]["end"], strict=True)]


def answer_spans(row: Example) -> list[Span]:
    answers = row["answers"]
    return [
        Span(start, start + len(text)) for start, text in zip(answers["answer_start"], answers["text"], strict=True)
    ]


def candidate_labels(row: Example) -> list[bool]:
    """Whether each candidate is correct: an answer overlaps it."""
    answers = answer_spans(row)
    return [any(answer.overlaps(candidate) for answer in answers) for candidate in candidate_spans(row)]


def answer_sentences(row: Example) -> list[Span]:
    """The candidates in which the row's answers begin, each once."""
    candidates = candidate_spans(row)
    firsts = (next(filter(answer.overlaps, candidates), None) for answer in answer_spans(row))
    return list(dict.fromkeys(span for span in firsts if span is not None))


def pair_key(row: Example) -> tuple[str, str]:
    """Rows with the same key ask the same thing about the same passage."""
    return row["passage_id"], text_key(row["question"])


def to_dataset(rows: Iterable[Example]) -> Dataset:
    """In blocks, so that a stream of rows is never held as Python objects, which take five times the room."""
    stream = iter(rows)
    tables = [_table(block) for block in iter(lambda: list(islice(stream, 1000)), [])] or [_table([])]
    # Given no fingerprint, Dataset would hash a copy of all the data.
    return Dataset(pyarrow.concat_tables(tables, promote_options="permissive"), fingerprint=uuid.uuid4().hex)


def _table(rows: Sequence[Example]) -> pyarrow.Table:
    features = FEATURES.copy()
    if any("source" in row for row in rows):
        names = dict.fromkeys(name for row in rows for name in row.get("scores") or ())
        features.update(round=OFFSET, source=SPAN, scores=dict.fromkeys(names, Value("float64")))
    if any(row.get("teacher_answers") for row in rows):
        features.update(teacher_answers=TEACHER_ANSWERS)
    if any(row.get("unplaced") for row in rows):
        features.update(unplaced=TEXT)
    if any(row.get("also_in") for row in rows):
        features.update(also_in=List(TEXT))
    if any(row.get("relevant_documents") is not None for row in rows):
        features.update(relevant_documents=List(TEXT))
    return pyarrow.Table.from_pylist(rows, features.arrow_schema.remove_metadata())


def batch_rows(batch: dict[str, list[Any]]) -> list[Example]:
    """The rows of a column-wise batch, as `Dataset.map` passes it."""
    return [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]


def iter_rows(dataset: Dataset) -> Iterator[Example]:
    """Like iterating the data set, but several times faster."""
    for batch in dataset.iter(batch_size=1000):
        yield from batch_rows(batch)
