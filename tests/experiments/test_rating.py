import csv
import json

import numpy as np
import openpyxl
import pytest
from scipy import stats

from hfselftrain import UsageError
from hfselftrain.cli import main
from hfselftrain.experiments.rating import score_sheets
from tests.support import facts, rows_of, write_lines


@pytest.fixture
def sheet(tmp_path):
    rows = rows_of(facts(6))
    plain = write_lines(tmp_path / "plain.jsonl", rows[1:])
    odd = write_lines(
        tmp_path / "odd.jsonl", [{**row, "question": "=+-@"[at % 4] + "A1"} for at, row in enumerate(rows)]
    )
    files = ["--sheet", str(tmp_path / "sheet.csv"), "--key", str(tmp_path / "key.json")]
    assert main(["rate", "make", f"plain={plain}", f"odd={odd}", *files]) == 0
    assert main(["rate", "make", f"plain={plain}", *files]) == 2  # it would replace the key
    with open(tmp_path / "sheet.csv", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def save(path, rows, delimiter=","):
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return str(path)


def test_the_sheet_is_blind_shuffled_and_free_of_formulas(sheet):
    is_odd = [row[2].endswith("A1") for row in sheet[1:]]
    assert (len(is_odd), sum(is_odd)) == (22, 11)
    assert is_odd not in (sorted(is_odd), sorted(is_odd, reverse=True), [False, True] * 11)
    assert not any(cell.startswith(tuple("=+-@")) or cell in ("odd", "plain") for row in sheet for cell in row)


def test_the_analysis_of_sheets_as_raters_save_them(sheet, tmp_path, capsys):
    header, *rows = sheet
    is_odd = np.array([row[2].endswith("A1") for row in rows])
    marks = np.random.default_rng(0).integers(1, 4, (2, len(rows))) + 2 * ~is_odd
    first, second = ([[*row[:3], int(mark), 3] for row, mark in zip(rows, own, strict=True)] for own in marks)
    first[0][4], first[1][3] = "", f"{first[1][3]},0"
    book = openpyxl.Workbook()
    for row in [[name.title() for name in header], *reversed(second)]:
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    sheets = [save(tmp_path / "a.csv", [header, *first], ";"), str(tmp_path / "b.xlsx")]
    assert main(["rate", "score", *sheets, "--key", str(tmp_path / "key.json")]) == 0
    analysis = json.loads(capsys.readouterr().out)
    fluency, order = analysis["fluency"], np.argsort([row[1] for row in rows], kind="stable")
    plain, odd = (marks.mean(0)[order][is_odd[order] == kind] for kind in (False, True))
    assert fluency["systems"]["odd"] == {"mean": pytest.approx(odd.mean()), "count": 11}
    assert fluency["agreement"][0]["pearson"] == pytest.approx(np.corrcoef(marks)[0, 1])
    assert fluency["differences"][0]["p"] == pytest.approx(stats.ttest_1samp(plain - odd, 0).pvalue)
    assert list(analysis["unrated"].values()) == [1, 0]
    assert analysis["correctness"]["agreement"][0]["pearson"] is analysis["correctness"]["differences"][0]["p"] is None


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [(3, "6", "line 2: fluency is '6'"), (4, "good", "correctness is 'good'"), (0, "q1", "'q1' is not in the key")],
)
def test_a_wrong_cell_is_named(sheet, tmp_path, column, cell, message):
    sheet[1][column] = cell
    with pytest.raises(UsageError, match=message):
        score_sheets([save(tmp_path / "a.csv", sheet)], str(tmp_path / "key.json"))


def test_a_key_of_a_later_format_is_refused(sheet, tmp_path):
    key = tmp_path / "key.json"
    key.write_text(json.dumps({**json.loads(key.read_text()), "format": 2}))
    with pytest.raises(UsageError, match="a later hfselftrain"):
        score_sheets([save(tmp_path / "a.csv", sheet)], str(key))
