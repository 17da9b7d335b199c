"""What the ranking formats share: a question with judged candidates becomes one example."""

import random
from collections.abc import Iterable, Iterator

from ..records import Origin
from ..schema import Example, join_candidates, make_example


def ranking_example(
    question: str, judged: Iterable[tuple[str, bool]], origin: Origin, *, id: str, pooled: bool, title: str = ""
) -> Iterator[Example]:
    """Yield the example, or count why there is none."""
    judged = list(judged)
    kept = [(text.strip(), correct) for text, correct in judged if text.strip()]
    origin.notes["blank candidates, skipped"] += len(judged) - len(kept)
    question = question.strip()
    if not question or not kept:
        origin.notes["questions with no candidate, skipped" if question else "blank questions, skipped"] += 1
        return
    if pooled:
        # Files may list the correct ones first. Sorting makes the order depend on the question alone.
        kept.sort()
        random.Random(question).shuffle(kept)
    context, spans = join_candidates((text for text, _ in kept), "\n" if pooled else " ")
    answers = [span for span, (_, correct) in zip(spans, kept, strict=True) if correct]
    document = title or origin.name
    yield make_example(
        context, question, answers, id=id, title=title, document=document, candidates=spans, pooled=pooled
    )
