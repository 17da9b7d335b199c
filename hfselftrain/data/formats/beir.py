"""Generated pairs as a test set for retrieval, in the BEIR layout."""

import json
from collections.abc import Iterable
from pathlib import Path

from ...errors import UsageError
from ..schema import Example, digest, text_key


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"'{folder}' is not empty; choose another folder")


def write_beir(folder: Path, passages: Iterable[Example], pairs: Iterable[Example]) -> int:
    """Returns the number of queries: a question that was asked about several passages is one, with all as relevant."""
    queries: dict[str, dict] = {}
    judgements = []
    for pair in pairs:
        id = digest(text_key(pair["question"]))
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
