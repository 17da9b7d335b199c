"""Finding a generated answer in its passage, and cutting a passage down to the part that matters."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from .sentences import Span


def splits_word(text: str, offset: int) -> bool:
    """Whether the offset is inside a word. Scripts without case, such as Chinese, may be cut anywhere."""
    pair = text[offset - 1 : offset + 1] if offset else ""
    return len(pair) == 2 and all(letter.islower() or letter.isupper() or letter.isdigit() for letter in pair)


def locate(answer: str, context: str, within: Span) -> Span | None:
    return next(iter(occurrences(answer, context, within)), None)


def occurrences(answer: str, context: str, within: Span) -> list[Span]:
    """Where the answer stands in that part of the context, as whole words.

    If it is nowhere as given, case, accents, spacing and punctuation may differ, as they do after a model's tokenizer.
    """

    def whole(spans: list[Span]) -> list[Span]:
        return [span for span in spans if not any(splits_word(context, edge) for edge in span)]

    answer, key = answer.strip(), _letters(answer)
    if not key:
        return []
    if found := whole([Span(*match.span()) for match in re.compile(re.escape(answer)).finditer(context, *within)]):
        return found
    letters = [(letter, offset) for offset in range(*within) for letter in _letters(context[offset])]
    for match in re.finditer(f"(?={re.escape(key)})", "".join(letter for letter, _ in letters)):
        start, end = letters[match.start()][1], letters[match.start() + len(key) - 1][1] + 1
        while end < within.end and unicodedata.category(context[end]).startswith("M"):  # the last letter's accents
            end += 1
        # A sign at the edge belongs to the answer if both have it: "$20", "5%".
        start -= start > within.start and not _letters(answer[0]) and context[start - 1] == answer[0]
        end += end < within.end and not _letters(answer[-1]) and context[end] == answer[-1]
        found.append(Span(start, end))
    return whole(found)


def gives_away(question: str, answer: str) -> bool:
    return locate(answer, question, Span(0, len(question))) is not None


def surroundings(sentences: Sequence[Span], source: Span, fits: Callable[[Span], bool]) -> Span:
    """The source, widened by whole sentences for as long as it `fits`; earlier ones first, as pronouns look back."""
    before = [span.start for span in sentences if span.start < source.start]
    after = [span.end for span in reversed(sentences) if span.end > source.end]
    window = source
    while before or after:
        if before and fits(wider := Span(before.pop(), window.end)):
            window = wider
        else:
            before = []
        if after and fits(wider := Span(window.start, after.pop())):
            window = wider
        else:
            after = []
    return window


def _letters(text: str) -> str:
    """Decomposed, so that a text gives the same letters whole as one character at a time."""
    return "".join(re.findall(r"\w", unicodedata.normalize("NFKD", text).casefold()))
