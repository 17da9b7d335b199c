"""Excel workbooks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ...errors import import_extra
from ..files import File, parsing, read_package
from ..records import Origin, Record
from .cells import Unreadable, shown
from .tables import HEADER_WITHIN, Fit, Row, cell_names, table_records

ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)  # of a control character, or of such an escape


def read_workbook(path: File, origin: Origin, fit: Fit) -> Iterator[Record]:
    """Every visible sheet with a usable header."""
    load, file = import_extra("openpyxl", "documents", f"reading {path}").load_workbook, read_package(path)
    with parsing(path):
        book = load(file, data_only=True)
    formulas = cache(lambda: load(file))  # only a second reading tells a formula with no value from an empty cell
    tables = []
    for sheet in book.worksheets:
        if rows := _rows(path, sheet, formulas):
            at = max(range(min(HEADER_WITHIN, len(rows))), key=lambda index: fit(cell_names(rows[index][1])))
            tables.append((cell_names(rows[at][1]), at, rows[at + 1 :], sheet))
    usable = [table for table in tables if fit(table[0]) and table[3].sheet_state == "visible"] or tables[:1]
    origin.notes["sheets that are hidden or have no known header, skipped"] += len(tables) - len(usable)
    for header, above, rows, _ in usable:
        origin.notes["lines above the header, skipped"] += above
        # Cells cannot have slipped here, so one beside the table is a remark.
        beside = sum(cell is not None for _, cells in rows for cell in cells[len(header) :])
        origin.notes["cells in columns with no header, not used"] += beside
        even = ((place, [*cells, *[None] * len(header)][: len(header)]) for place, cells in rows)
        yield from table_records(path, header, even, origin, fit)


def _rows(path: File, sheet: Any, formulas: Callable[[], Any]) -> list[Row]:
    values: dict[int, dict[int, Any]] = defaultdict(dict)
    for (row, place), cell in sheet._cells.items():  # iter_rows would make every cell up to the last formatted one
        if isinstance(cell.value, str):
            values[row][place] = ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell.value).replace("\r\n", "\n")
        elif cell.value is not None:
            values[row][place] = shown(cell.value, cell.number_format)
        elif cell.data_type == "n" and formulas()[sheet.title].cell(row, place).data_type == "f":
            values[row][place] = Unreadable(
                "a formula with no stored value; open the file in a spreadsheet and save it"
            )
    for merged in sheet.merged_cells.ranges:  # a passage is often merged down over its questions
        for row in range(merged.min_row + 1, merged.max_row + 1):
            if row in values:
                values[row][merged.min_col] = values.get(merged.min_row, {}).get(merged.min_col)
    return [
        (f"{path}, sheet {sheet.title!r}, row {row}", [cells.get(place) for place in range(1, max(cells) + 1)])
        for row, cells in sorted(values.items())
        if any(cell_names(cells.values()))
    ]
