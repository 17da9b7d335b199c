"""report.html: one self-contained page about a run."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.schema import Example, answer_spans
from ..generators.checks import DROP_REASONS
from ..runs.layout import Run, read_rows, roles_of
from .summary import caveats, format_score, kept_note, saved_round, verdict

SAMPLES = 6
CONTEXT_CHARACTERS = 240  # shown on each side of an answer
COMMON_WORDS = 8
LENGTH_EDGES = (1, 5, 8, 11, 14, 17)  # in words; the last group is open


def render_report(run: Run) -> str:
    metrics, chosen, rejected = run.read_metrics(), [], []
    roles = roles_of(metrics)
    funnels = [entry for entry in (*metrics["rounds"], metrics.get("empty_round", {})) if "candidates" in entry]
    for entry in funnels:
        rows = list(read_rows(run.rows(entry["round"], "candidates")))
        chosen += _spread([row for row in rows if row["selected"]])
        rejected += _spread([row for row in rows if not row["selected"]])
    files = {"labelled": run.rows(0, "questions"), "generated": run.synthetic}
    questions = {name: [row["question"] for row in read_rows(file)] for name, file in files.items()}
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("report.html").render(
        name=run.path.resolve().name,
        metrics=metrics,
        roles=roles,
        verdicts={role: verdict(metrics, role) for role in roles},
        kept={role: kept_note(metrics, role) for role in roles},
        saved_rounds={role: saved_round(metrics, role) for role in roles},
        search_verdict="pipeline" in metrics and verdict(metrics, "pipeline"),
        caveats=caveats(metrics),
        curves={role: _curves(metrics, role) for role in roles if metrics["rounds"][0]["dev"][role]},
        funnels=funnels,
        drop_reasons=DROP_REASONS,
        distributions={"First word": _first_words(questions), "Length in words": _lengths(questions)},
        samples={"Chosen": list(map(_shown, _spread(chosen))), "Rejected": list(map(_shown, _spread(rejected)))},
        stages=list(dict.fromkeys(stage for entry in reversed(metrics["rounds"]) for stage in entry["seconds"])),
        format_score=format_score,
    )


def _spread(rows: Sequence[Example]) -> list[Example]:
    """At even steps: the first ones alone would all be about one passage."""
    return [rows[index * len(rows) // min(SAMPLES, len(rows))] for index in range(min(SAMPLES, len(rows)))]


def _shown(row: Example) -> dict[str, Any]:
    context, (start, end) = row["context"], next(iter(answer_spans(row)), (0, 0))
    first, last = max(0, start - CONTEXT_CHARACTERS), end + CONTEXT_CHARACTERS
    return {
        **row,
        "before": "…" * (first > 0) + context[first:start],
        "answer": context[start:end],
        "after": context[end:last] + "…" * (last < len(context)),
    }


def _curves(metrics: Mapping[str, Any], role: str) -> dict[str, Any]:
    """Dev scores as (round, score) points, where the start is round -1, and the range that holds them."""
    result, key = metrics[role], metrics[role]["metric"]
    own = [(-1, result["start_dev"][key])] if "start_dev" in result else []
    own += [(entry["round"], entry["dev"][role][key]) for entry in metrics["rounds"] if entry["dev"][role]]
    control = [
        (entry["round"], entry["dev"][key]) for entry in result.get("gold_only", {}).get("rounds", ()) if entry["dev"]
    ]
    scores = [score for _, score in own + control]
    margin = 0.1 * (max(scores) - min(scores)) or 0.01
    return {
        "own": own,
        "control": control and [(0, dict(own)[0]), *control],
        "low": max(0, min(scores) - margin),
        "high": max(scores) + margin,
    }


def _shares(groups: Mapping[str, Counter[str]], labels: Sequence[str]) -> list[tuple[str, dict[str, float]]]:
    return [
        (label, {name: counts[label] / counts.total() for name, counts in groups.items() if counts}) for label in labels
    ]


def _first_words(questions: Mapping[str, list[str]]) -> list[tuple[str, dict[str, float]]]:
    words = {
        name: ["".join(re.findall(r"\w{1,20}", text.lower())[:1]) for text in texts]
        for name, texts in questions.items()
    }
    commonness: dict[str, float] = defaultdict(float)
    for group in words.values():
        for word in filter(None, group):
            commonness[word] += 1 / len(group)
    labels = sorted(commonness, key=lambda word: -commonness[word])[:COMMON_WORDS]
    counts = {name: Counter(word if word in labels else "(other)" for word in group) for name, group in words.items()}
    return _shares(counts, [*labels, "(other)"])


def _lengths(questions: Mapping[str, list[str]]) -> list[tuple[str, dict[str, float]]]:
    labels = [f"{low} to {high - 1}" for low, high in pairwise(LENGTH_EDGES)]
    labels.append(f"{LENGTH_EDGES[-1]} or more")
    counts = {
        name: Counter(labels[place] for place in np.digitize([len(text.split()) for text in texts], LENGTH_EDGES[1:]))
        for name, texts in questions.items()
    }
    return _shares(counts, labels)
