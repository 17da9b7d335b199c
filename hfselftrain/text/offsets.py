"""Finding an answer in its passage, and cutting a passage down to the part that matters."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import regex

from .sentences import Span

# Scripts that put no space between words may be cut anywhere. So may Korean, where a particle follows its noun.
_CUT_ANYWHERE = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Hangul}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_CUT_ANYWHERE}]]"
_SIGN = r"(?<![\w)%])[-−]"
INSIDE_WORD = regex.compile(
    rf"(?<={_LETTER}){_LETTER}|(?<=.)[\p{{M}}\u200d\p{{Emoji_Modifier}}\u1160-\u11ff]|(?<=\u200d)."
    r"|(?<=(?<!\p{Regional_Indicator})\p{Regional_Indicator}(?:\p{Regional_Indicator}{2})*)\p{Regional_Indicator}",
    regex.VERSION1,
)
# Within 1.5, 1,200, 10:30, .5, -5, snake_case, C++, C#, A+ or can't.
INSIDE_TERM = regex.compile(
    rf"(?<=\d)[.,:]\d|(?<=\d[.,:]|(?<![\w.])\.|{_SIGN})\d|(?<=[^\W_])_+[^\W_]|(?<=[^\W_]_+)[^\W_]"
    r"|(?<=\p{L})(?:\+\+|#(?!\w))|(?<=\p{L}\+)\+|(?<=\b\p{L})\+(?!\w)|(?<=n)['’]t\b|(?<=n['’])t\b"
)
INSIDE_KOREAN = regex.compile(r"(?<=\p{Hangul})\p{Hangul}")
RANGE_DASH = regex.compile(r"(?<=\w)-\d")
# Punctuation that is part of a number. Group 1 is a thousands separator, which may be left out.
IN_NUMBER = regex.compile(rf"(?<=\d)(?:(, ?(?=\d{{3}}(?!\d)))|[\p{{P}}\s]+(?=\d))|(?:{_SIGN}|(?<![\w.])\.)(?=\d)")
MEANINGFUL = regex.compile(r"[[\p{L}\p{N}\p{M}\p{Sm}\p{Sc}\p{So}#%&@_]--[\u0300-\u0337\u0339-\u036f\ufe0f]]", regex.V1)
DASHES = str.maketrans("−–", "--")


def splits_word(text: str, offset: int) -> bool:
    """Whether the offset is inside a word or a grapheme."""
    pair = text[offset - 1 : offset + 1] if offset else ""
    return len(pair) == 2 and (pair.isalnum() if pair.isascii() else bool(INSIDE_WORD.match(text, offset)))


def is_whole(context: str, span: Span) -> bool:
    """Whether it cuts no word, number or name such as C++."""
    if INSIDE_KOREAN.match(context, span.start) or RANGE_DASH.match(context, span.start):
        return False
    return not any(splits_word(context, edge) or INSIDE_TERM.match(context, edge) for edge in span)


def occurrences(answer: str, context: str, within: Span) -> list[Span]:
    """Where the answer stands whole in that part of the context.

    If it is nowhere as given, case, accents, spacing and punctuation may differ, as they do after a model's tokenizer.
    Signs, decimal points and symbols may not.
    """
    answer = answer.strip()
    if not (key := folded(answer)):
        return []
    exact = (Span(start, start + len(answer)) for start in find_all(answer, context, *within))
    found = [span for span in exact if is_whole(context, span)]
    found = found or [span for span in _loosely(answer, key, context, within) if is_whole(context, span)]
    return [span for span in found if not INSIDE_KOREAN.match(context, span.end)] or found


def find_all(part: str, text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    while (start := text.find(part, start, end)) >= 0:
        yield start
        start += 1


def folded(text: str) -> str:
    """What a loose match compares."""
    return "".join(_folded_characters(text))


def _loosely(answer: str, key: str, context: str, within: Span) -> Iterator[Span]:
    text, offsets = _folded_with_offsets(within.of(context))
    for place in find_all(key, text):
        start, end = within.start + offsets[place], within.start + offsets[place + len(key) - 1] + 1
        while end < within.end and not _fold(context[end]) and unicodedata.category(context[end]) == "Mn":  # accents
            end += 1
        # A quote or bracket at the edge belongs to the answer if both have it.
        start -= start > within.start and not _fold(answer[0]) and context[start - 1] == answer[0] != context[start]
        end += end < within.end and not _fold(answer[-1]) and context[end] == answer[-1]
        yield Span(start, end)


@lru_cache(maxsize=16)  # a passage's questions come one after another
def _folded_with_offsets(text: str) -> tuple[str, list[int]]:
    parts = _folded_characters(text)
    return "".join(parts), [offset for offset, part in enumerate(parts) for _ in part]


def _folded_characters(text: str) -> list[str]:
    parts = list(map(_fold, text))
    for match in IN_NUMBER.finditer(text):
        marks = [mark.strip().translate(DASHES) for mark in match[0]]
        if not match[1]:
            parts[match.start() : match.end()] = marks if any(marks) else [" ", *marks[1:]]
    return parts


@lru_cache(maxsize=2**14)
def _fold(character: str) -> str:
    """Decomposed, so that a text gives the same letters however its accents are stored."""
    return "".join(MEANINGFUL.findall(unicodedata.normalize("NFKD", character).casefold()))


def locate(answer: str, context: str, within: Span) -> Span | None:
    return next(iter(occurrences(answer, context, within)), None)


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
