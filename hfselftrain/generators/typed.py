"""Lower-cased word tokens back to a question as a person would type it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..text.sentences import Span, split_sentences
from ..text.words import FUSED_WORDS, STOP_WORDS, split_words, word_spans

QUOTES = {"``": '"', "''": '"'}
PAIRS = {"(": ")", "[": "]", "{": "}", "“": "”", "«": "»", "``": "''"}
JOINS_NEXT = frozenset([*PAIRS, "$", "#", "‘", "`", "@"])
JOINS_PREVIOUS = frozenset(
    [*PAIRS.values(), *".,;:?!%'’@", "...", "'s", "'m", "'d", "'ll", "'re", "'ve", "n't"],
)
AFTER_APOSTROPHE = frozenset(["s", "t", "m", "d", "ll", "re", "ve"])  # NLTK cuts a word at a curly apostrophe


def usual_forms(texts: Iterable[str]) -> dict[str, str]:
    """How each word is most often written. A sentence's first word is not counted: it tells nothing."""
    counts: Counter[str] = Counter()
    for text in texts:
        for sentence in split_sentences(text):
            counts.update(re.findall(r"\w+(?:[-.]\w+)*(?:(?<=\.\w)\.)?", sentence.of(text))[1:])
    forms: dict[str, str] = {}
    for form, _ in counts.most_common():
        forms.setdefault(form.lower(), form)
    return forms


def type_question(words: Sequence[str], source: str, forms: Mapping[str, str]) -> str:
    """Join the words. Those from the source keep its capitals and spacing; others take their usual form."""
    words = _without_unpaired(words)
    spans = word_spans(source)
    source_words = split_words(source)
    positions = _align(words, source_words)
    openers = _sentence_openers(source, spans)
    text = ""
    for index, (word, position) in enumerate(zip(words, positions, strict=True)):
        follows = index > 0 and position is not None and positions[index - 1] == position - 1
        leads = position is not None and positions[index + 1 : index + 2] == [position + 1]
        if position is None or not any(map(str.isalpha, word)):
            form = QUOTES.get(word) or forms.get(word, word)
        else:
            form = spans[position].of(source)
            if word in STOP_WORDS and not (follows or leads) and not _is_acronym(form):
                form = forms.get(word, word)  # a lone "the" is not the one in "The Hague"
            elif position in openers and form.istitle():
                in_name = leads and word not in STOP_WORDS and spans[position + 1].of(source).istitle()
                form = form if in_name else forms.get(word, word if word in STOP_WORDS else form)
        touches = follows and position is not None and spans[position - 1].end == spans[position].start
        text += form if index == 0 or touches or _joined(words[index - 1], word) else f" {form}"
    if not any(map(str.isalnum, text)):
        return ""
    first = text.split(" ")[0]
    text = (first[0].upper() + text[1:]) if first.islower() else text
    return text if text.endswith("？") else f"{text}?"


def _is_acronym(form: str) -> bool:
    return len(form) > 1 and form.isupper()


def _joined(previous: str, word: str) -> bool:
    fused = (previous, word) in FUSED_WORDS or (previous == "’" and word in AFTER_APOSTROPHE)
    return fused or previous in JOINS_NEXT or word in JOINS_PREVIOUS


def _without_unpaired(words: Sequence[str]) -> list[str]:
    """Drop brackets and quotes that are not closed or not opened, and the punctuation at the end."""
    waiting: list[int] = []
    unpaired = set()
    for index, word in enumerate(words):
        if word in PAIRS:
            waiting.append(index)
        elif word in PAIRS.values():
            if waiting and PAIRS[words[waiting[-1]]] == word:
                waiting.pop()
            else:
                unpaired.add(index)
    kept = [word for index, word in enumerate(words) if index not in unpaired and index not in waiting]
    end = len(kept)
    while end and kept[end - 1] in (".", "?", ",", ";", ":", "!"):
        end -= 1
    return kept[:end]


def _align(words: Sequence[str], source_words: Sequence[str]) -> list[int | None]:
    """For each word, its place in the source: the one whose neighbours agree best. None if it has none."""
    places = defaultdict(list)
    for position, word in enumerate(source_words):
        places[word].append(position)

    def agreement(index: int, position: int) -> int:
        return sum(
            0 <= index + step < len(words)
            and 0 <= position + step < len(source_words)
            and words[index + step] == source_words[position + step]
            for step in (-1, 1)
        )

    # On a tie the later place wins: the first may be capitalised only because it opens the sentence.
    return [
        max(((agreement(index, position), position) for position in places[word]), default=(0, None))[1]
        for index, word in enumerate(words)
    ]


def _sentence_openers(source: str, spans: Sequence[Span]) -> set[int | None]:
    """The positions of the words that begin a sentence."""
    starts = [(position, span.start) for position, span in enumerate(spans) if span.of(source)[:1].isalnum()]
    return {
        next((position for position, start in starts if start >= sentence.start), None)
        for sentence in split_sentences(source)
    }
