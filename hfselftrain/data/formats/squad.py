"""SQuAD 1.1 and 2.0 JSON, the Hub's SQuAD layout, and our own examples, which extend it."""

import re
from collections.abc import Iterable, Iterator

from ..records import Origin, Record
from ..schema import SYNTHETIC_COLUMNS, TEACHER_ANSWERS, Example, make_example
from ..sentences import Span


def read_nested(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    """The official files: articles, their paragraphs, and those paragraphs' questions."""
    for record in records:
        for article in record.children("data") if record.has("data") else [record]:
            title = article.name("title")
            for paragraph in article.children("paragraphs"):
                context = _context(paragraph)
                document = title or paragraph.name("document_id") or origin.name
                questions = paragraph.children("qas")
                if not questions:
                    yield make_example(context, title=title, document=document)
                for item in questions:
                    question, answers = _question(item), _answers(item, context, origin)
                    yield make_example(context, question, answers, id=item.name("id"), title=title, document=document)


def read_flat(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    """One row a question, or a passage alone."""
    for record in records:
        context, title = _context(record), record.name("title")
        answers = _answers(record, context, origin)
        row = make_example(
            context,
            _question(record) if answers else record.get("question", str, "").strip(),
            answers,
            id=record.name("id"),
            title=title,
            document=record.name("document") or title or origin.name,
            candidates=_candidates(record, context),
            pooled=record.fields.get("pooled") is True,
        )
        # Other data sets have a `source` column too, with another meaning.
        if all(record.fields.get(column) is not None for column in SYNTHETIC_COLUMNS):
            source = _span(Record(record.fields["source"], f"{record.place}, source"), context)
            row.update(round=record.get("round", int), source=source._asdict(), scores=record.get("scores", dict))
        if record.fields.get("teacher_answers") is not None:
            soft = [
                (*_span(item, context), item.get("probability", float)) for item in record.children("teacher_answers")
            ]
            row["teacher_answers"] = {key: [item[at] for item in soft] for at, key in enumerate(TEACHER_ANSWERS)}
        yield row


def _context(record: Record) -> str:
    context = record.get("context", str)
    if not context.strip():
        raise record.error("the context is empty")
    return context


def _question(record: Record) -> str:
    question = record.get("question", str).strip()
    if not question:
        raise record.error("the question is empty")
    return question


def _span(record: Record, context: str) -> Span:
    span = Span(record.get("start", int), record.get("end", int))
    if not 0 <= span.start < span.end <= len(context) or not span.of(context).strip():
        raise record.error(f"characters {span.start} to {span.end} hold no text of the context")
    return span


def _candidates(record: Record, context: str) -> list[Span] | None:
    if record.fields.get("candidates") is None:
        return None
    return [_span(candidate, context) for candidate in record.children("candidates")] or None


def _answers(record: Record, context: str, origin: Origin) -> list[Span]:
    if record.fields.get("is_impossible") is True:
        return []
    if record.fields.get("answers") is None:
        # Reading these as unanswerable would lose the labels without a word.
        if similar := [key for key in record.fields if "answer" in key.lower() and key != "answers"]:
            raise record.error(
                f"found '{similar[0]}'; answers go in 'answers', as {{text: [...], answer_start: [...]}}"
            )
        return []
    return [_locate(answer, context, origin) for answer in record.children("answers")]


def _locate(answer: Record, context: str, origin: Origin) -> Span:
    """Keep a good offset; move a bad one to the nearest occurrence, a whole word if there is one."""
    given = answer.get("text", str)
    text = given.strip()
    if not text:
        raise answer.error("the answer is empty")
    start = answer.get("answer_start", int, -1) + len(given) - len(given.lstrip())
    if start < 0 or not context.startswith(text, start):
        found = list(re.finditer(rf"(?<!\w){re.escape(text)}(?!\w)", context))
        found = found or list(re.finditer(re.escape(text), context))
        if not found:
            raise answer.error(f"the answer {text!r:.80} is not in its context")
        start = min((match.start() for match in found), key=lambda offset: abs(offset - start))
        origin.notes["answers with a wrong or missing offset, moved to the nearest occurrence"] += 1
    return Span(start, start + len(text))
