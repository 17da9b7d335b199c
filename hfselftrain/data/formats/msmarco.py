"""MS MARCO QnA 1.1 and 2.1. Most answers are not verbatim, so the selected passages are the answers."""

from collections.abc import Iterable, Iterator

from ..records import Origin, Record
from ..schema import Example
from .ranking import ranking_example


def read(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for record in records:
        for query in _queries(record):
            judged = [(item.get("passage_text", str), _selected(item)) for item in query.children("passages")]
            yield from ranking_example(query.get("query", str), judged, origin, id=query.name("query_id"), pooled=True)


def _selected(passage: Record) -> bool:
    return passage.has("is_selected") and passage.flag("is_selected")  # the evaluation files have no labels


def _queries(record: Record) -> Iterator[Record]:
    """The official 2.1 file is one object of columns, each keyed by row number."""
    if not isinstance(record.fields.get("query"), dict):
        yield record
        return
    columns = {name: record.get(name, dict, {}) for name in ("query", "query_id", "passages")}
    for key in columns["query"]:
        yield Record({name: column.get(key) for name, column in columns.items()}, f"{record.place}, query {key}")
