"""A sweep's figure: a role's main metric by arm, by round, or along one key of the grid."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from .results import CONTROL, Result, mean_and_spread
from .sweep import ROUND, Sweep, shown

Curves = dict[tuple[str, bool], dict[str, list[float]]]  # by name and whether it is a control, then by x


def draw(sweep: Sweep, results: Sequence[Result], path: Path) -> None:
    """`results` are one role's finished ones. Bars are one standard deviation over seeds."""
    with rc_context({"text.parse_math": False}):  # a name with dollar signs stays text
        height = 4.5 if sweep.figure else 1.2 + 0.3 * len(results)
        figure = Figure(figsize=(8, height), layout="constrained")
        axes, first = figure.subplots(), results[0]
        score = f"{first.role} {first.metric}, {'dev' if sweep.figure == ROUND else first.split}"
        if sweep.figure is None:
            _draw_arms(axes, results)
            axes.set_xlabel(score)
        else:
            _draw_curves(figure, axes, _by_round(results) if sweep.figure == ROUND else _by_key(sweep, results))
            axes.set(xlabel=sweep.figure, ylabel=score)
        axes.grid(alpha=0.3)
        figure.savefig(path, dpi=150)


def _draw_arms(axes: Any, results: Sequence[Result]) -> None:
    for place, result in enumerate(results):
        mean, spread = mean_and_spread(result.values(result.metric))
        axes.errorbar(mean, place, xerr=spread, fmt="o", color="C0", capsize=3)
    axes.set_yticks(range(len(results)), [result.cell.name for result in results])
    axes.invert_yaxis()


def _draw_curves(figure: Figure, axes: Any, curves: Curves) -> None:
    ticks = list(dict.fromkeys(x for curve in curves.values() for x in curve))
    drawn = {key: {x: values for x, values in curve.items() if values} for key, curve in curves.items()}
    drawn = {key: curve for key, curve in drawn.items() if curve}
    controls = [curve for (_, is_control), curve in drawn.items() if is_control]
    has_one_control = all(curve == controls[0] for curve in controls)  # equal lines would hide one another
    colours, lines = list(dict.fromkeys(name for name, _ in curves)), {}
    for (name, is_control), curve in drawn.items():
        label, colour = f"{name}: {CONTROL}" if is_control else name, f"C{colours.index(name)}"
        if is_control and has_one_control:
            label, colour = CONTROL, "black"
        if label not in lines:
            means, spreads = zip(*map(mean_and_spread, curve.values()), strict=True)
            lines[label] = axes.errorbar(
                list(map(ticks.index, curve)),
                means,
                yerr=[spread or 0 for spread in spreads],
                fmt=".:" if is_control else "o-",
                color=colour,
                capsize=3,
            )
    axes.set_xticks(range(len(ticks)), ticks)
    figure.legend(lines.values(), lines, loc="outside right upper", fontsize="small")


def _by_round(results: Sequence[Result]) -> Curves:
    curves: Curves = defaultdict(lambda: defaultdict(list))
    for result in results:
        for run in result.runs.values():
            own = [entry["dev"][result.role] for entry in run.metrics["rounds"]]
            control = [own[0], *(entry["dev"] for entry in run.own[CONTROL]["rounds"])] if CONTROL in run.own else []
            for is_control, rounds in ((False, own), (True, control)):
                for round, scores in enumerate(rounds):
                    curves[result.cell.name, is_control][str(round)] += [scores[result.metric]] if scores else []
    return curves


def _by_key(sweep: Sweep, results: Sequence[Result]) -> Curves:
    ticks = list(map(shown, sweep.grid[str(sweep.figure)]))
    curves: Curves = defaultdict(lambda: {tick: [] for tick in ticks})
    for result in results:
        others = dict(result.cell.point)
        tick = shown(others.pop(str(sweep.figure)))
        name = ", ".join([result.cell.arm, *(f"{key}={shown(value)}" for key, value in others.items())])
        curves[name, False][tick] = result.values(result.metric)
        curves[name, True][tick] = result.values(result.metric, CONTROL)
    return curves
