"""Raw input records, which know where they came from so that errors can say so."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import UsageError

T = TypeVar("T")

KIND_NAMES = {str: "text", int: "a whole number", float: "a decimal number", list: "a list", dict: "an object"}


class UnknownLayout(UsageError):
    """A file of a format that we read, but with other content: in a folder, a site map or a settings file."""


@dataclass
class Origin:
    """The file or data set being read, and a count of what was skipped or repaired in it."""

    name: str
    notes: Counter[str] = field(default_factory=Counter)
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's names for them


class Record:
    """One JSON object or table row, with checked access to its fields."""

    def __init__(self, fields: Any, place: str) -> None:
        self.place = place
        if not isinstance(fields, dict):
            raise self.error(f"expected an object with named fields, found {fields!r:.60}")
        self.fields: dict[str, Any] = fields

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.place}: {cause}")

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
        return "" if value is None else str(value).strip()

    def flag(self, key: str) -> bool:
        value = self.name(key).lower()
        if value not in ("0", "1", "0.0", "1.0", "false", "true"):
            raise self.error(f"'{key}' must be 0 or 1, found {value!r}")
        return value in ("1", "1.0", "true")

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
