"""WikiQA, TrecQA and MS MARCO: a question with judged candidates becomes one example."""

import random
import re
from collections.abc import Iterable, Iterator

from ...errors import UsageError
from ..files import File, read_text
from ..records import Origin, Record, UnknownLayout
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


WIKIQA_COLUMNS = ("QuestionID", "Question", "DocumentTitle", "Sentence", "Label")
WIKIQA_HUB_COLUMNS = ("question_id", "question", "document_title", "answer", "label")


def read_wikiqa(records: Iterable[Record], origin: Origin, columns: tuple[str, ...]) -> Iterator[Example]:
    question_id, question, title, sentence, label = columns
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault((record.name(question_id), record.get(question, str).strip()), []).append(record)
    for (id, text), group in groups.items():
        judged = [(record.get(sentence, str), record.flag(label)) for record in group]
        yield from ranking_example(text, judged, origin, id=id, pooled=False, title=group[0].name(title))


TRECQA_COLUMNS = ("qtext", "label", "atext")
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# The files are not well-formed XML (a bare "&"), so no XML parser reads them.
BLOCK = re.compile(r"<QApairs id=['\"](.*?)['\"]>(.*?)(</QApairs>|(?=<QApairs)|\Z)", re.DOTALL)
# An element's first line holds its words; the others hold tags and a parse.
ELEMENT = re.compile(r"^\s*<(question|positive|negative)>\s*(.*)", re.MULTILINE)


def read_trecqa_xml(path: File, origin: Origin) -> Iterator[Example]:
    blocks = BLOCK.findall(read_text(path))
    if not blocks:
        raise UnknownLayout(f"{path}: no <QApairs> element; TrecQA's is the only XML format that is read")
    for id, body, closing_tag in blocks:
        elements = [(tag, _words(line)) for tag, line in ELEMENT.findall(body)]
        if not closing_tag or not elements or elements[0][0] != "question":
            raise UsageError(f"{path}: <QApairs id='{id}'> is cut short, or does not begin with <question>")
        judged = [(text, tag == "positive") for tag, text in elements[1:]]
        yield from ranking_example(elements[0][1], judged, origin, id=id, pooled=True)


def read_trecqa_csv(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    groups: dict[str, list[tuple[str, bool]]] = {}
    for record in records:
        judged = (_words(record.get("atext", str)), record.flag("label"))
        groups.setdefault(_words(record.get("qtext", str)), []).append(judged)
    for question, group in groups.items():
        yield from ranking_example(question, group, origin, id="", pooled=True)


def _words(line: str) -> str:
    return " ".join(BRACKETS.get(word, word) for word in line.split())


def read_msmarco(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    """QnA 1.1 and 2.1. Most answers are not verbatim, so the selected passages are the answers."""
    for record in records:
        for query in _queries(record):
            judged = [(item.get("passage_text", str), _selected(item)) for item in query.children("passages")]
            yield from ranking_example(query.get("query", str), judged, origin, id=query.name("query_id"), pooled=True)


def _selected(passage: Record) -> bool:
    return passage.has("is_selected") and passage.flag("is_selected")  # the evaluation files have no labels


def _queries(record: Record) -> Iterator[Record]:
    """The official 2.1 file is one object of columns, each keyed by row number."""
    if not isinstance(record.fields.get("query"), dict):
        yield record
        return
    columns = {name: record.get(name, dict, {}) for name in ("query", "query_id", "passages")}
    for key in columns["query"]:
        yield Record({name: column.get(key) for name, column in columns.items()}, f"{record.place}, query {key}")
