"""The `passage` task's data: whole passages as answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..text.sentences import Span
from .schema import Example, digest, join_candidates, make_example, normalise, text_key, with_answers


def passage_key(text: str) -> str:
    """The same for copies that differ only in case, spacing or punctuation.

    The first release left symbols out of it. Its key stays as the first part, which orders a corpus and stands in
    stored predictions.
    """
    plain, whole = normalise(text), text_key(text)
    return digest(plain or text) + (f"-{digest(whole)[:8]}" if whole != plain else "")


def positive_texts(row: Example) -> list[str]:
    """The passages that answer a labelled row: its context, or its answers if they are passages of their own."""
    texts = row["answers"]["text"]
    return texts if row.get("unplaced") or row["pooled"] or not texts else [row["context"]]


def whole_passage_rows(rows: Iterable[Example]) -> list[Example]:
    """A row for each question and passage that answers it, whose one candidate and answer is that passage."""
    whole = []
    for row in rows:
        for number, text in enumerate(positive_texts(row)):
            names = {
                "id": row["id"] + f"#{number + 1}" * bool(number),
                "title": row["title"],
                "document": row["document"],
            }
            span = Span(0, len(text))
            placed = make_example(text, row["question"], [span], **names, candidates=[span], pooled=False)
            whole.append(placed | {key: row[key] for key in ("relevant_documents",) if row.get(key)})
    return whole


def answers_by_question(rows: Iterable[Example]) -> dict[str, set[str]]:
    """For each normalised question, the keys of all passages that any row gives as its answer."""
    keys: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        keys[text_key(row["question"])].update(map(passage_key, positive_texts(row)))
    return dict(keys)


def documents_by_question(rows: Iterable[Example]) -> dict[str, set[str]]:
    """Likewise the documents, for the questions whose labels are those."""
    names: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row.get("relevant_documents"):
            names[text_key(row["question"])].update(row["relevant_documents"])
    return dict(names)


def with_candidates(row: Example, texts: Sequence[str]) -> Example:
    """The question over these passages, with no label. It keeps its `passage_id`, by which repeats are found."""
    context, spans = join_candidates(texts, "\n")
    candidates = {"start": [span.start for span in spans], "end": [span.end for span in spans]}
    return with_answers({**row, "context": context, "candidates": candidates, "pooled": True}, [])


def documents_of(passage: Example) -> list[str]:
    return [passage["document"], *(passage.get("also_in") or ())]


def each_once(passages: Iterable[Example]) -> dict[str, Example]:
    """By their keys. A repeat adds its document to the first, and its title if that has none."""
    distinct: dict[str, Example] = {}
    others: dict[str, dict[str, None]] = defaultdict(dict)
    for row in passages:
        first = distinct.setdefault(key := passage_key(row["context"]), row)
        others[key].update(dict.fromkeys(name for name in documents_of(row) if name != first["document"]))
        if row["title"] and not first["title"]:
            distinct[key] = {**first, "title": row["title"]}
    return {key: {**row, "also_in": list(others[key]) or None} for key, row in distinct.items()}


def faq_questions(rows: Iterable[Example]) -> list[tuple[str, str]]:
    """The question of each row that came with a whole answer and no context, beside that answer's key."""
    own = (row for row in rows if row.get("unplaced") and row.get("relevant_documents") is None)
    return list(dict.fromkeys((row["question"], passage_key(text)) for row in own for text in positive_texts(row)))
