"""Other labels for generated questions: a teacher's answers, or none at all."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from datasets import Dataset

from ..data.schema import TEACHER_ANSWERS, Example, digest, iter_rows, pair_key, to_dataset, with_answers
from ..distributed import sharded_map
from ..readers.base import Reader
from ..retrieval.index import Index
from ..tasks.base import Task
from ..text.bm25 import BM25
from ..text.offsets import gives_away, locate
from ..text.sentences import Span

PASSAGE_COLUMNS = ("passage_id", "title", "document", "context", "candidates", "pooled")
TRIES = 20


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


def with_unanswerable(picks: Sequence[Example], share: float, seed: int) -> list[Example]:
    """That share of the picks is moved, each to the passage of another that is most like it but lacks its answer.

    Otherwise generated pairs would teach a reader that there always is one.
    """
    rows, wanted = list(picks), round(share * len(picks))
    if not wanted:
        return rows
    passages = list({row["passage_id"]: row for row in picks}.values())
    index, taken = BM25([row["context"] for row in passages]), set(map(pair_key, picks))
    for place in random.Random(seed).sample(range(len(rows)), len(rows)):
        row = rows[place]
        for other in map(passages.__getitem__, np.argsort(-index.scores(row["question"]), kind="stable")[:TRIES]):
            moved = with_answers({**row, **{key: other[key] for key in PASSAGE_COLUMNS}}, [])
            whole = Span(0, len(other["context"]))
            if pair_key(moved) not in taken and not locate(row["answers"]["text"][0], other["context"], whole):
                rows[place] = {
                    **moved,
                    "id": digest(other["passage_id"], row["question"]),
                    "source": {"start": 0, "end": 0},
                }
                taken.add(pair_key(moved))
                wanted -= 1
                break
        if not wanted:
            break
    return rows
