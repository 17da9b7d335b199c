"""Raw input records, which know where they came from so that errors can say so."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import UsageError

logger = logging.getLogger(__name__)

T = TypeVar("T")

LISTED_ROWS = 1000
FLAGS = {"0": False, "0.0": False, "false": False, "no": False, "1": True, "1.0": True, "true": True, "yes": True}
KIND_NAMES = {str: "text", int: "a whole number", float: "a decimal number", list: "a list", dict: "an object"}


class UnknownLayout(UsageError):
    """A file of a format that we read, but with other content: in a folder, a site map or a settings file."""


class BadRow(UsageError):
    """A fault of one row. The rest of its file can be read."""


@dataclass
class Origin:
    """The file or data set being read, and what has been skipped or repaired so far."""

    name: str
    notes: Counter[str] = field(default_factory=Counter)
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's names for them
    bad_rows: list[str] = field(default_factory=list)
    bad_files: list[str] = field(default_factory=list)
    by_document: bool = False  # a question's label is its document, whatever else its row has
    first_release: bool = False  # cut documents into passages as it did

    @contextmanager
    def row(self) -> Iterator[None]:
        """A bad row in this block is noted, so that one message can list them all."""
        try:
            yield
        except BadRow as error:
            self.bad_rows.append(str(error))


def report_bad_rows(faults: Sequence[str], skip: bool | None = None) -> None:
    """Refuse them or, with `skip`, log them. None is for input that has no such setting."""
    listed = "\n  ".join(
        [*faults[:LISTED_ROWS], *[f"and {len(faults) - LISTED_ROWS} more"] * (len(faults) > LISTED_ROWS)]
    )
    if faults and skip:
        logger.warning("Skipped %d bad rows:\n  %s", len(faults), listed)
    elif faults:
        advice = "" if skip is None else " (data.skip_bad_rows or --skip-bad-rows skips bad rows)"
        raise UsageError(f"{len(faults)} rows are bad{advice}:\n  {listed}" if faults[1:] else listed + advice)


class Record:
    """One JSON object or table row, with checked access to its fields."""

    def __init__(self, fields: Any, place: str) -> None:
        self.place = place
        if not isinstance(fields, dict):
            raise self.error(f"expected an object with named fields, found {fields!r:.60}")
        self.fields: dict[str, Any] = fields

    def error(self, cause: str) -> BadRow:
        return BadRow(f"{self.place}: {cause}")

    def has(self, *keys: str) -> bool:
        return all(key in self.fields for key in keys)

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """The field, which must be of this kind. Without a default it must be there."""
        value = self.fields.get(key)
        if value is None:
            if default is None:
                raise self.error(f"'{key}' is missing")
            return default
        if not isinstance(value, kind):
            raise self.error(f"'{key}' must be {KIND_NAMES[kind]}, found {value!r:.60}")
        if kind is str and not str(value).isascii():
            try:
                str(value).encode()
            except UnicodeEncodeError:
                raise self.error(f"'{key}' holds half of a surrogate pair, which is not valid Unicode") from None
        return value

    def name(self, key: str) -> str:
        """An id or title as text; files write these as numbers too. Empty when absent."""
        value = self.fields.get(key)
        return "" if value is None or value != value else str(value).strip()

    def flag(self, key: str) -> bool:
        if (value := self.name(key).lower()) not in FLAGS:
            raise self.error(f"'{key}' must be 0 or 1, found {value!r}")
        return FLAGS[value]

    def children(self, key: str) -> list["Record"]:
        """A list of objects, also when stored as `datasets` stores one: as an object of lists."""
        value = self.fields.get(key)
        if isinstance(value, dict):
            columns = Record(value, f"{self.place}, {key}")
            lists = [columns.get(name, list) for name in value]
            if len(set(map(len, lists))) > 1:
                raise self.error(f"the lists in '{key}' differ in length")
            items = [dict(zip(value, values, strict=True)) for values in zip(*lists, strict=True)]
        else:
            items = self.get(key, list)
        return [Record(item, f"{self.place}, {key}[{index}]") for index, item in enumerate(items)]
