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
STEP = re.compile(r"^\d{1,3}[.)] .*", re.MULTILINE)
ROW = re.compile(r"^(?=.{5,400}$)[^\n:]{1,120}?(?:: | [-–] )\S.*", re.MULTILINE)  # of a table, or "name: value"
LEAST_ROWS = 3


def is_yes_no(question: str) -> bool:
    return bool(YES_NO.search(question)) and not (ASKS_FOR_PHRASE.search(question) or WHY.search(question))


def widened(question: str, passage: Example, phrase: Span) -> Span:
    """The phrase, or the sentence, steps or row to show in its place."""
    context, asks_how = passage["context"], HOW.search(question)
    touched = [span for span in candidate_spans(passage) if span.overlaps(phrase)] or [phrase]
    sentence = Span(touched[0].start, touched[-1].end)
    if found := _steps(context, sentence) if asks_how else _likeliest_row(question, context, phrase):
        return found
    if not (asks_how or WHY.search(question) or is_yes_no(question)):
        return phrase
    # A sentence that ends in a colon says nothing without the rest.
    return Span(sentence.start, len(context.rstrip())) if sentence.of(context).endswith(":") else sentence


def _steps(context: str, sentence: Span) -> Span | None:
    """The numbered steps with their introduction, unless the sentence stands well before them."""
    steps = list(STEP.finditer(context))
    if len(steps) < 2 or context.count("\n", sentence.end, steps[0].start()) > 2:
        return None
    before = context[: steps[0].start()].rstrip()
    first = before.rfind("\n") + 1 if before.endswith(":") else steps[0].start()
    return Span(min(sentence.start, first), max(sentence.end, steps[-1].end()))


def _likeliest_row(question: str, context: str, phrase: Span) -> Span | None:
    """Where the phrase is in a row. Readers learned on prose and mistake one cell for another, so words decide."""
    rows = [Span(*match.span()) for match in ROW.finditer(context)]
    if len(rows) < LEAST_ROWS or not any(map(phrase.overlaps, rows)):
        return None
    asked, words = set(stems(question)), {row: set(stems(row.of(context))) for row in rows}
    if not any(asked & own for own in words.values()):
        return None
    return max(rows, key=lambda row: (len(asked & words[row]), -len(words[row])))
