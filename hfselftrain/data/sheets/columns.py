"""The names that people give to the columns of labelled questions and plain text."""

import re
from collections.abc import Collection, Iterable, Mapping

from ...errors import UsageError, check_keys

# In order of preference; each may also be plural, in any letter case.
USUAL_NAMES = {
    "question": ("question", "question_text", "query", "querie", "q", "user_input"),
    "answer": ("answer", "answer_text", "a", "ground_truth", "reference"),
    "context": ("context", "passage", "paragraph", "reference_context"),
    "text": ("text",),
    "answer_start": ("answer_start", "answer_offset"),
    "label": ("label", "is_correct", "correct", "is_relevant", "relevant", "relevance", "is_selected"),
    "id": ("id", "qid"),
    "title": ("title",),
    "document": ("document",),
}
# These name a document only where that is the label: beside an answer, `page` or `url` may mean anything.
DOCUMENT_NAMES = ("url", "link", "article", "page", "file", "path")
LIKE_ANSWER = re.compile(
    r"answer|response|reply|replies|reference|ground_truth|completion|solution|^(gold|target|output|expected)"
)


def check_columns(columns: Mapping[str, str]) -> None:
    check_keys(columns, USUAL_NAMES, "data.columns.")


def find_columns(names: Collection[str], given: Mapping[str, str], by_document: bool = False) -> dict[str, str]:
    """For each part of a row, the name that holds it. A `given` name counts where the row has it."""
    found = {part: name for part, wanted in given.items() for name in names if _plain(name) == _plain(wanted)}
    free = [name for name in names if name not in found.values()]
    for part, usual in USUAL_NAMES.items():
        matches = next(filter(None, ([name for name in free if _plain(name) in (one, f"{one}s")] for one in usual)), [])
        if part not in found and len(matches) > 1:
            raise UsageError(f"both {matches[0]!r} and {matches[1]!r} could be the {part}; set data.columns.{part}")
        if part not in found and matches:
            found[part] = matches[0]
    other = [name for name in free if _plain(name).startswith("ground_truth") and name != found.get("answer")]
    if other and "answer" not in given and "answer" in found:  # in Ragas, `answer` is a model's
        raise UsageError(f"both {found['answer']!r} and {other[0]!r} could be the answer; set data.columns.answer")
    if "question" not in found:  # plain text may have a `reference` or a `label` of another meaning
        found = {part: name for part, name in found.items() if part != "label" and _plain(name) != "reference"}
    if "question" in found and "context" not in found and "text" in found:
        found["context"] = found.pop("text")
    if "question" in found and (by_document or not {"answer", "context"} & found.keys()):
        links = [name for name in free if _plain(name).removesuffix("s") in DOCUMENT_NAMES]
        if "document" not in found and links[1:]:
            raise UsageError(f"both {links[0]!r} and {links[1]!r} could be the document; set data.columns.document")
        if document := found.get("document") or next(iter(links), None):
            return {part: found[part] for part in ("question", "id") if part in found} | {"document": document}
        if by_document:
            raise UsageError("data.label is document, but no column names one; set data.columns.document")
    return found


def question_column(names: Collection[str], given: Mapping[str, str]) -> str | None:
    wanted = [_plain(given["question"])] if "question" in given else USUAL_NAMES["question"]
    return next((name for one in wanted for name in names if _plain(name) in (one, f"{one}s")), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().removesuffix(":").lower())


def like_answers(names: Iterable[str]) -> list[str]:
    """Of unused columns, those that may hold labels."""
    return [name for name in names if LIKE_ANSWER.search(_plain(name)) and name != "teacher_answers"]
