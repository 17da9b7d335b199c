"""Tables as people keep them: delimited text, workbooks and Parquet."""

import csv
import io
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import pyarrow
import pyarrow.parquet

from ...errors import UsageError, import_extra
from ..files import read_bytes, read_text
from ..formats.ranking import WIKIQA_COLUMNS
from ..limits import MAX_FILE_BYTES
from ..records import Origin, Record

HEADER_WITHIN = 30  # rows
Fit = Callable[[Collection[str]], int]  # how many of these names a layout uses; 0 if none fits
Row = tuple[str, Sequence[Any]]  # its place, and its cells


def read_delimited(path: str, origin: Origin, fit: Fit, delimiters: str) -> Iterator[Record]:
    """The header is the first line that, split at one of the delimiters, best fits a layout. Cells stay text."""
    limit = csv.field_size_limit(MAX_FILE_BYTES - 1)  # it holds for the whole process
    try:
        return iter(list(_delimited(path, origin, fit, delimiters)))
    finally:
        csv.field_size_limit(limit)


def _delimited(path: str, origin: Origin, fit: Fit, delimiters: str) -> Iterator[Record]:
    text = read_text(path)
    file = io.StringIO(text)
    lines = list(itertools.islice(file, HEADER_WITHIN))
    options = [
        (_names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))), number, delimiter)
        for number, line in enumerate(lines)
        for delimiter in delimiters
        if line.strip()
    ]
    if not options:
        return
    header, skipped, delimiter = max(options, key=lambda option: fit(option[0]))
    origin.notes["lines above the header, skipped"] += sum(
        bool(line.strip(f" \n{delimiter}")) for line in lines[:skipped]
    )
    table = csv.reader(
        itertools.chain(lines[skipped + 1 :], file),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=f"{delimiter} " in lines[skipped],
        # WikiQA's quotation marks are text: reading them as quoting merges rows.
        quoting=csv.QUOTE_NONE if set(WIKIQA_COLUMNS) <= set(header) else csv.QUOTE_MINIMAL,
    )
    first_line = skipped + 2

    def rows() -> Iterator[Row]:
        nonlocal first_line
        for cells in table:
            yield f"{path}, line {first_line}", cells
            first_line = skipped + 2 + table.line_num

    try:
        yield from _records(path, header, rows(), origin, fit)
    except csv.Error as error:
        raise UsageError(f"{path}, line {first_line}: {error}; check this row's quotation marks") from error


def read_workbook(path: str, origin: Origin, fit: Fit) -> Iterator[Record]:
    """Every sheet whose header is the first usable one's."""
    load = import_extra("openpyxl", "documents", f"reading {path}").load_workbook
    file = io.BytesIO(read_bytes(path))
    try:
        book = load(file, data_only=True)
    except Exception as error:  # zip, XML and key errors share no base class
        raise UsageError(f"{path} cannot be read; it is damaged or needs a password ({error!r:.100})") from error
    tables = []
    for sheet in book.worksheets:
        cells = [list(row) for row in sheet.iter_rows(values_only=True)]
        for merged in sheet.merged_cells.ranges:  # a passage is often merged down over its questions
            for row in cells[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = cells[merged.min_row - 1][merged.min_col - 1]
        rows = [
            (f"{path}, sheet {sheet.title!r}, row {number}", row)
            for number, row in enumerate(cells, 1)
            if any(_names(row))
        ]
        if rows:
            at = max(range(min(HEADER_WITHIN, len(rows))), key=lambda index: fit(_names(rows[index][1])))
            tables.append((_names(rows[at][1]), at, rows[at + 1 :], sheet))
    usable = [table for table in tables if fit(table[0]) and table[3].sheet_state == "visible"] or tables[:1]
    origin.notes["sheets that are hidden or have no known header, skipped"] += len(tables) - len(usable)
    for header, above, rows, _ in usable:
        origin.notes["lines above the header, skipped"] += above
        yield from _records(path, header, rows, origin, fit)


def read_parquet(path: str) -> Iterator[Record]:
    try:
        batches = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path))).iter_batches(1000)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield Record(row, f"{path}, row {number}")
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from error


def _names(cells: Iterable[Any]) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _records(path: str, header: list[str], rows: Iterable[Row], origin: Origin, fit: Fit) -> Iterator[Record]:
    if not fit(header):
        yield Record(dict.fromkeys(header), f"{path}, header")  # for the message about layouts
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UsageError(f"{path}: the header has two columns named {twice[0]!r}")
    for place, cells in rows:
        filled = _names(cells)
        if filled == header:
            origin.notes["repeated headers, skipped"] += 1
        elif filled and not len(filled) <= len(header) <= len(cells):
            hint = "; put quotation marks around a cell that holds the delimiter" * (len(filled) > len(header))
            raise UsageError(f"{place}: {len(cells)} cells, but the header has {len(header)}: {header}{hint}")
        elif filled:
            yield Record(dict(zip(header, cells, strict=False)), place)
