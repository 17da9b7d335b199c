"""Labels from a teacher: a stronger reader that answers each generated question itself."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from datasets import Dataset

from ..data.schema import TEACHER_ANSWERS, Example, iter_rows, to_dataset, with_answers
from ..distributed import sharded_map
from ..readers.base import Reader
from ..retrieval.index import Index
from ..tasks.base import Task
from ..text.offsets import gives_away
from ..text.sentences import Span


def score_teacher(teacher: Reader, reader: Reader, dev: Dataset, index: Index | None) -> dict[str, Any]:
    """Its dev scores at the reader's task: one that extracts spans ranks sentences by their best span."""
    if teacher.task == reader.task:
        return {"dev": teacher.evaluation(dev, documents=index).metrics}
    answers = list(iter_rows(teacher.answer_all(dev)))
    return {"dev": reader.score_answers(list(iter_rows(dev)), answers, "auto").metrics}


def teach(
    teacher: Reader, candidates: Sequence[Example], task: Task, soft_labels: int, min_probability: float
) -> tuple[list[Example], Counter[str]]:
    """The candidates with the teacher's answers in place of their own, and counts of those that were dropped."""

    def answer_chunk(rows: list[Example]) -> list[dict[str, Any]]:
        readings = teacher.read(rows, top_k=soft_labels)
        answers = [[] if reading.abstains else reading.answers for reading in readings]
        return [{key: [getattr(answer, key) for answer in top] for key in TEACHER_ANSWERS} for top in answers]

    answered = sharded_map(to_dataset(candidates), answer_chunk, TEACHER_ANSWERS, description="Teaching")
    taught, dropped = [], Counter(teacher_unsure=0, given_away=0)
    for row, soft in zip(candidates, iter_rows(answered), strict=True):
        if not soft["start"] or soft["probability"][0] < min_probability:
            dropped["teacher_unsure"] += 1
            continue
        row = with_answers(row, [task.answer_at(row, Span(soft["start"][0], soft["end"][0]))])
        if task.extracts and gives_away(row["question"], row["answers"]["text"][0]):
            dropped["given_away"] += 1
        else:
            taught.append({**row, "teacher_answers": soft})
    return taught, dropped
