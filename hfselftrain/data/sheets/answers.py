"""From the answers that a file gives to their places in the context."""

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...text.offsets import occurrences
from ...text.sentences import Span, split_sentences
from ..records import Origin, Record

NUMBER = re.compile(r"(?<![\w.,])(?:(?<![\w-])-)?\d(?:[\d,.]*\d)?(?P<percent> ?%)?")


def given_answers(record: Record, context: str = "") -> list[Record]:
    """Each answer with its `text` and perhaps `answer_start`, however the file lists them."""
    value, starts = record.fields.get("answer"), record.fields.get("answer_start")
    if isinstance(value, str) and value.strip() not in context:
        value = _unpacked(value)
    if record.fields.get("is_impossible") is True or _is_blank(value):
        return []
    if isinstance(value, dict):
        if isinstance(value.get("text"), list):
            return Record({"answers": value}, record.place).children("answers")
        value = [value]
    values, starts = (item if isinstance(item, list) else [item] for item in (value, _unpacked(starts)))
    starts = starts if len(starts) == len(values) else [None] * len(values)
    items = ({"text": item, "answer_start": start} for item, start in zip(values, starts, strict=True))
    return [Record(item["text"] if isinstance(item["text"], dict) else item, record.place) for item in items]


def answer_text(answer: Record) -> str:
    value = answer.fields.get("text")
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    if hasattr(value, "isoformat"):
        raise answer.error(f"the answer is stored as a date or time ({value}), not as typed; format its cell as text")
    if not (text := answer.get("text", str).strip()):
        raise answer.error("the answer is empty")
    return text


def place_answer(answer: Record, question: str, context: str, origin: Origin) -> Span:
    """Keep a good offset; move a bad one to the nearest occurrence, a whole word if there is one."""
    text, value, start = answer_text(answer), answer.fields["text"], _offset(answer)
    if isinstance(value, str) and start is not None:
        start += len(value) - len(value.lstrip())
        if context.startswith(text, start):
            return Span(start, start + len(text))
    found = list(_same_numbers(value, context)) if type(value) in (int, float) else []
    found = found or occurrences(text, context, Span(0, len(context)))
    found = found or [Span(*match.span()) for match in re.finditer(re.escape(text), context)]
    if not found:
        raise answer.error(f"the answer {text!r:.80} is not in its context")
    if start is None:
        if len(found) > 1:
            origin.notes["answers that occur more than once, placed in the sentence most like the question"] += 1
        return max(found, key=lambda span: _likeness(question, context, span))
    # Many editors count a Windows line end as one character.
    uncounted = [span for span in found if span.start - context.count("\r", 0, span.start) == start]
    nearest = min(uncounted or found, key=lambda span: abs(span.start - start))
    origin.notes["answers with a wrong offset, moved to the nearest occurrence"] += nearest.start != start
    return nearest


def _is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN is pandas' blank


def _unpacked(cell: Any) -> Any:
    """A list or dictionary that was written into one cell, as pandas and datasets do."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            value = ast.literal_eval(re.sub(r"array\((\[.*?\])(?:,\s*dtype=\w+)?\)", r"\1", cell.strip(), flags=re.S))
            return value if isinstance(value, list | dict) else cell
    return cell


def _offset(answer: Record) -> int | None:
    value = answer.fields.get("answer_start")
    if _is_blank(value):
        return None
    if not re.fullmatch(r"-?\d+(\.0+)?", str(value).strip()):
        raise answer.error(f"'answer_start' must be a whole number, found {value!r:.60}")
    return start if (start := int(str(value).partition(".")[0])) >= 0 else None


def _same_numbers(value: float, context: str) -> Iterator[Span]:
    """A spreadsheet stores 1,200, 007 and 5% as numbers, and only the context still has their spelling."""
    for match in NUMBER.finditer(context):
        digits = match[0].rstrip(" %")
        with suppress(ValueError):
            if math.isclose(number := float(digits.replace(",", "")), value):
                yield Span(match.start(), match.start() + len(digits))
            elif match["percent"] and math.isclose(number / 100, value):
                yield Span(*match.span())


def _likeness(question: str, context: str, answer: Span) -> int:
    around = " ".join(sentence.of(context) for sentence in split_sentences(context) if sentence.overlaps(answer))
    return len(set(re.findall(r"\w+", question.lower())) & set(re.findall(r"\w+", around.lower())))
