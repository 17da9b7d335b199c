"""Blocks to passages."""

from collections.abc import Iterable, Iterator

from ....text.sentences import Span, pieces, split_sentences
from ...schema import join_candidates
from ..blocks import HEADING, ITEM, Block
from ..passages import MAX_PASSAGE_CHARACTERS, Passage, cut

SHORT_PASSAGE_CHARACTERS = 200  # under a heading, one shorter than this takes the next block too


def first_release_passages(blocks: Iterable[Block], title: str) -> Iterator[Passage]:
    """Items stay with the paragraph before them, each on its own line. Headings become the passages' titles."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    for text, kind, _ in blocks:
        heading, lines = groups[-1]
        if not (text := " ".join(text.split())):
            continue
        if kind == HEADING:
            groups.append((f"{heading}: {text}" if heading and not lines else text, []))
        elif not lines or kind == ITEM or (heading and sum(map(len, lines)) < SHORT_PASSAGE_CHARACTERS):
            lines.append(text)
        else:
            groups.append((heading, [text]))
    if not groups[-1][1] and groups[-1][0]:  # with nothing under it, a heading is text
        groups[-1] = ("", [groups[-1][0]])
    for heading, lines in groups:
        text, places = join_candidates(lines, "\n")
        sentences = [
            part
            for place in places
            for start, end in split_sentences(place.of(text), len(text))
            for part in pieces(text, Span(place.start + start, place.start + end), MAX_PASSAGE_CHARACTERS)
        ]
        titles = [heading] if heading.startswith(title) else filter(None, [title, heading])
        yield from cut(Passage(text, sentences, ": ".join(titles)))
