"""The closing table of a run, and a few of its pairs."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ..runs.layout import Run, kept_arm, read_rows, roles_of

FRACTIONS = ("map", "mrr", "p_at_1", "recall_at_1", "recall_at_5", "recall_at_10", "ndcg_at_10")  # others run to 100
ARM_NAMES = {
    "start": "the model as it was given",
    "supervised": "the one trained on the labels",
    "gold_only": "the control, trained on for longer with the labels alone",
    "self_trained": "the self-trained one",
}
DATA_CAVEATS = {
    "synthetic_dev": "The dev scores are on synthetic questions ({}), so they say little about people's.",
    "synthetic_test": "The test scores are on synthetic questions ({}), which flatter the models that made them.",
    "dev_in_train": "{} dev questions are also in train, so the dev scores are too high.",
    "test_in_train": "{} test questions are also in train or dev, so the test scores are too high.",
    "skipped_files": "Files that could not be read, and were skipped: {}.",
    "skipped_rows": "Bad rows that were skipped: {}.",
}


def format_score(key: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}.{0 if key == 'count' else 3 if key in FRACTIONS else 2}f}"


def verdict(metrics: Mapping[str, Any], role: str) -> str | None:
    """Whether self-training helped this role, in plain words. None when that was not measured."""
    gain = metrics[role].get("gain")
    if gain is None:
        return None
    mean, low, high = (
        gain[key] if gain[key] is None else format_score(gain["metric"], gain[key], "+")
        for key in ("mean", "low", "high")
    )
    change = f"{gain['metric']} {mean} over {gain['over']}"
    if low is None:
        return f"{change}; the test set has too few passages for an interval"
    words = "helped" if gain["low"] > 0 else "hurt" if gain["high"] < 0 else "is not distinguishable from noise"
    return f"{change} (95% interval {low} to {high}): for this seed, self-training {words}"


def kept_note(metrics: Mapping[str, Any], role: str) -> str:
    """Which arm was saved and why, and whether `self_trained` is only another arm's weights."""
    result, kept = metrics[role], kept_arm(metrics, role)
    note = f"The saved {role} is {ARM_NAMES[kept]}"
    dev = {name: scores[result["metric"]] for name, scores in result.get("dev", {}).items()}
    if dev and dev[kept] < max(dev.values()):
        best = max(dev, key=dev.__getitem__)
        note += f": dev is too small to tell it from {best}, and it changed less"
    if (same := result.get("self_trained_is")) and result["test"]:
        note += f". No generated pair changed the weights of the arm self_trained: they are those of {same}"
    return f"{note}."


def saved_round(metrics: Mapping[str, Any], role: str) -> int | None:
    """None for the control, which has rounds of its own."""
    rounds = {"start": -1, "supervised": 0, "gold_only": None}
    return rounds.get(kept_arm(metrics, role), metrics[role]["best_round"])


def caveats(metrics: Mapping[str, Any]) -> list[str]:
    notes = [words.format(count) for key, words in DATA_CAVEATS.items() if (count := metrics["data"].get(key))]
    if metrics["reader"].get("new_head"):
        notes.append(
            "The reader came with no trained head for this task, so it learned that from this run's data alone."
        )
    notes += zero_scores(metrics)
    if not metrics["reader"]["test"]:
        notes.append("There is no test set, and dev also chose the round, so these scores may be optimistic.")
    return notes


def zero_scores(metrics: Mapping[str, Any]) -> list[str]:
    return [
        f"The {role}'s dev {key} is 0 in every round, so it could not choose one."
        for role, key in ((role, metrics[role]["metric"]) for role in roles_of(metrics))
        if {entry["dev"][role].get(key) for entry in metrics["rounds"]} == {0}
    ]


def result_table(run: Run) -> str:
    metrics = run.read_metrics()
    keys = {role: metrics[role]["metric"] for role in roles_of(metrics)}
    rows = [["dev", "new pairs", *(f"{role} {keys[role]}" for role in keys)]]

    def cell(role: str, round: int | None, scores: Mapping[str, float] | None) -> str:
        mark = "*" if saved_round(metrics, role) == round else " "
        return "" if not scores else format_score(keys[role], scores[keys[role]]) + mark

    if any("start_dev" in metrics[role] for role in keys):
        rows.append(["start", "", *(cell(role, -1, metrics[role].get("start_dev")) for role in keys)])
    for entry in metrics["rounds"]:
        scores = (cell(role, entry["round"], entry["dev"][role]) for role in keys)
        rows.append([f"round {entry['round']}", str(entry["selected"]), *scores])
    if any("gold_only" in metrics[role].get("dev", ()) for role in keys):
        rows.append(
            ["gold only", "", *(cell(role, None, metrics[role].get("dev", {}).get("gold_only")) for role in keys)]
        )
    if "teacher" in metrics:
        score = format_score(keys["reader"], metrics["teacher"]["dev"][keys["reader"]])
        rows.append(["teacher", "", *(f"{score} " * (role == "reader") for role in keys)])
    notes = [f"* kept. The loop ended: {metrics['stop_reason']}.", *(kept_note(metrics, role) for role in keys)]
    blocks = ["\n".join([_align(rows), *notes])]
    tables = [(role, "test") for role in keys]
    if "pipeline" in metrics:
        tables.append(("pipeline", "test" if metrics["pipeline"]["test"] else "dev"))
    for role, part in tables:
        if arms := metrics[role][part]:
            names = list([*arms.values()][-1])
            body = [[arm, *(format_score(name, scores[name]) for name in names)] for arm, scores in arms.items()]
            blocks.append(
                "\n".join(filter(None, [_align([[f"{role}, {part}", *names], *body]), verdict(metrics, role)]))
            )
    return "\n\n".join([*blocks, *caveats(metrics)])


def sample_pairs(run: Run, count: int = 4) -> str:
    """Chosen pairs about different passages, at even steps: the first would be the easiest, or the hardest."""
    pairs: dict[str, str] = {}
    for row in read_rows(run.synthetic):
        answer = textwrap.shorten(next(iter(row["answers"]["text"]), "(none)"), 200, placeholder=" ...")
        pairs.setdefault(row["passage_id"], f"  Q: {row['question']}\n  A: {answer}")
    step = max(1, len(pairs) // count)
    shown = list(pairs.values())[step // 2 :: step][:count]
    return "\n\n".join(["Some of the generated pairs that were trained on:", *shown]) if shown else ""


def _align(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )
