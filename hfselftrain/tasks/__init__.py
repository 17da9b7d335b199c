"""What an answer is: a sentence, a span or a passage. A task prepares labels and scores answers, with no model."""

from collections.abc import Iterable

from ..data.schema import Example, answer_spans, candidate_spans
from ..errors import check_choice
from .base import Task
from .passage import PassageTask
from .sentence import SentenceTask
from .span import SpanTask

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"

SENTENCE = SentenceTask("sentence", "map", CROSS_ENCODER)
SPAN_TASK = SpanTask("span", "f1", "deepset/tinyroberta-squad2", extracts=True, reader_weight=0.05)
PASSAGE = PassageTask("passage", "mrr", CROSS_ENCODER, searches=True, shortlist=20, initial_size=150)
TASKS: dict[str, Task] = {task.name: task for task in (SENTENCE, SPAN_TASK, PASSAGE)}


def find_task(name: str) -> Task:
    check_choice("task", name, TASKS)
    return TASKS[name]


def task_of(rows: Iterable[Example]) -> Task:
    """`sentence` if nearly all answers are whole candidates, or else `span`."""
    whole = [answer in candidate_spans(row) for row in rows for answer in answer_spans(row)]
    return SENTENCE if whole and sum(whole) >= 0.9 * len(whole) else SPAN_TASK
