"""From a parsed English statement to the questions that its phrases answer. A `word` is a spaCy token."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...text.sentences import Span

QUESTION_WORDS = ("what", "who", "when", "where", "how many", "how much")
SUBJECTS = ("nsubj", "nsubjpass", "expl")
AUXILIARIES = ("aux", "auxpass")
# Simplifying: these hang on a verb, or on a noun, and a clause stands without them.
CLAUSE_EXTRAS = ("advcl", "cc", "conj", "dep", "intj", "mark", "meta", "parataxis", "punct")
NOUN_EXTRAS = ("appos", "relcl")
DO_FORMS = {"VBD": "did", "VBZ": "does"}
PLACES, PLACE_PREPOSITIONS = ("FAC", "GPE", "LOC"), ("at", "in", "near", "on")
TIMES, TIME_PREPOSITIONS = ("DATE", "TIME"), ("at", "during", "in", "on")


class Question(NamedTuple):
    text: str
    answer: Span
    opening: str  # one of QUESTION_WORDS
    head: Any  # of the answer
    verb: Any
    words: Sequence[Any]  # those of the statement that it keeps


def overgenerate(parse: Any) -> list[Question]:
    """One question for each phrase of each clause that may move to the front."""
    return list({question.text: question for verb in parse for question in _about_clause(verb)}.values())


def _about_clause(verb: Any) -> Iterator[Question]:
    subject = _subject(verb)
    if subject is None or verb.pos_ not in ("VERB", "AUX") or verb.dep_ not in ("ROOT", "conj", "ccomp", "advcl"):
        return
    # An auxiliary that stands with an earlier verb, as in "was built and painted", is this one's too.
    owner = subject.head if verb.tag_ in ("VBN", "VBG", "VB") and not _auxiliaries(verb) else verb
    auxiliaries, subject_words = _auxiliaries(owner), _phrase(subject)
    parts = [child for child in verb.children if child.dep_ not in (*CLAUSE_EXTRAS, *SUBJECTS, *AUXILIARIES)]
    fronted = [word for part in parts if part.i < subject.i and part.dep_ == "prep" for word in _phrase(part)]
    others = [word for part in parts if part.i > subject.i for word in _phrase(part)]
    predicate = [*sorted([*auxiliaries, verb, *others], key=lambda word: word.i), *fronted]

    for head, moved, opening, carried in _answers(subject, parts):
        answer = _phrase(head)
        rest = [word for word in predicate if word not in moved]
        if not answer or (head != subject and len(rest) == len(predicate)):
            continue
        if head == subject:
            pieces = rest
        elif finite := next(iter(auxiliaries), verb if verb.lemma_ == "be" else None):
            pieces = [finite, *subject_words, *(word for word in rest if word != finite)]
        else:
            pieces = [DO_FORMS.get(verb.tag_, "do"), *subject_words, *(w.lemma_ if w == verb else w for w in rest)]
        pieces = [opening.capitalize(), *carried, *pieces]
        span = Span(answer[0].idx, answer[-1].idx + len(answer[-1]))
        yield Question(_written(pieces), span, opening, head, verb, [w for w in pieces if not isinstance(w, str)])


def _answers(subject: Any, parts: Sequence[Any]) -> Iterator[tuple[Any, list[Any], str, list[Any]]]:
    """Each answer's head, the words that leave their place, the question word, and the words that follow it."""
    objects = [part for part in parts if part.dep_ in ("attr", "dobj", "npadvmod")]
    objects += [
        child for part in parts if part.dep_ in ("agent", "prep") for child in part.rights if child.dep_ == "pobj"
    ]
    for head in (subject, *objects):
        if head.pos_ == "PRON" or (head.dep_ == "npadvmod" and head.ent_type_ not in TIMES):
            continue
        words, preposition = _phrase(head), head.head.lower_ if head.dep_ == "pobj" else None
        if head.ent_type_ in TIMES and (preposition in TIME_PREPOSITIONS or head.dep_ == "npadvmod"):
            yield head, _phrase(head.head) if preposition else words, "when", []
        elif head.ent_type_ in PLACES and preposition in PLACE_PREPOSITIONS:
            yield head, _phrase(head.head), "where", []
        else:
            amount = "how much" if head.ent_type_ in ("MONEY", "PERCENT") else "what"
            yield head, words, "who" if head.ent_type_ == "PERSON" else amount, []
        for number in head.lefts:
            if number.dep_ == "nummod" and head.tag_ in ("NNS", "NNPS"):
                yield number, words, "how many", [word for word in words if word.i > number.right_edge.i]


def _subject(verb: Any) -> Any:
    own = next((child for child in verb.lefts if child.dep_ in SUBJECTS), None)
    subject = _subject(verb.head) if own is None and verb.dep_ == "conj" else own
    return None if subject is None or subject.tag_.startswith("W") else subject


def _auxiliaries(verb: Any) -> list[Any]:
    return [child for child in verb.lefts if child.dep_ in AUXILIARIES and child.tag_ != "TO"]


def _phrase(head: Any) -> list[Any]:
    """The head and its dependents, without asides and without the punctuation at the edges."""
    asides = {extra for word in head.subtree if word != head and word.dep_ in NOUN_EXTRAS for extra in word.subtree}
    words, depth = [], 0
    for word in head.subtree:
        depth += word.text == "("
        if not (depth or word.is_space or word in asides):
            words.append(word)
        depth -= depth > 0 and word.text == ")"
    kept = [place for place, word in enumerate(words) if word.text not in (",", ".", ";", ":", "—", "–", "--")]
    return words[kept[0] : kept[-1] + 1] if kept else []


def _written(pieces: Sequence[Any]) -> str:
    """Neighbours in the statement keep their spacing, and its first word loses a capital that is not a name's."""
    text, previous = "", None
    for piece in pieces:
        word = None if isinstance(piece, str) else piece
        touches = word is not None and previous is not None and word.i == previous.i + 1 and not previous.whitespace_
        if word is not None:
            is_plain = word.is_sent_start and word.pos_ != "PROPN" and word.is_title and word.text != "I"
            piece = {"n't": "not"}.get(word.text, word.lower_ if is_plain else word.text) if not touches else word.text
        text, previous = text + " " * (not touches) + piece, word
    return re.sub(r" (?=,|['’]s\b)", "", text.replace(", ,", "")).strip() + "?"
