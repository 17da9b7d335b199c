"""Questions that came without a context: finding their short answers in the documents."""

import logging

import numpy as np
from datasets import Dataset

from ..errors import UsageError
from ..text.bm25 import BM25, terms
from ..text.offsets import occurrences
from ..text.sentences import Span
from .schema import Example, candidate_spans, iter_rows, make_example, normalise, to_dataset
from .splits import column, distinct_passages, draw_over_passages

logger = logging.getLogger(__name__)

LONGEST_SPAN = 300  # in letters


def are_spans(questions: Dataset, documents: Dataset | None) -> bool:
    """False for an FAQ: most rows came without a context, and their answers are not short parts of the documents."""
    if "unplaced" not in questions.column_names:
        return True
    text = "" if documents is None else " ".join(map(normalise, column(distinct_passages(documents), "context")))
    whole = set() if documents is None else set(text.split())
    sample = list(iter_rows(draw_over_passages(questions, 200, seed=0)))
    keys = [normalise(row["answers"]["text"][0]) for row in sample if row["unplaced"]]
    return sum(len(key) > LONGEST_SPAN or key in whole or key not in text for key in keys) <= len(sample) / 2


def ground(questions: Dataset, documents: Dataset | None) -> Dataset:
    """Give each such question the passage that holds its answer; of several, the one most like the question."""
    if "unplaced" not in questions.column_names:
        return questions
    if documents is None:
        place = next(filter(None, column(questions, "unplaced")))
        raise UsageError(f"{place}: there is no context, so give the text as data.unlabeled or --documents")
    passages = list(iter_rows(distinct_passages(documents)))
    keys = [normalise(passage["context"]) for passage in passages]
    index = BM25([f"{passage['title']} {passage['context']}" for passage in passages])
    rows, missing, several = [], [], 0
    for row in iter_rows(questions):
        if not (place := row.pop("unplaced")):
            rows.append(row)
            continue
        scores, wanted = index.scores(row["question"]), list(map(normalise, row["answers"]["text"]))
        likely = (at for at in np.argsort(-scores, kind="stable") if any(answer in keys[at] for answer in wanted))
        holders = ((at, placed) for at in likely if (placed := _placed(row, passages[at])))
        best, other = next(holders, None), next(holders, None)
        if best is None:
            missing.append(f"{place}: the answer {row['context']!r:.80} is in none of the documents")
        elif other is not None and not scores[best[0]]:
            missing.append(f"{place}: {row['context']!r:.80} is in several passages, and none is like the question")
        else:
            rows.append(best[1])
            several += other is not None
    if missing:
        more = f" ({len(missing) - 1} more rows have such a fault)" * (len(missing) > 1)
        raise UsageError(f"{missing[0]}; copy the answer from the text, or add a context column{more}")
    if several:
        logger.warning("Answers found in several passages, placed in the one most like the question: %d", several)
    return to_dataset(rows)


def _placed(row: Example, passage: Example) -> Example | None:
    context, sentences, asked = passage["context"], candidate_spans(passage), set(terms(row["question"]))

    def likeness(span: Span) -> int:
        return max(
            (len(asked.intersection(terms(one.of(context)))) for one in sentences if one.overlaps(span)), default=0
        )

    found = (occurrences(text, context, Span(0, len(context))) for text in row["answers"]["text"])
    answers = [max(spans, key=likeness) for spans in found if spans]
    names = {"id": row["id"], "title": passage["title"], "document": passage["document"]}
    return (
        make_example(context, row["question"], answers, **names, candidates=sentences, pooled=False)
        if answers
        else None
    )
