"""From the answers that a file gives to their places in the context."""

import ast
import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from ...text.offsets import find_all, folded, is_whole, occurrences
from ...text.sentences import Span, split_sentences
from ..records import Origin, Record
from .cells import exact

NUMBER = re.compile(r"(?P<digits>[-−]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?P<percent> ?%)?")
DAYS = ("{d} %B %Y", "%B {d}, %Y", "{d} %b %Y", "%b {d}, %Y", "%Y-%m-%d", "%d.%m.%Y", "{d}.{m}.%Y")
SLASHED_DAYS = ("{m}/{d}/%Y", "%m/%d/%Y", "{d}/{m}/%Y", "%d/%m/%Y")
NEAR_OFFSET = 10  # characters: an offset this near an occurrence marks it, even inside a word


def given_answers(record: Record, context: str = "") -> list[Record]:
    """Each answer with its `text` and perhaps `answer_start`, however the file lists them."""
    value, starts = record.fields.get("answer"), record.fields.get("answer_start")
    if isinstance(value, str) and value.strip() not in context:
        value = unpacked(value)
    if record.fields.get("is_impossible") is True or _is_blank(value):
        return []
    if isinstance(value, dict):
        if isinstance(value.get("text"), list):
            return Record({"answers": value}, record.place).children("answers")
        value = [value]
    values, starts = (item if isinstance(item, list) else [item] for item in (value, unpacked(starts)))
    starts = starts if len(starts) == len(values) else [None] * len(values)
    items = ({"text": item, "answer_start": start} for item, start in zip(values, starts, strict=True))
    return [Record(item["text"] if isinstance(item["text"], dict) else item, record.place) for item in items]


def answer_text(answer: Record) -> str:
    value = answer.fields.get("text")
    if isinstance(value, bool | int | float | datetime.date):
        return str(value).removesuffix(".0").removesuffix(" 00:00:00")
    if not (text := answer.get("text", str).strip()):
        raise answer.error("the answer is empty")
    return text


def place_answer(answer: Record, question: str, context: str, origin: Origin) -> Span:
    """Keep a good offset; move a bad one to the nearest whole occurrence."""
    text, value, start = answer_text(answer), answer.fields["text"], _offset(answer)
    marked: list[Span] = []
    if start is not None:
        start += len(value) - len(value.lstrip()) if isinstance(value, str) else 0
        if context.startswith(text, start) and is_whole(context, given := Span(start, start + len(text))):
            return given
        marked = [Span(at, at + len(text)) for at in _recounted(context, start) if context.startswith(text, at)]
    if marked:
        origin.notes["offsets in UTF-16 units, bytes or without carriage returns, recounted"] += (
            marked[0].start != start
        )
        return next((span for span in marked if is_whole(context, span)), marked[0])
    found = answer_places(text, getattr(value, "value", value), context)
    if start is not None or not folded(text):
        parts = (Span(at, at + len(text)) for at in find_all(text, context))
        found += [span for span in parts if start is None or (" " in text and abs(span.start - start) <= NEAR_OFFSET)]
    if not found:
        hint = ", but only inside a word or number" * (text in context)
        if isinstance(getattr(value, "value", None), datetime.date):
            hint = "; its cell holds a date, so format it as text and type it as the context has it"
        raise answer.error(f"the answer {text!r:.80} is not in its context{hint}")
    if start is None:
        origin.notes["answers that occur more than once, placed in the sentence most like the question"] += (
            len(found) > 1
        )
        return most_like(question, context, found)
    nearest = min(found, key=lambda span: abs(span.start - start))
    origin.notes["answers with a wrong offset, moved to the nearest occurrence"] += nearest.start != start
    return nearest


def answer_places(text: str, value: Any, context: str) -> list[Span]:
    """A spreadsheet stores 1,200, 007, 5% and dates as values, and only the context still has their spelling."""
    found = occurrences(text, context, whole := Span(0, len(context)))
    if found or isinstance(value, bool):
        return found
    if isinstance(value, int | float):
        return [span for span in _same_numbers(exact(value), context) if is_whole(context, span)]
    if not isinstance(value, datetime.date):
        return []
    forms = [*DAYS, *SLASHED_DAYS, *["%B %Y"] * (value.day == 1 and not re.search(r"\d\D+\d+\D+\d", text))]
    spellings = {value.strftime(form.format(d=value.day, m=value.month)) for form in forms}
    return sorted({span for spelling in spellings for span in occurrences(spelling, context, whole)})


def most_like(question: str, context: str, found: Sequence[Span], sentences: Sequence[Span] = ()) -> Span:
    """The occurrence whose sentence shares most words with the question."""
    if len(found) == 1:
        return found[0]
    sentences, asked = sentences or split_sentences(context), set(re.findall(r"\w+", question.lower()))

    @cache
    def shared(first: int, end: int) -> int:
        around = " ".join(sentence.of(context) for sentence in sentences[first:end])
        return len(asked.intersection(re.findall(r"\w+", around.lower())))

    starts, ends = [span.start for span in sentences], [span.end for span in sentences]
    return max(found, key=lambda span: shared(bisect_right(ends, span.start), bisect_left(starts, span.end)))


def _recounted(context: str, start: int) -> Iterator[int]:
    """The offset as it is, as UTF-16 units (which browsers count), as bytes, and with a Windows line end as one."""
    yield start
    for encoding, width in (("utf-16-le", 2), ("utf-8", 1)):
        yield len(context[:start].encode(encoding)[: width * start].decode(encoding, "ignore"))
    for match in re.finditer("\r\n", context):
        start += match.start() < start
    yield start


def _same_numbers(value: Decimal, context: str) -> Iterator[Span]:
    for match in NUMBER.finditer(context):
        number = Decimal(match["digits"].replace(",", "").replace("−", "-"))
        if number == value:
            yield Span(*match.span("digits"))
        elif match["percent"] and number == 100 * value:
            yield Span(*match.span())


def _is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN is pandas' blank


def unpacked(cell: Any) -> Any:
    """A list or dictionary that was written into one cell, as pandas and datasets do."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            value = ast.literal_eval(re.sub(r"array\((\[.*?\])(?:,\s*dtype=\w+)?\)", r"\1", cell.strip(), flags=re.S))
            return value if isinstance(value, list | dict) else cell
    return cell


def _offset(answer: Record) -> int | None:
    value = answer.fields.get("answer_start", answer.fields.get("start"))  # the second is Label Studio's
    if _is_blank(value):
        return None
    if not re.fullmatch(r"-?\d+(\.0+)?", str(value).strip()):
        raise answer.error(f"'answer_start' must be a whole number, found {value!r:.60}")
    return start if (start := int(str(value).partition(".")[0])) >= 0 else None
