"""WikiQA: the official TSV files and the Hub's layout, one row a candidate sentence."""

from collections.abc import Iterable, Iterator

from ..records import Origin, Record
from ..schema import Example
from .ranking import ranking_example

OFFICIAL_COLUMNS = ("QuestionID", "Question", "DocumentTitle", "Sentence", "Label")
HUB_COLUMNS = ("question_id", "question", "document_title", "answer", "label")


def read(records: Iterable[Record], origin: Origin, columns: tuple[str, ...]) -> Iterator[Example]:
    question_id, question, title, sentence, label = columns
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault((record.name(question_id), record.get(question, str).strip()), []).append(record)
    for (id, text), group in groups.items():
        judged = [(record.get(sentence, str), record.flag(label)) for record in group]
        yield from ranking_example(text, judged, origin, id=id, pooled=False, title=group[0].name(title))
