import csv
import datetime
import gzip
import io
import json

import openpyxl
import pytest
from datasets import Dataset

from hfselftrain import UsageError, load_examples, load_reader
from hfselftrain.data import files
from tests.support import facts, rows_of

CONTEXT = 'Agent 007 paid 1,200 crowns, or 5%.\nNA said "None"; Zoë did not.'
ANSWERS = ["007", "1,200", "5%", "NA", "None", "Zoë"]
TABLE = [["question", "answer", "context"], *([f"Which is {at}?", text, CONTEXT] for at, text in enumerate(ANSWERS))]


def delimited(table, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(table)
    return file.getvalue()


def workbook(table, merge=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in table:
        sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file)
    return file.getvalue()


def objects(header=TABLE[0]):
    return [dict(zip(header, row, strict=True)) for row in TABLE[1:]]


def parquet():
    file = io.BytesIO()
    Dataset.from_list(objects()).to_parquet(file)
    return file.getvalue()


def load(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rows_of(load_examples(tmp_path / name, **options))


AS_NUMBERS = [[row[0], {"007": 7, "1,200": 1200, "5%": 0.05}.get(row[1], row[1]), row[2]] for row in TABLE]
SAVED = {
    "clean.csv": lambda: delimited(TABLE),
    "windows.csv": lambda: "\ufeff" + delimited(TABLE).replace("\n", "\r\n"),
    "semicolons.csv": lambda: "sep=;\n" + delimited(TABLE, delimiter=";"),
    "titled.csv": lambda: delimited(
        [["Questions", "", ""], ['Text, "draft'], [], *TABLE[:3], ["", "", ""], *TABLE[3:]]
    ),
    "padded.csv": lambda: delimited([["", *row, ""] for row in TABLE]),
    "plural.csv": lambda: delimited([[" Questions", "ANSWERS", "Paragraphs"], *TABLE[1:]]),
    "quoted.tsv": lambda: delimited(TABLE, delimiter="\t"),
    "text.xlsx": lambda: workbook([["Our labels"], [], *TABLE]),
    "numbers.xlsx": lambda: workbook(AS_NUMBERS, merge="C2:C7"),
    "list.json": lambda: json.dumps(objects(["Query", "Answer text", "text"])),
    "lines.jsonl": lambda: "\n".join(json.dumps({**row, "answer": [row["answer"]]}) for row in objects()),
    "table.parquet": parquet,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    rows = load(tmp_path, name, SAVED[name]())
    assert [row["answers"] for row in rows] == [
        {"text": [text], "answer_start": [CONTEXT.index(text)]} for text in ANSWERS
    ]
    assert [(row["question"], row["context"]) for row in rows] == [(row[0], CONTEXT) for row in TABLE[1:]]


def test_what_datasets_writes_to_csv_reads_back(tmp_path):
    facts(2).select_columns(["id", "context", "question", "answers"]).to_csv(tmp_path / "a.csv")
    assert load_examples(tmp_path / "a.csv")["answers"][:] == facts(2)["answers"][:]


def test_other_names_are_mapped(tmp_path):
    content = delimited([["Frage", "Antwort", "Text"], *TABLE[1:]])
    rows = load(tmp_path, "a.csv", content, columns={"question": "frage", "answer": "Antwort"})
    assert [row["answers"]["text"][0] for row in rows] == ANSWERS


def test_offsets_repeats_and_empty_answers(tmp_path, caplog):
    context = "Ada built it. Ada sold it."
    table = [
        ["question", "answer", "answer_start", "context"],
        ["Who sold it?", "ada", "", context],
        ["Who?", "Ada", "14.0", context],
        ["who ?", "Ada", "0", context],
        ["Who sank it?", "", "", context],
    ]
    rows = load(tmp_path, "a.csv", delimited(table))
    assert [row["answers"]["answer_start"] for row in rows] == [[14], [14, 0], []]
    for note in ("most like the question: 1", "repeated questions, merged: 1", "read as unanswerable: 1"):
        assert note in caplog.text


def test_without_a_context_answers_are_found_in_the_documents(tmp_path):
    (tmp_path / "a.txt").write_text("The cafe opens at six.\n\nBoats leave at six. The yard opens at Six too.")
    content = "question,answer\nWhen does the yard open?,at Six\nWhen do the boats leave?,at six\n"
    rows = load(tmp_path, "q.csv", content, documents=tmp_path / "a.txt")
    assert [(row["context"][:5], row["answers"]["answer_start"], row["document"]) for row in rows] == [
        ("Boats", [35], "a.txt"),
        ("Boats", [12], "a.txt"),
    ]
    with pytest.raises(UsageError, match=r"q\.csv, line 4: the answer 'noon' is in none of the documents"):
        load(tmp_path, "q.csv", content + "When?,noon\n", documents=tmp_path / "a.txt")
    with pytest.raises(UsageError, match="line 2: there is no context"):
        load_reader("word-count").evaluate(tmp_path / "q.csv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", delimited([*TABLE[:2], ["Who?", "Bo", CONTEXT]]), "a.csv, line 4: the answer 'Bo' is not in"),
        ("a.csv", "question,answer,context\nHow much?,1,200,It is 1,200.", "line 2: 5 cells.*quotation marks"),
        ("a.csv", 'question,answer,context\nWho?,Ada,"Ada won.\nWho?,Bo,Bo won.', "line 2: .*quotation marks"),
        ("a.csv", "Frage,Antwort\nWer?,Ada", r"\['Frage', 'Antwort'\] fit no known layout.*data.columns"),
        ("a.csv", "question,answer,Answers,context\nWho?,Ada,Ada,Ada won.", "both 'answer' and 'Answers'"),
        ("a.csv", "question,best answer,context\nWho?,Ada,Ada won.", "found 'best answer'"),
        ("a.csv", "question,answer,context\nWho?,Ada,", "line 2: the context is empty"),
        ("a.csv", f"question,context\n{'x' * 10_001},Hi.", "10,001 characters; the limit is 10,000"),
        ("a.csv", f"question,context\nWho?,{'x' * 1_000_001}", "the limit is 1,000,000"),
        ("a.xlsx", workbook([TABLE[0], ["When?", datetime.date(2020, 3, 1), "In March 2020."]]), "row 2: .* a date"),
        ("a.xlsx", b"PK", "damaged"),
        ("a.parquet", b"PAR1", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, name, content)


def test_a_file_past_the_limit_is_refused_also_when_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    for name, content in {"a.txt": b"a" * 1001, "a.txt.gz": gzip.compress(b"a" * 1001)}.items():
        with pytest.raises(UsageError, match="the limit of one file"):
            load(tmp_path, name, content)
