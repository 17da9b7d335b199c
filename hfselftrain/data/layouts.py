"""Which layout a file's records have, told by their fields."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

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
from .sheets.columns import find_columns

Read = Callable[[Iterable[Record], Origin], Iterator[Example]]

PUBLIC_TABLES: dict[tuple[str, ...], Read] = {
    WIKIQA_COLUMNS: partial(read_wikiqa, columns=WIKIQA_COLUMNS),
    WIKIQA_HUB_COLUMNS: partial(read_wikiqa, columns=WIKIQA_HUB_COLUMNS),
    TRECQA_COLUMNS: read_trecqa_csv,
}


def header_fit(names: Collection[str], origin: Origin) -> int:
    """How many of a table's names a layout uses; 0 if none fits."""
    if public := [fields for fields in PUBLIC_TABLES if set(fields) <= set(names)]:
        return len(public[0])
    try:
        columns = find_columns(names, origin.columns)
    except UsageError:  # a header all the same: reading it gives the message, with its place
        return len(names)
    return len(columns) if _own_layout(columns) else 0


def read_records(records: Iterator[Record], origin: Origin) -> Iterator[Example]:
    first = next(records, None)
    if first is None:
        origin.notes["empty files, skipped"] += 1
        return
    records = itertools.chain([first], records)
    nested = {key for key, value in first.fields.items() if isinstance(value, dict | list)}
    if nested & {"data", "paragraphs"} and not first.has("context"):
        yield from squad.read(records, origin)
    elif "passages" in nested and first.has("query"):
        yield from read_msmarco(records, origin)
    elif public := [read for fields, read in PUBLIC_TABLES.items() if first.has(*fields)]:
        yield from public[0](records, origin)
    else:
        renamed = _renamed(records, origin)
        for read, group in itertools.groupby(renamed, key=lambda item: item[0]):
            yield from read((record for _, record in group), origin)


def _own_layout(columns: Mapping[str, str]) -> Read | None:
    if "context" in columns or {"question", "answer"} <= columns.keys():
        return rows.read
    return text.read_records if "text" in columns else None


def _renamed(records: Iterable[Record], origin: Origin) -> Iterator[tuple[Read, Record]]:
    known: dict[tuple[str, ...], dict[str, str]] = {}
    for record in records:
        names = tuple(record.fields)
        if names not in known:
            try:
                known[names] = find_columns(names, origin.columns)
            except UsageError as error:
                raise record.error(str(error)) from error
        columns = known[names]
        if (read := _own_layout(columns)) is None:
            raise (UsageError if len(known) > 1 else UnknownLayout)(
                f"{record.place}: the fields {list(names)!s:.200} fit no known layout; labelled rows need "
                "'question' and 'answer', and plain text 'text'; data.columns or --columns maps other names"
            )
        others = {name: value for name, value in record.fields.items() if name not in columns.values()}
        yield read, Record({**others, **{part: record.fields[name] for part, name in columns.items()}}, record.place)
