"""Rows whose `label` says whether their text answers their question."""

import re
from collections.abc import Iterable, Iterator

from ...errors import UsageError
from ..formats.ranking import ranking_example
from ..records import FLAGS, Origin, Record
from ..schema import Example, text_key
from . import rows
from .rows import question_of


def read_labelled(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    records = list(records)
    labels = {record.name("label").lower() for record in records} - {""}
    has_answers, place = records[0].has("answer"), records[0].place
    if not labels or (has_answers and not any(re.fullmatch(r"-?[\d.]+", label) or label in FLAGS for label in labels)):
        origin.notes["rows with a label that is not 0 or 1, such as a topic, which is not used"] += len(records) * bool(
            labels
        )
        return rows.read(records, origin)
    if len(labels - FLAGS.keys()) > 1 or not labels & FLAGS.keys():
        raise UsageError(
            f"{place}: the label column holds {sorted(labels)!s:.80}, and a label must be 0 or 1; "
            "if it is the answer, set data.columns.answer, or else rename it"
        )
    groups: dict[str, list[tuple[Record, bool]]] = {}
    for record in records:
        with origin.row():
            groups.setdefault(text_key(question_of(record)), []).append((record, record.flag("label")))
    if not records[0].has("answer", "context"):
        return _ranked(groups.values(), "answer" if has_answers else "context", origin)
    marked = [pair for group in groups.values() for pair in group]
    origin.notes["rows with label 0, left out"] += sum(not is_right for _, is_right in marked)
    return rows.read((record for record, is_right in marked if is_right), origin)


def _ranked(groups: Iterable[list[tuple[Record, bool]]], part: str, origin: Origin) -> Iterator[Example]:
    for group in groups:
        judged = [(record.name(part), is_right) for record, is_right in group]
        yield from ranking_example(question_of(group[0][0]), judged, origin, id="", pooled=True)
