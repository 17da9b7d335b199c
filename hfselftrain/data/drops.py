"""Why a generated pair may be dropped, in words."""

from collections.abc import Mapping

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


def describe_drops(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[key]} {words}" for key, words in DROP_REASONS.items() if counts.get(key)) or "none"
