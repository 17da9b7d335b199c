"""Which text a run trained on, as digests of its sentences."""

from collections.abc import Collection, Iterable, Iterator

from ..data.schema import Example, candidate_spans, digest, normalise
from ..text.sentences import split_sentences


def trained_sentences(rows: Iterable[Example]) -> list[str]:
    """Digests of the sentences that the rows' questions were about. They give away none of the text."""
    texts = {text for row in rows for text in (row["answers"]["text"] if row["pooled"] else [row["context"]])}
    return sorted({key for text in texts for key, _ in _sentence_digests(text)})


def was_trained_on(passage: Example, trained: Collection[str]) -> bool:
    """By sentences, as the run may have cut the text otherwise. A few stock phrases in common do not count."""
    sentences = [found for span in candidate_spans(passage) for found in _sentence_digests(span.of(passage["context"]))]
    return sum(length for key, length in sentences if key in trained) > 0.15 * sum(length for _, length in sentences)


def _sentence_digests(text: str) -> Iterator[tuple[str, int]]:
    plain = (normalise(span.of(line)) for line in text.splitlines() for span in split_sentences(line))
    return ((digest(sentence), len(sentence)) for sentence in plain)
