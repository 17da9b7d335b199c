"""Generated pairs as a test set for retrieval: which are fit for one, and the BEIR layout."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..errors import UsageError
from .files import read_json
from .schema import Example, candidate_spans, digest, normalise
from .search import terms
from .sentences import split_sentences

TRAINED_FILE = "trained_sentences.json"
# English. The first finds a mention of the text itself; the second a subject that only the text can name.
ABOUT_THE_TEXT = re.compile(
    r"\b(?:(?:the|this|that|these|given|above) (?:passage|text|article|paragraph|sentence|excerpt|context|document|"
    r"review|reviewer|author|writer|speaker|narrator|paper|study|section|page|table|figure)s?\b(?! (?:of|by) )|"
    r"being (?:reviewed|discussed|described)|"
    r"(?:mentioned|described|discussed|shown|listed)(?: above| below| here)?\W*$)",
    re.IGNORECASE,
)
UNNAMED_SUBJECT = re.compile(
    r"\b(?:he|she|they|him|his|her|them|their|this|these|those)\b|(?<=.)\b(?:is|was|does|did) it\b(?! take)"
)
VAGUE_WORDS = frozenset(
    terms(
        "name kind type thing item product person people purpose main idea topic example "
        "use used called happen happened say said mean"
    )
)


def stands_alone(question: str) -> bool:
    """Whether the question means something to a person who has not seen its passage."""
    if ABOUT_THE_TEXT.search(question) or not set(terms(question)) - VAGUE_WORDS:
        return False
    pronoun = UNNAMED_SUBJECT.search(question.lower())
    return pronoun is None or len(set(terms(question[: pronoun.start()])) - VAGUE_WORDS) >= 2


def trained_sentences(rows: Iterable[Example]) -> list[str]:
    """Digests of the sentences that the rows' questions were about. They give away none of the text."""
    texts = {text for row in rows for text in (row["answers"]["text"] if row["pooled"] else [row["context"]])}
    return sorted({key for text in texts for key, _ in _sentence_digests(text)})


def read_trained(run: str) -> set[str]:
    path = Path(run).expanduser() / TRAINED_FILE
    if not path.is_file():
        raise UsageError(f"'{run}' is not the folder of a finished run, which alone knows what it trained on")
    return set(next(read_json(str(path))).get("sentences", list))


def was_trained_on(passage: Example, trained: Collection[str]) -> bool:
    """By sentences, as the run may have cut the text otherwise. A few stock phrases in common do not count."""
    sentences = [found for span in candidate_spans(passage) for found in _sentence_digests(span.of(passage["context"]))]
    return sum(length for key, length in sentences if key in trained) > 0.15 * sum(length for _, length in sentences)


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"'{folder}' is not empty; choose another folder")


def write_beir(folder: Path, passages: Iterable[Example], pairs: Iterable[Example]) -> int:
    """Returns the number of queries: a question that was asked about several passages is one, with all as relevant."""
    queries: dict[str, dict] = {}
    judgements = []
    for pair in pairs:
        id = digest(normalise(pair["question"]))
        metadata = {"answer": pair["answers"]["text"][0], "labelled_by": "model"}
        queries.setdefault(id, {"_id": id, "text": pair["question"], "metadata": metadata})
        judgements.append((id, pair["passage_id"]))
    corpus = (
        {
            "_id": row["passage_id"],
            "title": row["title"],
            "text": row["context"],
            "metadata": {"document": row["document"]},
        }
        for row in passages
    )
    files = {
        "corpus.jsonl": map(json.dumps, corpus),
        "queries.jsonl": map(json.dumps, queries.values()),
        "qrels/test.tsv": ["query-id\tcorpus-id\tscore", *(f"{query}\t{passage}\t1" for query, passage in judgements)],
        "qrels/test.trec": [f"{query} 0 {passage} 1" for query, passage in judgements],
    }
    try:
        (folder / "qrels").mkdir(parents=True)
        for name, lines in files.items():
            with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise UsageError(f"'{folder}' cannot be written: {error.strerror}") from error
    return len(queries)


def _sentence_digests(text: str) -> Iterator[tuple[str, int]]:
    plain = (normalise(span.of(line)) for line in text.splitlines() for span in split_sentences(line))
    return ((digest(sentence), len(sentence)) for sentence in plain)
