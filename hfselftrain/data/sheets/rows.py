"""One question a row: users' own tables, the Hub's SQuAD layout, and our examples, which extend it."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...text.offsets import locate
from ...text.sentences import Span
from ..edits import follow_edit
from ..files import without_secrets
from ..limits import MAX_CONTEXT_CHARACTERS, MAX_QUESTION_CHARACTERS
from ..records import Origin, Record
from ..schema import SYNTHETIC_COLUMNS, TEACHER_ANSWERS, Example, join_candidates, make_example
from .answers import answer_text, given_answers, place_answer, unpacked


def read(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    """The records have our names for their columns. A row may be a passage alone."""
    for record in records:
        with origin.row():
            yield _example(record, origin)


def read_document_labels(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    """The labels stand in for the context until they are matched to the documents."""
    for record in records:
        with origin.row():
            cell = unpacked(record.fields["document"])
            given = cell if isinstance(cell, list) else record.name("document").split("|")
            labels = [without_secrets(str(label).strip()) for label in given if str(label).strip()]
            origin.notes["questions with no document, read as having no answer"] += not labels
            context = " | ".join(labels) or "(no document)"
            names: dict[str, Any] = {"id": record.name("id"), "document": origin.name}
            row = make_example(context, question_of(record), **names, candidates=[Span(0, len(context))])
            yield {**row, "unplaced": record.place, "relevant_documents": labels}


def _example(record: Record, origin: Origin) -> Example:
    title, fields = record.name("title"), record.fields
    names: dict[str, Any] = {"id": record.name("id"), "title": title}
    names |= {"document": record.name("document") or title or origin.name, "also_in": unpacked(fields.get("also_in"))}
    names["also_in"] = list(map(str, names["also_in"])) if isinstance(names["also_in"], list) else None
    if not record.has("context"):
        return _without_context(record, list(map(answer_text, given_answers(record))), names)
    if isinstance(passages := unpacked(fields["context"]), list) and all(isinstance(text, str) for text in passages):
        fields["context"] = context = "\n\n".join(passages)  # as in Ragas, whose answers are mostly reworded
        texts = list(map(answer_text, given_answers(record, context)))
        if passages and not (texts and all(locate(text, context, Span(0, len(context))) for text in texts)):
            origin.notes["answers that are not in their list of contexts, for which those passages stand"] += 1
            return _without_context(record, passages, names)
    context = context_of(record)
    if follow_edit(record, context):
        origin.notes["rows whose context was edited, with their offsets found again"] += 1
        names["id"] = "" if names["id"] == fields["passage_id"] else names["id"]
    answers = answers_of(record, context, origin)
    question = question_of(record) if answers or record.name("question") else ""
    if question and record.has("answer") and not answers and not isinstance(fields["answer"], dict | list):
        origin.notes["questions with an empty answer, read as unanswerable"] += 1
    candidates, pooled = _candidates(record, context), record.name("pooled").lower() == "true"
    row = make_example(context, question, answers, **names, candidates=candidates, pooled=pooled)
    # Other data sets have a `source` column too, with another meaning.
    if all(isinstance(fields.get(column), dict | int) for column in SYNTHETIC_COLUMNS):
        source = _span(Record(fields["source"], f"{record.place}, source"), context)
        row.update(round=record.get("round", int), source=source._asdict(), scores=record.get("scores", dict))
    if fields.get("teacher_answers") is not None:
        soft = [(*_span(item, context), item.get("probability", float)) for item in record.children("teacher_answers")]
        row["teacher_answers"] = {key: [item[at] for item in soft] for at, key in enumerate(TEACHER_ANSWERS)}
    if isinstance(relevant := unpacked(fields.get("relevant_documents")), list):
        row["relevant_documents"] = list(map(str, relevant))
    return row | ({"unplaced": record.name("unplaced")} if record.name("unplaced") else {})


def context_of(record: Record) -> str:
    return _checked(record, "context", record.get("context", str, ""), MAX_CONTEXT_CHARACTERS)


def question_of(record: Record) -> str:
    # Trimmed first: one of SQuAD's has 25,000 spaces before it.
    return _checked(record, "question", record.get("question", str, "").strip(), MAX_QUESTION_CHARACTERS)


def answers_of(record: Record, context: str, origin: Origin) -> list[Span]:
    return [place_answer(answer, record.name("question"), context, origin) for answer in given_answers(record, context)]


def _without_context(record: Record, texts: list[str], names: dict[str, Any]) -> Example:
    """Its answers stand in for the context until they are found in the documents."""
    context, answers = join_candidates((text.strip() for text in texts if text.strip()), "\n")
    if not answers or len(context) > MAX_CONTEXT_CHARACTERS:
        raise record.error(f"with no context, it needs an answer of 1 to {MAX_CONTEXT_CHARACTERS:,} characters")
    row = make_example(context, question_of(record), answers, **names, candidates=None, pooled=False)
    return {**row, "unplaced": record.place}


def _checked(record: Record, key: str, text: str, limit: int) -> str:
    if not text.strip():
        raise record.error(f"the {key} is empty")
    if len(text) > limit:
        raise record.error(f"the {key} has {len(text):,} characters; the limit is {limit:,}")
    return text


def _span(record: Record, context: str) -> Span:
    span = Span(record.get("start", int), record.get("end", int))
    if not 0 <= span.start < span.end <= len(context) or not span.of(context).strip():
        raise record.error(f"characters {span.start} to {span.end} hold no text of the context")
    return span


def _candidates(record: Record, context: str) -> list[Span] | None:
    if not isinstance(record.fields.get("candidates"), dict | list):
        return None
    return [_span(candidate, context) for candidate in record.children("candidates")] or None
