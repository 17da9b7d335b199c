import datetime

import openpyxl
import pytest

from hfselftrain import UsageError, load_examples
from hfselftrain.data.sheets.cells import shown

CONTEXT = "The yard opens at six. It has 25% off."


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.25, "0%", "25%"),
        (0.1234, "0.0%", "12.3%"),
        (1200, "#,##0", "1,200"),
        (2.5, '"$"#,##0.00', "$2.50"),
        (-5, "#,##0;(#,##0)", "(5)"),
        (7, "00000", "00007"),
        (7302614823, "General", "7302614823"),
        (0.1 + 0.2, "General", "0.3"),
        (1.5, "# ?/?", "1 1/2"),
        (datetime.datetime(2024, 3, 5), "d mmmm yyyy", "5 March 2024"),
        (datetime.time(18, 5), "h:mm AM/PM", "6:05 PM"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
    ],
)
def test_a_cell_is_what_the_spreadsheet_shows(value, number_format, text):
    assert shown(value, number_format) == text


def workbook(tmp_path, *answers):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer", "context"])
    for number, answer in enumerate(answers):
        book.active.append([f"Question {number}?", answer, CONTEXT])
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def test_one_message_names_every_bad_row_and_its_cause(tmp_path):
    with pytest.raises(UsageError) as error:
        load_examples(workbook(tmp_path, "at six", "=A1", "#N/A", "at seven", 10**17))
    lines = [line for line in str(error.value).splitlines() if ", row " in line]
    for line, row, cause in zip(lines, (3, 4, 5, 6), ("formula", "#N/A", "at seven", "15 digits"), strict=True):
        assert f"row {row}" in line and cause in line


def test_bad_rows_are_skipped_and_named_when_that_is_asked_for(tmp_path, caplog):
    (row,) = load_examples(workbook(tmp_path, "at six", "at seven"), skip_bad_rows=True)
    assert row["answers"]["text"] == ["at six"] and "row 3" in caplog.text


@pytest.mark.parametrize(("name", "encoding", "mark"), [("a.csv", "cp1252", ";"), ("a.txt", "utf-16", "\t")])
def test_what_excel_saves_as_text_is_read(tmp_path, name, encoding, mark):
    lines = ["question", "answer", "context"], ["Où?", "café", "The café costs 5 €."]
    (tmp_path / name).write_bytes("\r\n".join(map(mark.join, lines)).encode(encoding))
    (row,) = load_examples(tmp_path / name)
    assert (row["question"], row["context"]) == ("Où?", "The café costs 5 €.")


def test_a_tsv_cell_may_start_with_a_quoted_phrase(tmp_path):
    (tmp_path / "a.tsv").write_text('question\tanswer\tcontext\nWho?\tAda\t"Blue Moon" is by Ada.\n')
    assert load_examples(tmp_path / "a.tsv")[0]["context"] == '"Blue Moon" is by Ada.'
