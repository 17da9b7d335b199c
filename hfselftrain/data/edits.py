"""Examples that a user has changed since they were read."""

import re

import numpy as np

from .records import Record
from .schema import Example, digest


def is_sound(row: Example) -> bool:
    """Whether its offsets and `passage_id` are those of its context."""
    try:
        context, answers, ends = row["context"], row["answers"], row["candidates"]["end"]
        pairs = zip(answers["text"], answers["answer_start"], strict=True)
        is_placed = all(text and start >= 0 and context.startswith(text, start) for text, start in pairs)
        has_texts = all(isinstance(row[key], str) for key in ("id", "title", "document", "question"))
        # A row with hard negatives keeps the id of its own passage.
        is_same = row["passage_id"] == digest(context) or (row["pooled"] and ends[-1] == len(context))
        return (
            is_placed
            and has_texts
            and is_same
            and ends[-1] <= len(context)
            and (bool(row["question"]) or not answers["text"])
        )
    except (TypeError, ValueError, IndexError, AttributeError):
        return False


def follow_edit(record: Record, context: str) -> bool:
    """If one of our rows has another context than it was made with, move or drop its offsets."""
    fields, candidates, known = record.fields, record.fields.get("candidates"), record.name("passage_id")
    if not (isinstance(candidates, dict) and candidates.get("end") and re.fullmatch("[0-9a-f]{16}", known)):
        return False
    length, pooled = candidates["end"][-1], fields.get("pooled") is True
    if known == digest(context) or (pooled and length == len(context)):
        return False
    # Where text was put before or after it, the old context is still there, perhaps with white space at its end.
    lengths = range(length, min(len(context), length + 8) + 1)
    shifts = (
        start for size in lengths for start in (len(context) - size, 0) if digest(context[start:][:size]) == known
    )
    shift = next(shifts, None)
    if shift is None and pooled:
        raise record.error("its context was edited, and its candidates are not sentences that can be found again")
    answers = fields.get("answer")
    if shift and isinstance(answers, dict) and isinstance(answers.get("answer_start"), list):
        pairs = zip(answers["text"], answers["answer_start"], strict=False)
        if all(context.startswith(text, start + shift) for text, start in pairs):  # or else the user moved them too
            fields["answer"] = {**answers, "answer_start": [start + shift for start in answers["answer_start"]]}
    for name in ("candidates", "source", "teacher_answers"):
        if shift is None or (name == "candidates" and not pooled):
            fields[name] = None
        elif isinstance(old := fields.get(name), dict):
            fields[name] = old | {edge: (np.array(old[edge]) + shift).tolist() for edge in ("start", "end")}
    return True
