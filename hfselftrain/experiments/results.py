"""What a sweep's finished runs measured: means over seeds, and paired gains."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..metrics.base import mean_of_counts
from ..metrics.gain import Counts, paired_interval
from ..metrics.generation import bleu_of_counts
from ..runs.layout import ROLES, Run, read_rows
from ..seeds import derive_seed
from .sweep import Cell, Sweep

KEPT, CONTROL = "self_trained", "gold_only"
MODEL_ARMS = ("start", "supervised", CONTROL, KEPT)


@dataclass
class RoleRun:
    """One role of a finished run."""

    folder: Run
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
        rows = read_rows(self.folder.test_counts(self.role)) if self.own["test"] else ()
        return next((row["counts"] for row in rows if row["arm"] == arm), None)


@dataclass
class Gain:
    mean: float
    interval: tuple[float, float] | None


@dataclass
class Result:
    """One role of one cell."""

    cell: Cell
    role: str
    runs: dict[int, RoleRun]  # the finished ones, by seed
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
        folders = {seed: Run(sweep.run_folder(cell, seed)) for seed in sweep.seeds}
        finished = {seed: run.read_metrics() for seed, run in folders.items() if run.is_finished}
        for role in cell.roles:
            results.append(
                Result(
                    cell,
                    role,
                    {seed: run for seed in finished if (run := RoleRun(folders[seed], role, finished[seed])).scores()},
                )
            )
    references = [result for result in results if result.cell.arm == sweep.reference]
    for result in results:
        compared = {CONTROL: (result, CONTROL)}
        for other in references:
            if other is not result and (other.role, other.cell.point) == (result.role, result.cell.point):
                compared["reference"] = other, KEPT
        result.gains = {name: gain for name, other in compared.items() if (gain := _gain(result, *other))}
    return sorted(results, key=lambda result: ROLES.index(result.role))


def _gain(result: Result, other: Result, arm: str) -> Gain | None:
    """Over the seeds that both have finished."""
    pairs = [(run, other.runs[seed]) for seed, run in result.runs.items() if seed in other.runs]
    scores = [(ours.scores(), theirs.scores(arm)) for ours, theirs in pairs]
    if not pairs or (result.metric, result.split) != (other.metric, other.split):
        return None
    gains = [ours[result.metric] - theirs[result.metric] for ours, theirs in scores if ours and theirs]
    if not gains:
        return None
    counts = [(ours.counts(KEPT), theirs.counts(arm)) for ours, theirs in pairs]
    paired = [(ours, theirs) for ours, theirs in counts if ours and theirs]
    metric = bleu_of_counts if result.role == "generator" else mean_of_counts
    return Gain(float(np.mean(gains)), paired_interval(paired, metric, derive_seed("sweep")))
