"""The public sets that a search is measured on, each as files that `hfselftrain` reads."""

import csv
import json
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import faq_split

from hfselftrain import load_examples
from hfselftrain.data.schema import answer_spans, iter_rows, text_key
from hfselftrain.data.splits import cut_long_passages, distinct_passages

PAPER_PASSAGE_CHARACTERS = 1000


class SearchSet(NamedTuple):
    documents: Path
    questions: Path
    metric: str = "mrr"
    columns: dict[str, str] | None = None


def search_sets(data: Path, folder: Path) -> dict[str, SearchSet]:
    """What has to be unpacked or cut goes into `folder`, once."""
    if not (folder / "ready").exists():
        faq = data / "covidfaq"
        faq_split.main(str(faq / "faq.csv"), str(faq / "rephrased-questions.csv"), str(folder / "faq"))
        with tarfile.open(data / "awsdocs/docs.tar.xz") as archive:
            archive.extractall(folder / "aws", filter="data")
        _cut_papers(data / "covidqa/200423_covidQA.json.gz", folder)
        (folder / "ready").touch()
    machine_learning = data / "mlquestions/passages.jsonl.xz"
    columns = {"question": "Question", "document": "Document_True"}
    return {
        "COVID FAQ, whole sheet": SearchSet(data / "covidfaq/faq.csv", folder / "faq/test.csv"),
        "COVID FAQ, split": SearchSet(folder / "faq/train.csv", folder / "faq/test.csv"),
        "AWS guides": SearchSet(folder / "aws/docs", data / "awsdocs/questions.csv", columns=columns),
        "COVID-QA, dev": SearchSet(folder / "papers.jsonl", folder / "papers-dev.csv", "ndcg_at_10"),
        "COVID-QA": SearchSet(folder / "papers.jsonl", folder / "papers-test.csv", "ndcg_at_10"),
        "MLQuestions, dev": SearchSet(machine_learning, data / "mlquestions/dev.csv", "ndcg_at_10"),
        "MLQuestions": SearchSet(machine_learning, data / "mlquestions/test.csv", "ndcg_at_10"),
    }


def _cut_papers(file: Path, folder: Path) -> None:
    """Each piece of a paper is a document, and answers the questions whose answer overlaps it. A fourth are dev."""
    examples = load_examples(file)
    pieces: dict[str, list[tuple[str, int, int]]] = {}
    with (folder / "papers.jsonl").open("w", encoding="utf-8") as output:
        for number, paper in enumerate(papers := distinct_passages(examples)):
            own = pieces[paper["passage_id"]] = []
            for piece in cut_long_passages(papers.select([number]), PAPER_PASSAGE_CHARACTERS):
                start = paper["context"].index(piece["context"], own[-1][2] if own else 0)
                own.append((f"paper{number}-{len(own)}", start, start + len(piece["context"])))
                print(json.dumps({"document": own[-1][0], "text": piece["context"]}), file=output)
    labels: dict[str, tuple[str, list[str]]] = {}
    for row in iter_rows(examples):
        spans = answer_spans(row)
        holding = [
            name for name, start, end in pieces[row["passage_id"]] if any(s < end and start < e for s, e in spans)
        ]
        labels.setdefault(text_key(row["question"]), (row["question"], []))[1].extend(holding)
    rows = [(question, "|".join(names)) for question, names in labels.values() if names]
    _write(folder / "papers-dev.csv", rows[::4])
    _write(folder / "papers-test.csv", (row for number, row in enumerate(rows) if number % 4))


def _write(path: Path, rows: Iterable[tuple[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("question", "document"), *rows])
