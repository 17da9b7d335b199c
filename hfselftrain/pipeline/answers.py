"""What to show as the answer where a phrase would not be one: to a yes/no, how or why question, or from a table."""

import re

from ..data.schema import Example, candidate_spans
from ..text.bm25 import stems
from ..text.sentences import Span

_OPENING = r"(?:^|[,.:;!?]\s+)\W*"  # a question may follow a clause: "In the app, can I ...?"
_AUXILIARY = r"(?:is|are|am|was|were|do|does|did|can|could|will|would|should|shall|may|must|has|have)(?:n?['’]?t)?\b"
YES_NO = re.compile(_OPENING + _AUXILIARY, re.IGNORECASE)
ASKS_FOR_PHRASE = re.compile(rf"{_OPENING}(?:what|which|who|whom|whose|when|where|how)\b", re.IGNORECASE)
HOW = re.compile(rf"\bhow\s+(?:to\b|{_AUXILIARY})|\bwhat are the steps\b", re.IGNORECASE)
WHY = re.compile(r"\bwhy\b|\bhow come\b", re.IGNORECASE)
STEP = re.compile(r"^\d{1,3}[.)]\s", re.MULTILINE)
ROW = re.compile(r"^(?=.{5,400}$)[^\n:]{1,120}?(?:: | [-–] )\S.*", re.MULTILINE)  # of a table, or "name: value"
LEAST_ROWS = 3


def is_yes_no(question: str) -> bool:
    return bool(YES_NO.search(question)) and not (ASKS_FOR_PHRASE.search(question) or WHY.search(question))


def widened(question: str, passage: Example, phrase: Span) -> Span:
    """The phrase, or the sentence, steps or row to show in its place."""
    context = passage["context"]
    if not HOW.search(question) and (row := _likeliest_row(question, context, phrase)):
        return row
    touched = [span for span in candidate_spans(passage) if span.overlaps(phrase)] or [phrase]
    sentence = Span(touched[0].start, touched[-1].end)
    if (
        HOW.search(question)
        and (steps := list(STEP.finditer(context)))[1:]
        and not _ends_paragraph_before(passage, sentence, steps[0].start())
    ):
        before = context[: steps[0].start()].rstrip()
        first = before.rfind("\n") + 1 if before.endswith(":") else steps[0].start()
        return Span(min(sentence.start, first), max(sentence.end, _line_end(context, steps[-1].start())))
    if not (HOW.search(question) or WHY.search(question) or is_yes_no(question)):
        return phrase
    return _with_its_list(context, sentence)


def _likeliest_row(question: str, context: str, phrase: Span) -> Span | None:
    """Where the phrase is in a row. Readers learned on prose and mistake one cell for another, so words decide."""
    rows = [Span(*match.span()) for match in ROW.finditer(context)]
    if len(rows) < LEAST_ROWS or not any(map(phrase.overlaps, rows)):
        return None
    asked, words = set(stems(question)), {row: set(stems(row.of(context))) for row in rows}
    if not any(asked & own for own in words.values()):
        return None
    return max(rows, key=lambda row: (len(asked & words[row]), -len(words[row])))


def _ends_paragraph_before(passage: Example, sentence: Span, first_step: int) -> bool:
    """Whether more than a line that introduces the steps stands between the sentence and them."""
    return passage["context"].count("\n", sentence.end, first_step) > 2


def _with_its_list(context: str, sentence: Span) -> Span:
    """A sentence that ends in a colon says nothing without the rest."""
    return Span(sentence.start, len(context.rstrip())) if sentence.of(context).endswith(":") else sentence


def _line_end(context: str, start: int) -> int:
    return end if (end := context.find("\n", start)) >= 0 else len(context)
