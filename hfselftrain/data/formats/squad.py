"""Passages that list their questions under `qas`: SQuAD 1.1 and 2.0, MRQA, and plain lists of such passages."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...text.offsets import folded
from ..records import Origin, Record
from ..schema import Example, make_example
from ..sheets.rows import answers_of, context_of, question_of


def read(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for article in records:
        title = article.name("title")
        with origin.row():
            for paragraph in _paragraphs(article):
                with origin.row():
                    yield from _examples(paragraph, title, origin)


def _paragraphs(article: Record) -> list[Record]:
    if not article.has("paragraphs"):
        return [article]
    if isinstance(value := article.fields["paragraphs"], dict) and isinstance(value.get("context"), str):
        return [Record(value, f"{article.place}, paragraphs")]
    return article.children("paragraphs")


def _examples(paragraph: Record, title: str, origin: Origin) -> Iterator[Example]:
    context, questions = context_of(paragraph), paragraph.children("qas")
    document = title or paragraph.name("document_id") or origin.name
    if not questions:
        yield make_example(context, title=title, document=document)
    for item in questions:
        with origin.row():
            item.fields.setdefault("answer", _marked(item, context) or item.fields.get("answers"))
            question, answers = question_of(item), answers_of(item, context, origin)
            id = item.name("id") or item.name("qid")
            yield make_example(context, question, answers, id=id, title=title, document=document)


def _marked(item: Record, context: str) -> list[dict[str, Any]]:
    """MRQA's answers. Its spans include their last character, and its `answers` need not be in the context."""
    marked = []
    for answer in item.children("detected_answers") if item.fields.get("detected_answers") else ():
        spans = answer.fields.get("char_spans")
        spans = list(zip(spans["start"], spans["end"], strict=True)) if isinstance(spans, dict) else spans
        for start, last in spans or ():
            text = answer.name("text")
            is_there = folded(context[start : last + 1]) == folded(text)
            marked.append({"text": context[start : last + 1] if is_there else text, "answer_start": start})
    return marked
