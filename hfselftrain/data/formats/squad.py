"""SQuAD 1.1 and 2.0 JSON: articles, their paragraphs, and those paragraphs' questions."""

from collections.abc import Iterable, Iterator

from ..records import Origin, Record
from ..schema import Example, make_example
from ..sheets.rows import answers_of, context_of, question_of


def read(records: Iterable[Record], origin: Origin) -> Iterator[Example]:
    for record in records:
        for article in record.children("data") if record.has("data") else [record]:
            title = article.name("title")
            for paragraph in article.children("paragraphs"):
                context = context_of(paragraph)
                document = title or paragraph.name("document_id") or origin.name
                questions = paragraph.children("qas")
                if not questions:
                    yield make_example(context, title=title, document=document)
                for item in questions:
                    item.fields.setdefault("answer", item.fields.get("answers"))
                    question, answers = question_of(item), answers_of(item, context, origin)
                    yield make_example(context, question, answers, id=item.name("id"), title=title, document=document)
