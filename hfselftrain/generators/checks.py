"""Why a generated pair may be dropped."""

import re
from collections.abc import Mapping

from ..text.bm25 import terms

DROP_REASONS = {
    "blank": "blank",
    "answer_absent": "with the answer not in its sentence",
    "given_away": "with the answer in the question",
    "repeated": "repeated",
    "needs_passage": "meaningless without the passage",
    "reader_disagrees": "answered otherwise by the reader",
    "teacher_unsure": "unanswered by the teacher",
    "unanswerable": "outside oracle.keep_top",
}
# English. The first finds a mention of the text itself; the second a subject that only the text can name.
ABOUT_THE_TEXT = re.compile(
    r"\b(?:(?:the|this|that|these|given|above) (?:passage|text|article|paragraph|sentence|excerpt|context|document|"
    r"review|reviewer|author|writer|speaker|narrator|paper|study|section|page|table|figure)s?\b(?! (?:of|by) )|"
    r"being (?:reviewed|discussed|described)|"
    r"(?:mentioned|described|discussed|shown|listed)(?: above| below| here)?\W*$)",
    re.IGNORECASE,
)
UNNAMED_SUBJECT = re.compile(
    r"\b(?:he|she|they|him|his|her|them|their|this|these|those)\b|(?<=.)\b(?:is|was|does|did) it\b(?! take)"
)
VAGUE_WORDS = frozenset(
    terms(
        "name kind type thing item product person people purpose main idea topic example "
        "use used called happen happened say said mean"
    )
)


def stands_alone(question: str) -> bool:
    """Whether the question means something to a person who has not seen its passage."""
    if ABOUT_THE_TEXT.search(question) or not set(terms(question)) - VAGUE_WORDS:
        return False
    pronoun = UNNAMED_SUBJECT.search(question.lower())
    return pronoun is None or len(set(terms(question[: pronoun.start()])) - VAGUE_WORDS) >= 2


def describe_drops(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[key]} {words}" for key, words in DROP_REASONS.items() if counts.get(key)) or "none"
