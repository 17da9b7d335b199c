"""A sweep's results as CSV and Markdown."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..reporting.summary import format_score
from ..runs.layout import ROLES
from .results import CONTROL, Gain, Result, baselines, mean_and_spread
from .sweep import Sweep, shown

NOT_RUN = "not run"


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """For a spreadsheet: text that it would take for a formula gets an apostrophe."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell for cell in row]
            for row in rows
        )


def long_rows(sweep: Sweep, results: Sequence[Result]) -> list[list[Any]]:
    """One row for each cell, role and measure."""
    rows: list[list[Any]] = [["arm", *sweep.grid, "role", "split", "seeds", "measure", "mean", "spread", "low", "high"]]
    for result in results:
        point = [value if type(value) in (int, float) else shown(value) for value in result.cell.point.values()]
        names = [result.cell.arm, *point, result.role]
        if not result.runs:
            rows.append([*names, None, 0, NOT_RUN, None, None, None, None])
            continue
        names += [result.split, len(result.runs)]
        measures = {key: result.values(key) for key in result.keys}
        measures[f"{CONTROL} {result.metric}"] = result.values(result.metric, CONTROL)
        rows += [[*names, key, *mean_and_spread(values), None, None] for key, values in measures.items() if values]
        for name, gain in result.gains.items():
            over = f"{result.metric} over {sweep.reference if name == 'reference' else name}"
            rows.append([*names, over, gain.mean, None, *(gain.interval or (None, None))])
    for arm, scores in baselines(results):
        names = [arm, *[None] * len(sweep.grid), "reader", "test", None]
        rows += [[*names, key, value, None, None, None] for key, value in scores.items()]
    return rows


def markdown(sweep: Sweep, results: Sequence[Result]) -> str:
    groups = ([result for result in results if result.role == role] for role in ROLES)
    return "\n\n".join(_role_table(sweep, group) for group in groups if group) + "\n"


def _role_table(sweep: Sweep, results: Sequence[Result]) -> str:
    finished, role = [result for result in results if result.runs], results[0].role
    keys = list(dict.fromkeys(key for result in finished for key in result.keys if key != "count"))
    gains = [name for name in ("reference", CONTROL) if any(name in result.gains for result in finished)]
    splits = " and ".join(dict.fromkeys(result.split for result in finished))
    header = [", ".join(filter(None, [role, splits])), "seeds", *keys, *[CONTROL] * (CONTROL in gains)]
    header += [f"over {sweep.reference if name == 'reference' else name}" for name in gains]
    rows = [header, ["---"] * len(header)]
    for result in results:
        cells = [str(len(result.runs)) if result.runs else NOT_RUN]
        if result.runs:
            cells += [_with_spread(key, result.values(key)) for key in keys]
            cells += [_with_spread(result.metric, result.values(result.metric, CONTROL))] * (CONTROL in gains)
            cells += [_with_interval(result.metric, result.gains.get(name)) for name in gains]
        rows.append([result.cell.name, *cells])
    for arm, scores in baselines(results):
        rows.append([arm, "", *(format_score(key, scores[key]) if key in scores else "" for key in keys)])
    padded = ([*row, *[""] * (len(header) - len(row))] for row in rows)
    table = "\n".join(f"| {' | '.join(map(_as_text, row))} |" for row in padded)
    if not (sweep.search and finished):
        return table
    best = max(finished, key=lambda result: mean_and_spread(result.values(result.metric))[0])
    return f"{table}\n\nThe {role} is best on dev with {_as_text(best.cell.name)}."


def _with_spread(key: str, values: Sequence[float]) -> str:
    parts = mean_and_spread(values) if values else ()
    return " ± ".join(format_score(key, part) for part in parts if part is not None)


def _with_interval(key: str, gain: Gain | None) -> str:
    if gain is None:
        return ""
    ends = " to ".join(format_score(key, end, "+") for end in gain.interval or ())
    return format_score(key, gain.mean, "+") + f" ({ends})" * bool(ends)


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*|<\[]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))
