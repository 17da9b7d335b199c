"""Blind sheets on which people rate several systems' questions, and the analysis of the filled ones."""

import itertools
import json
import logging
import random
import statistics
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from scipy import stats

from ..data.files import File, file_suffix, read_json
from ..data.loading import load_examples
from ..data.records import Origin, Record, report_bad_rows
from ..data.schema import answer_sentences, iter_rows
from ..data.sheets.delimited import read_delimited
from ..data.sheets.workbook import read_workbook
from ..errors import UsageError
from .tables import write_csv

logger = logging.getLogger(__name__)

CRITERIA = ("fluency", "correctness")
COLUMNS = ("id", "text", "question", *CRITERIA)
FORMAT = 1

Ratings = dict[tuple[str, str], float]  # by question id and criterion


def make_sheet(systems: Mapping[str, str], sheet: Path, key: Path, limit: int | None, seed: int) -> int:
    """Each system's first question about each sentence that all of them asked about. Gives the number of rows."""
    if sheet.suffix.lower() != ".csv" or sheet.resolve() == key.resolve():
        raise UsageError(f"the sheet '{sheet}' must be a .csv file, and the key another file")
    if taken := [path for path in (sheet, key) if path.exists()]:
        raise UsageError(f"'{taken[0]}' exists, and may belong to ratings; choose another name")
    asked = {name: _questions(file) for name, file in systems.items()}
    texts = sorted(set.intersection(*map(set, asked.values())))
    if not texts:
        raise UsageError("there is no sentence that every system asked about; run `ask` on the same text for each")
    if left_out := len(set().union(*asked.values())) - len(texts):
        logger.info("Left out %d sentences: not every system asked about them.", left_out)
    rng = random.Random(seed)
    texts = rng.sample(texts, min(len(texts), limit or len(texts)))
    items = [(source, name) for source in range(len(texts)) for name in systems]
    rng.shuffle(items)
    # A letter first, so that no spreadsheet takes an id for a number; at random, so that another key does not fit.
    ids = [f"q{number:08x}" for number in random.Random(f"{seed}{items}{texts}").sample(range(2**32), len(items))]
    entries = {id: {"system": name, "source": source} for id, (source, name) in zip(ids, items, strict=True)}
    rows = [[id, texts[at], asked[name][texts[at]], "", ""] for id, (at, name) in zip(ids, items, strict=True)]
    try:
        for path in (sheet, key):
            path.parent.mkdir(parents=True, exist_ok=True)
        key.write_text(json.dumps({"format": FORMAT, "systems": list(systems), "questions": entries}), encoding="utf-8")
        write_csv(sheet, [COLUMNS, *rows])
    except OSError as error:
        raise UsageError(f"the sheet or its key cannot be written: {error}") from error
    return len(rows)


def score_sheets(sheets: Sequence[str], key: str) -> dict[str, Any]:
    """One sheet a rater. A question's rating is the mean of those that it got."""
    record = next(iter(read_json(key)), None)
    if record is None or not record.has("format", "systems", "questions"):
        raise UsageError(f"{key} is not a key that `rate make` wrote")
    if record.get("format", int) > FORMAT:
        raise UsageError(f"{key} was written by a later hfselftrain; upgrade to read it")
    if len(set(sheets)) < len(sheets):
        raise UsageError("a sheet is given twice")
    systems, questions = record.get("systems", list), record.get("questions", dict)
    raters = {sheet: _read_sheet(sheet, questions) for sheet in sheets}
    analysis: dict[str, Any] = {"unrated": {sheet: 2 * len(questions) - len(raters[sheet]) for sheet in sheets}}
    for criterion in CRITERIA:
        given = {
            sheet: {id: value for (id, of), value in ratings.items() if of == criterion}
            for sheet, ratings in raters.items()
        }
        means: dict[str, dict[Any, float]] = defaultdict(dict)  # by system and source
        for id, entry in questions.items():
            if values := [ratings[id] for ratings in given.values() if id in ratings]:
                means[entry["system"]][entry["source"]] = statistics.fmean(values)
        analysis[criterion] = {
            "systems": {name: {"mean": _mean(means[name].values()), "count": len(means[name])} for name in systems},
            "agreement": [
                {"raters": pair, **_agreement(*_paired(*map(given.__getitem__, pair)))}
                for pair in itertools.combinations(sheets, 2)
            ],
            "differences": [
                {"systems": pair, **_difference(*_paired(*map(means.__getitem__, pair)))}
                for pair in itertools.combinations(systems, 2)
            ],
        }
    return analysis


def _questions(file: str) -> dict[str, str]:
    """By the sentence that answers them."""
    asked: dict[str, str] = {}
    for row in iter_rows(load_examples(file)):
        for sentence in answer_sentences(row)[:1]:
            asked.setdefault(sentence.of(row["context"]), row["question"])
    if not asked:
        raise UsageError(f"{file} holds no question with an answer; give the output of `ask`")
    return asked


def _read_sheet(path: str, known: Collection[str]) -> Ratings:
    def fit(names: Collection[str]) -> int:
        return int({"id", *CRITERIA} <= {name.lower() for name in names})

    origin, seen, ratings = Origin(path), set(), {}
    file, is_workbook = File.at(path), file_suffix(path) == ".xlsx"
    for raw in read_workbook(file, origin, fit) if is_workbook else read_delimited(file, origin, fit, ",;\t"):
        if not fit(raw.fields):
            raise raw.error(f"a sheet needs the columns id, {' and '.join(CRITERIA)}")
        row = Record({name.lower(): cell for name, cell in raw.fields.items()}, raw.place)
        if (id := row.name("id")) in seen or id not in known:
            raise row.error(f"the id {id!r} {'is given twice' if id in seen else 'is not in the key'}")
        seen.add(id)
        for criterion in filter(row.name, CRITERIA):
            text = row.name(criterion).replace(",", ".")
            if not (text.replace(".", "", 1).isdecimal() and 1 <= float(text) <= 5):
                raise row.error(f"{criterion} is {row.name(criterion)!r}; it must be a number from 1 to 5, or empty")
            ratings[id, criterion] = float(text)
    report_bad_rows(origin.bad_rows)
    if not ratings:
        raise UsageError(f"{path} holds no rating")
    return ratings


def _paired(one: Mapping[Any, float], other: Mapping[Any, float]) -> list[list[float]]:
    return [[side[key] for key in one if key in other] for side in (one, other)]


def _mean(values: Collection[float]) -> float | None:
    return statistics.fmean(values) if values else None


def _agreement(one: list[float], other: list[float]) -> dict[str, Any]:
    varies = len(set(one)) > 1 and len(set(other)) > 1
    return {"pearson": statistics.correlation(one, other) if varies else None, "count": len(one)}


def _difference(one: list[float], other: list[float]) -> dict[str, Any]:
    """A paired t-test, which has no value if the differences are all the same."""
    differences = [first - second for first, second in zip(one, other, strict=True)]
    test = stats.ttest_rel(one, other) if len({round(value, 9) for value in differences}) > 1 else None
    t, p = (None, None) if test is None else map(float, test)
    return {"mean": _mean(differences), "t": t, "p": p, "count": len(differences)}
