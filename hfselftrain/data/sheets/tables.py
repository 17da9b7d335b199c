"""What all tables share: a header, and rows as records. Also Parquet."""

import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any

import pyarrow.parquet

from ...errors import UsageError
from ..files import File, read_bytes
from ..records import Origin, Record

HEADER_WITHIN = 30  # rows
Fit = Callable[[Collection[str]], int]  # how many of these names a layout uses; 0 if none fits
Row = tuple[str, Sequence[Any]]  # its place, and its cells


def cell_names(cells: Iterable[Any]) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def table_records(path: File, header: list[str], rows: Iterable[Row], origin: Origin, fit: Fit) -> Iterator[Record]:
    if not (used := fit(header)):
        yield Record(dict.fromkeys(header), f"{path}, header")  # for the message about layouts
    for name, count in Counter(header).items():
        if name and count > 1 and fit([other for other in header if other != name]) != used:
            raise UsageError(f"{path}: the header has two columns named {name!r}")
    is_enough = cache(lambda count: fit(header[:count]) == used)  # a row may leave out unused columns at its end
    for place, cells in rows:
        filled = cell_names(cells)
        if filled == header:
            origin.notes["repeated headers, skipped"] += 1
        elif len(filled) > len(header) or (filled and not is_enough(len(cells))):
            hint = "; put quotation marks around a cell that holds the delimiter" * (len(filled) > len(header))
            origin.bad_rows.append(f"{place}: {len(cells)} cells, but the header has {len(header)}{hint}")
        elif filled:
            yield Record(dict(zip_longest(header, cells[: len(header)])), place)


def read_parquet(path: File) -> Iterator[Record]:
    try:
        batches = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path))).iter_batches(1000)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield Record(row, f"{path}, row {number}")
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from error
