"""What a sweep's finished runs measured: means over seeds, and paired gains."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..data.files import read_json
from ..metrics.base import mean_of_counts
from ..metrics.gain import Counts, paired_interval
from ..metrics.generation import bleu_of_counts
from ..reporting.summary import COUNTS_FILE, ROLES, read_metrics
from ..seeds import derive_seed
from .sweep import Cell, Sweep

KEPT, CONTROL = "self_trained", "gold_only"
MODEL_ARMS = ("start", "supervised", CONTROL, KEPT)


@dataclass
class Run:
    """One role of a finished run."""

    folder: Path
    role: str
    metrics: dict[str, Any]

    @property
    def own(self) -> dict[str, Any]:
        return self.metrics[self.role]

    def scores(self, arm: str = KEPT) -> dict[str, float] | None:
        """On test or, where there is none, the kept round's on dev."""
        if self.own["test"] or arm != KEPT:
            return self.own["test"].get(arm)
        best = self.own["best_round"]
        return self.own["start_dev"] if best < 0 else self.metrics["rounds"][best]["dev"][self.role]

    def counts(self, arm: str) -> Counts | None:
        rows = read_json(str(self.folder / COUNTS_FILE.format(role=self.role))) if self.own["test"] else ()
        return next((row.fields["counts"] for row in rows if row.fields["arm"] == arm), None)


@dataclass
class Gain:
    mean: float
    interval: tuple[float, float] | None


@dataclass
class Result:
    """One role of one cell."""

    cell: Cell
    role: str
    runs: dict[int, Run]  # the finished ones, by seed
    gains: dict[str, Gain] = field(default_factory=dict)  # over the "reference" arm, and over its own control

    @property
    def metric(self) -> str:
        return next(iter(self.runs.values())).own["metric"]

    @property
    def split(self) -> str:
        return "test" if all(run.own["test"] for run in self.runs.values()) else "dev"

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for run in self.runs.values() for key in run.scores() or ()))

    def values(self, key: str, arm: str = KEPT) -> list[float]:
        return [scores[key] for run in self.runs.values() if key in (scores := run.scores(arm) or {})]


def baselines(results: Sequence[Result]) -> list[tuple[str, dict[str, float]]]:
    """The runs' test arms that need no model, such as always abstaining. Runs that agree give one."""
    arms = (entry for result in results for run in result.runs.values() for entry in run.own["test"].items())
    return list({(arm, *scores.values()): (arm, scores) for arm, scores in arms if arm not in MODEL_ARMS}.values())


def mean_and_spread(values: Sequence[float]) -> tuple[float, float | None]:
    """The spread is the standard deviation over seeds; one seed has none."""
    return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def collect(sweep: Sweep) -> list[Result]:
    results = []
    for cell in sweep.cells:
        folders = {seed: sweep.run_folder(cell, seed) for seed in sweep.seeds}
        # The report is the last thing that a run writes.
        finished = {seed: read_metrics(path) for seed, path in folders.items() if (path / "report.html").exists()}
        for role in cell.roles:
            results.append(Result(cell, role, {seed: Run(folders[seed], role, finished[seed]) for seed in finished}))
    references = [result for result in results if result.cell.arm == sweep.reference]
    for result in results:
        rivals = {CONTROL: (result, CONTROL)}
        for other in references:
            if other is not result and (other.role, other.cell.point) == (result.role, result.cell.point):
                rivals["reference"] = other, KEPT
        result.gains = {name: gain for name, rival in rivals.items() if (gain := _gain(result, *rival))}
    return sorted(results, key=lambda result: ROLES.index(result.role))


def _gain(result: Result, rival: Result, arm: str) -> Gain | None:
    """Over the seeds that both have finished."""
    pairs = [(run, rival.runs[seed]) for seed, run in result.runs.items() if seed in rival.runs]
    scores = [(ours.scores(), theirs.scores(arm)) for ours, theirs in pairs]
    if not pairs or (result.metric, result.split) != (rival.metric, rival.split):
        return None
    gains = [ours[result.metric] - theirs[result.metric] for ours, theirs in scores if ours and theirs]
    if not gains:
        return None
    counts = [(ours.counts(KEPT), theirs.counts(arm)) for ours, theirs in pairs]
    paired = [(ours, theirs) for ours, theirs in counts if ours and theirs]
    metric = bleu_of_counts if result.role == "generator" else mean_of_counts
    return Gain(float(np.mean(gains)), paired_interval(paired, metric, derive_seed("sweep")))
