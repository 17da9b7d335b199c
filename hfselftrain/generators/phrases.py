"""Phrases of a passage that could be answers, from spaCy's tags, entities and dependency parse."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal

from ..data.schema import Example
from ..errors import UsageError
from ..seeds import derive_seed
from ..text.sentences import Span

PARSER = "en_core_web_sm"
AnswerKind = Literal["noun-phrases", "squad-types"]
NOUN_PHRASES: AnswerKind = "noun-phrases"
MAX_WORDS = 15
# Percentages of SQuAD 1.1's answers: Rajpurkar et al. (2016), Table 2.
SQUAD_SHARES = {
    "date": 8.9,
    "number": 10.9,
    "person": 12.9,
    "location": 4.4,
    "other entity": 15.3,
    "noun phrase": 31.8,
    "adjective phrase": 3.9,
    "verb phrase": 5.5,
    "clause": 3.7,
    "other": 2.7,
}
ENTITY_TYPES = {
    **dict.fromkeys(("DATE", "TIME"), "date"),
    **dict.fromkeys(("CARDINAL", "MONEY", "ORDINAL", "PERCENT", "QUANTITY"), "number"),
    **dict.fromkeys(("FAC", "GPE", "LOC"), "location"),
    "PERSON": "person",
}


@cache
def load_parser() -> Any:
    download = f"python -m spacy download {PARSER}"
    try:
        import spacy

        return spacy.load(PARSER)
    except ImportError as error:
        raise UsageError(f'this generator needs spaCy; run pip install "hfselftrain[rules]" && {download}') from error
    except OSError as error:
        raise UsageError(f"this generator needs spaCy's English model; run {download}") from error


def propose_phrases(
    passages: Iterable[Example], kind: str, count: int, seed: int
) -> Iterator[tuple[Example, list[Span]]]:
    """Each passage with up to `count` of its phrases, drawn at random."""
    unused = ["lemmatizer", "ner"] if kind == NOUN_PHRASES else ["lemmatizer"]
    texts = ((passage["context"], passage) for passage in passages)
    drawn: Counter[str] = Counter()
    for parse, passage in load_parser().pipe(texts, as_tuples=True, batch_size=32, disable=unused):
        rng = random.Random(derive_seed(seed, passage["passage_id"]))
        if kind == NOUN_PHRASES:
            phrases = [span for span in map(_characters, _noun_phrases(parse)) if span]
            yield passage, rng.sample(phrases, min(count, len(phrases)))
        else:
            yield passage, _draw_by_type(typed_phrases(parse), count, drawn, rng)


def typed_phrases(parse: Any) -> dict[Span, str]:
    """Each phrase with its type. It runs as far as its head word's dependents do, unless that is too long."""
    heads = [(entity, ENTITY_TYPES.get(entity.label_, "other entity")) for entity in parse.ents]
    heads += [(phrase, "noun phrase") for phrase in _noun_phrases(parse) if not phrase.root.ent_type_]
    heads += [(parse[word.i : word.i + 1], kind) for word in parse if (kind := _other_type(word))]
    phrases: dict[Span, str] = {}
    for phrase, kind in heads:
        governed = parse[min(phrase.start, phrase.root.left_edge.i) : max(phrase.end, phrase.root.right_edge.i + 1)]
        stands_alone = kind == "noun phrase" or phrase.root.ent_type_
        if span := _characters(governed) or (stands_alone and _characters(phrase)):
            phrases.setdefault(span, kind)
    return phrases


def _noun_phrases(parse: Any) -> list[Any]:
    return [phrase for phrase in parse.noun_chunks if phrase.root.pos_ != "PRON"]


def _other_type(word: Any) -> str | None:
    if word.ent_type_:
        return None
    if word.pos_ == "ADJ" and word.dep_ in ("acomp", "amod", "oprd"):
        return "adjective phrase"
    if word.pos_ in ("VERB", "AUX") and word.dep_ in ("advcl", "ccomp", "conj", "pcomp", "xcomp"):
        return "clause" if any("subj" in child.dep_ for child in word.children) else "verb phrase"
    return "other" if word.dep_ == "prep" else None


def _characters(phrase: Any) -> Span | None:
    """Without the white space and the commas or stops at its edges. None if it is too long or holds no word."""
    words = [word for word in phrase if not word.is_space and word.text not in (",", ".", ";", ":", "?", "!")]
    if len(words) > MAX_WORDS or not any(map(str.isalnum, phrase.text)):
        return None
    return Span(words[0].idx, words[-1].idx + len(words[-1]))


def _draw_by_type(phrases: dict[Span, str], count: int, drawn: Counter[str], rng: random.Random) -> list[Span]:
    """Always the type that is furthest behind its share, so that passages make up for each other's gaps."""
    left = defaultdict(list)
    for span in rng.sample(list(phrases), len(phrases)):
        left[phrases[span]].append(span)
    spans: list[Span] = []
    while len(spans) < min(count, len(phrases)):
        kind = min((kind for kind in left if left[kind]), key=lambda kind: (drawn[kind] + 0.5) / SQUAD_SHARES[kind])
        drawn[kind] += 1
        spans.append(left[kind].pop())
    return spans
