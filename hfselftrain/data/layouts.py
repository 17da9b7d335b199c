"""Which layout a file's records have, told by their fields."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from ..errors import UsageError
from .documents import text
from .formats import squad
from .formats.ranking import (
    TRECQA_COLUMNS,
    WIKIQA_COLUMNS,
    WIKIQA_HUB_COLUMNS,
    read_msmarco,
    read_trecqa_csv,
    read_wikiqa,
)
from .records import Origin, Record, UnknownLayout
from .schema import Example
from .sheets import rows
from .sheets.cells import ERROR_VALUES, Unreadable
from .sheets.columns import find_columns, like_answers
from .sheets.pairs import read_labelled

Read = Callable[[Iterable[Record], Origin], Iterator[Example]]

PUBLIC_TABLES: dict[tuple[str, ...], Read] = {
    WIKIQA_COLUMNS: partial(read_wikiqa, columns=WIKIQA_COLUMNS),
    WIKIQA_HUB_COLUMNS: partial(read_wikiqa, columns=WIKIQA_HUB_COLUMNS),
    TRECQA_COLUMNS: read_trecqa_csv,
}
ROW_HOLDERS = ("data", "rows", "records", "examples", "items", "questions")


def header_fit(names: Collection[str], origin: Origin) -> int:
    """How many of a table's names a layout uses; 0 if none fits."""
    if public := [fields for fields in PUBLIC_TABLES if set(fields) <= set(names)]:
        return len(public[0])
    try:
        columns = find_columns(names, origin.columns, origin.by_document)
    except UsageError:  # a header all the same: reading it gives the message, with its place
        return len(names)
    return len(columns) if _own_layout(columns) else 0


def read_records(records: Iterator[Record], origin: Origin) -> Iterator[Example]:
    records = (row for record in records for row in _unwrapped(record))
    first = next(records, None)
    if first is None:
        origin.notes["empty files, skipped"] += 1
        return
    records = itertools.chain([first], records)
    nested = {key for key, value in first.fields.items() if isinstance(value, dict | list)}
    if "qas" in nested or ("paragraphs" in nested and not first.has("question")):
        yield from squad.read(records, origin)
    elif "passages" in nested and first.has("query"):
        yield from read_msmarco(records, origin)
    elif public := [read for fields, read in PUBLIC_TABLES.items() if first.has(*fields)]:
        yield from public[0](records, origin)
    else:
        renamed = _renamed(records, origin)
        for read, group in itertools.groupby(renamed, key=lambda item: item[0]):
            yield from read((record for _, record in group), origin)


def _unwrapped(record: Record) -> list[Record]:
    """The rows that a JSON object holds, as other tools write them; or else the object itself."""
    fields, values = record.fields, list(record.fields.values())
    if list(fields) == ["header"] and isinstance(fields["header"], dict):  # MRQA's first line
        return []
    if not any(isinstance(value, dict | list) for value in values) or record.has("context", "qas"):
        return [record]
    if isinstance(fields.get("data"), dict) and isinstance(fields.get("annotations"), list):
        return _from_label_studio(record)
    if isinstance(fields.get("columns"), list) and isinstance(fields.get("data"), list):  # pandas' orient="split"
        rows: Iterable[Any] = (dict(zip(fields["columns"], cells, strict=False)) for cells in fields["data"])
        return [Record(row, f"{record.place}, data[{number}]") for number, row in enumerate(rows)]
    if holders := [key for key in ROW_HOLDERS if isinstance(fields.get(key), list)]:
        return [record] if {"context", "question", "text"} & fields.keys() else record.children(holders[0])
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if all(map(str.isdecimal, fields)):  # pandas' orient="index"
            return [Record(row, f"{record.place}, row {key}") for key, row in fields.items()]
        table = {key: {name: cells[key] for name, cells in fields.items()} for key in values[0]}  # pandas' default
        return [Record(row, f"{record.place}, row {key}") for key, row in table.items()]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values) and "paragraphs" not in fields:
        return Record({"columns": fields}, record.place).children("columns")
    return [record]


def _from_label_studio(task: Record) -> list[Record]:
    done = [item for item in task.children("annotations") if not item.fields.get("was_cancelled")]
    marks = [result.get("value", dict) for item in done for result in item.children("result")]
    answer = [mark for mark in marks if isinstance(mark.get("text"), str)]
    row = {**task.fields["data"], "answer": answer}
    if not done or (marks and not answer):
        row["answer"] = Unreadable("not marked in its text")
    return [Record(row, task.place)]


def _own_layout(columns: Mapping[str, str]) -> Read | None:
    if "context" in columns or {"question", "answer"} <= columns.keys():
        return read_labelled if "label" in columns else rows.read
    if {"question", "document"} <= columns.keys():
        return rows.read_document_labels
    return text.read_records if "text" in columns else None


def _renamed(records: Iterable[Record], origin: Origin) -> Iterator[tuple[Read, Record]]:
    known: dict[tuple[str, ...], tuple[dict[str, str], list[str]]] = {}
    for record in records:
        if (names := tuple(record.fields)) not in known:
            known[names] = _columns_of(record, origin)
        columns, unused = known[names]
        if (read := _own_layout(columns)) is None:
            hint = f"; if {unused[0]!r} is the answer, set data.columns.answer" if unused else ""
            raise (UsageError if len(known) > 1 else UnknownLayout)(
                f"{record.place}: the fields {list(names)!s:.200} fit no known layout; labelled rows need "
                "'question' and 'answer' or 'document', and plain text 'text'; "
                f"data.columns or --columns maps other names{hint}"
            )
        for name in unused:
            used = columns.get("answer") or columns["document"]
            origin.notes[f"rows whose {name!r} is not used, as the label is in {used!r}"] += 1
        others = {name: value for name, value in record.fields.items() if name not in columns.values()}
        with origin.row():
            yield read, Record({**others, **{part: _cell(record, columns, part) for part in columns}}, record.place)


def _columns_of(record: Record, origin: Origin) -> tuple[dict[str, str], list[str]]:
    """The name of each part, and the unused columns that look like answers."""
    try:
        columns = find_columns(record.fields, origin.columns, origin.by_document)
    except UsageError as error:
        raise UsageError(f"{record.place}: {error}") from error
    unused = like_answers(name for name in record.fields if name not in columns.values())
    is_named = origin.by_document or "document" in origin.columns
    is_guess = "context" in columns or ("document" in columns and not is_named)
    if unused and "question" in columns and "answer" not in columns and is_guess:
        # Reading these as unanswerable, or their links as the labels, would lose the answers.
        raise UsageError(f"{record.place}: found {unused[0]!r} but no 'answer'; if it is that, set data.columns.answer")
    return columns, unused if "question" in columns else []


def _cell(record: Record, columns: Mapping[str, str], part: str) -> Any:
    value = record.fields[columns[part]]
    if isinstance(value, Unreadable):
        raise record.error(f"the {part} is {value.cause}")
    is_error = isinstance(value, str) and len(value) < 10 and value.strip() in ERROR_VALUES
    if is_error and not (part == "answer" and value.strip() in record.name(columns.get("context", ""))):
        raise record.error(f"the {part} is the error value {value.strip()}")
    return None if isinstance(value, float) and value != value else value  # NaN is pandas' blank
