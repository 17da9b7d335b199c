"""Questions that have no labels: one a line, or a sheet's column."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from ..errors import UsageError
from .files import File, file_suffix, is_url, read_json, read_text
from .records import Origin, Record, report_bad_rows
from .sheets.cells import Unreadable
from .sheets.columns import check_columns, question_column
from .sheets.delimited import read_delimited
from .sheets.rows import question_of
from .sheets.tables import read_parquet
from .sheets.workbook import read_workbook


def read_questions(
    source: str | os.PathLike[str], columns: Mapping[str, str] | None = None, skip_bad_rows: bool = False
) -> list[str]:
    """In the file's order, repeats included."""
    check_columns(columns or {})
    file = File.at(source if isinstance(source, str) and is_url(source) else Path(source).expanduser())
    origin, questions = Origin(str(file), columns=columns or {}), []
    for record in _records(file, origin):
        if (name := question_column(record.fields, origin.columns)) is None:
            found = list(record.fields)
            raise UsageError(f"{record.place}: none of {found!s:.200} is 'question'; --columns question=NAME names it")
        with origin.row():
            if isinstance(cell := record.fields[name], Unreadable):
                raise record.error(f"the question is {cell.cause}")
            questions.append(question_of(Record({"question": record.name(name)}, record.place)))
    report_bad_rows(origin.bad_rows, skip_bad_rows)
    if not questions:
        raise UsageError(f"{file} holds no questions")
    return questions


def _records(file: File, origin: Origin) -> Iterator[Record]:
    def fit(names: Collection[str]) -> int:
        return int(question_column(names, origin.columns) is not None)

    suffix = file_suffix(file.name)
    if suffix in (".csv", ".tsv"):
        return read_delimited(file, origin, fit, delimiters=",;\t|" if suffix == ".csv" else "\t")
    if suffix == ".xlsx":
        return read_workbook(file, origin, fit)
    if suffix in (".json", ".jsonl", ".ndjson", ".parquet"):
        return read_parquet(file) if suffix == ".parquet" else read_json(file)
    lines = enumerate(read_text(file).split("\n"), 1)
    name = origin.columns.get("question", "question")
    return (Record({name: line}, f"{file}, line {number}") for number, line in lines if line.strip())
