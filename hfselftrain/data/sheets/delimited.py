"""CSV and TSV files."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...errors import UsageError
from ..files import File, read_text
from ..formats.ranking import WIKIQA_COLUMNS
from ..limits import MAX_FILE_BYTES
from ..records import Origin, Record
from .tables import HEADER_WITHIN, Fit, Row, cell_names, table_records


def read_delimited(path: File, origin: Origin, fit: Fit, delimiters: str, text: str | None = None) -> Iterator[Record]:
    """The header is the first line that, split at one of the delimiters, best fits a layout. Cells stay text."""
    lines = io.StringIO(read_text(path) if text is None else text).readlines()
    limit = csv.field_size_limit(MAX_FILE_BYTES - 1)  # it holds for the whole process
    try:
        options = [
            (cell_names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))), number, delimiter)
            for number, line in enumerate(lines[:HEADER_WITHIN])
            for delimiter in delimiters
            if line.strip()
        ]
        header, above, delimiter = max(options, key=lambda option: fit(option[0]), default=([], 0, ""))
        rows = _rows(path, lines, above, delimiter, header) if header else []
    finally:
        csv.field_size_limit(limit)
    origin.notes["lines above the header, skipped"] += sum(
        bool(line.strip(f" \n{delimiter}")) for line in lines[:above]
    )
    return table_records(path, header, rows, origin, fit) if header else iter(())


def _rows(path: File, lines: list[str], above: int, delimiter: str, header: list[str]) -> list[Row]:
    def split(quoting: Any) -> list[Row]:
        spaced, rows, first = f"{delimiter} " in lines[above], list[Row](), above + 2
        table = csv.reader(
            lines[above + 1 :], delimiter=delimiter, strict=True, skipinitialspace=spaced, quoting=quoting
        )
        try:
            for cells in table:
                rows.append((f"{path}, line {first}", cells))
                first = above + 2 + table.line_num
        except csv.Error as error:
            raise UsageError(f"{path}, line {first}: {error}; check this row's quotation marks") from error
        return rows

    # Many programs write tabs with no quoting, and then a quotation mark is text. That is so if each line is a whole
    # row, and quoting fails or joins lines.
    is_wikiqa = set(WIKIQA_COLUMNS) <= set(header)
    is_row_a_line = delimiter == "\t" and len({line.count("\t") for line in lines[above:] if line.strip()}) == 1
    if is_row_a_line and not is_wikiqa:
        with suppress(UsageError):
            if len(rows := split(csv.QUOTE_MINIMAL)) == len(lines) - above - 1:
                return rows
    return split(csv.QUOTE_NONE if is_wikiqa or is_row_a_line else csv.QUOTE_MINIMAL)
