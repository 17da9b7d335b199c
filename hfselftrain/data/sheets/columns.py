"""The names that people give to the columns of labelled questions and plain text."""

import re
from collections.abc import Collection, Mapping

from ...errors import UsageError, check_keys

# In order of preference; each may also be plural, in any letter case.
USUAL_NAMES = {
    "question": ("question", "question_text", "query", "querie", "q"),
    "answer": ("answer", "answer_text", "a"),
    "context": ("context", "passage", "paragraph"),
    "text": ("text",),
    "answer_start": ("answer_start", "answer_offset"),
    "id": ("id",),
    "title": ("title",),
    "document": ("document",),
}


def check_columns(columns: Mapping[str, str]) -> None:
    check_keys(columns, USUAL_NAMES, "data.columns.")


def find_columns(names: Collection[str], given: Mapping[str, str]) -> dict[str, str]:
    """For each part of a row, the name that holds it. A `given` name counts where the row has it."""
    found = {part: name for part, wanted in given.items() for name in names if _plain(name) == _plain(wanted)}
    free = [name for name in names if name not in found.values()]
    for part, usual in USUAL_NAMES.items():
        matches = next(filter(None, ([name for name in free if _plain(name) in (one, f"{one}s")] for one in usual)), [])
        if part not in found and len(matches) > 1:
            raise UsageError(f"both {matches[0]!r} and {matches[1]!r} could be the {part}; set data.columns.{part}")
        if part not in found and matches:
            found[part] = matches[0]
    if "question" in found and "context" not in found and "text" in found:
        found["context"] = found.pop("text")
    return found


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().removesuffix(":").lower())
