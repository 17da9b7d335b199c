"""The end of a run: the gold-only control, the choice among the arms on dev, and their test scores."""

import dataclasses
import itertools
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from datasets import Dataset

from ..data.schema import Example
from ..data.splits import subsample
from ..metrics.base import Evaluation
from ..metrics.gain import Counts, gain_interval, standard_errors
from ..metrics.generation import sharing_meteor
from ..seeds import derive_seed
from .learner import START, Learner, Weights
from .tracking import seconds_since

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass
class Update:
    """What a round trained on."""

    round: int
    synthetic: list[Example]
    gold: list[Example]
    closing_gold: list[Example]  # trained on alone, afterwards

    def stages(self) -> list[list[Example]]:
        return [self.synthetic + self.gold, *filter(None, [self.closing_gold])]


class Arm(NamedTuple):
    weights: Weights
    dev: dict[str, float]
    counts: Counts


class Arms:
    """What a learner could end with, from the arm that changed least to the one that changed most."""

    def __init__(self, learner: Learner, updates: Sequence[Update], gold: Sequence[Example]) -> None:
        """With no `gold`, there is no control."""
        self.learner, self.updates, self.gold, self.folder = learner, updates, gold, learner.folder
        self.role, self.was_updated = learner.role, learner.is_changed_in(1, len(updates))

    @cached_property
    def control(self) -> tuple[Learner, list[dict]] | None:
        return train_gold_only(self.learner, self.updates, self.gold) if self.was_updated and self.gold else None

    @cached_property
    def all(self) -> dict[str, Arm]:
        learner = self.learner
        rounds = {"start": (learner, START)} if START in learner.weights else {}
        rounds["supervised"] = learner, 0
        if self.control is not None:
            control = self.control[0]
            rounds["gold_only"] = learner if control.kept_round <= 0 else control, control.kept_round
        rounds["self_trained"] = learner, learner.kept_round
        return {name: Arm(own.weights[at], own.scores[at], own.counts[at]) for name, (own, at) in rounds.items()}

    def choose(self) -> dict[str, Any]:
        """The role's entries of metrics.json that say what is saved."""
        learner = self.learner
        is_self_trained = learner.is_changed_in(1, learner.kept_round)
        is_start = START in learner.weights and not learner.is_changed_in(0, learner.kept_round)
        own = "self_trained" if is_self_trained else "start" if is_start else "supervised"
        result: dict[str, Any] = {"kept": own} | ({} if is_self_trained else {"self_trained_is": own})
        if learner.loop.keep == "winner" and learner.scores[0]:
            result |= self.folder.stage(f"winner-{self.role.name}", self._compete)
        return result

    def test(self, test: Dataset) -> dict[str, Any]:
        """Its entries `test`, `gain` and the control's."""
        role, folder, run, began = self.role, self.folder, self.learner.run, time.monotonic()
        with sharing_meteor():
            arms = {**run.baselines(role, test), **self.each(lambda: run.evaluation(role, test), "Testing")}
        result = {**self._control_entry(), "test": {name: evaluation.metrics for name, evaluation in arms.items()}}
        if self.was_updated:
            result["gain"] = measure_gain(arms, role.metric, derive_seed(run.args.seed, "gain"))
        for name, evaluation in arms.items():
            if evaluation.predictions:
                folder.write_rows(folder.arm_predictions(role.name, name), evaluation.predictions)
        counts = (
            {"arm": name, "counts": {passage: row.tolist() for passage, row in evaluation.passage_counts.items()}}
            for name, evaluation in arms.items()
        )
        folder.write_rows(folder.test_counts(role.name), counts)
        written = [folder.test_counts(role.name), *(folder.arm_predictions(role.name, name) for name in arms)]
        return {**result, "files": folder.on_disk(lambda: folder.sizes(written)), "test_seconds": seconds_since(began)}

    def each(self, work: Callable[[], Result], doing: str) -> dict[str, Result]:
        """`work` with each arm's weights in the model. Arms with the same weights share it."""
        results: dict[int, Result] = {}
        for name, arm in self.all.items():
            if id(arm.weights) not in results:
                logger.info("%s the %s: %s.", doing, self.role.name, name)
                self.learner.restore(arm.weights)
                results[id(arm.weights)] = work()
        return {name: results[id(arm.weights)] for name, arm in self.all.items()}

    def restore(self, result: Mapping[str, Any]) -> bool:
        """Leave the model with the weights that were kept. True if they are not those of the learner's kept round."""
        learner, name = self.learner, result["kept"]
        if name == "gold_only":
            weights = self.folder.read_weights(result["weights"]) or {}
        else:
            weights = learner.weights[{"start": START, "supervised": 0}.get(name, learner.kept_round)]
        learner.restore(weights)
        return weights is not learner.weights[learner.kept_round]

    def _compete(self) -> dict[str, Any]:
        kept = winner(self.all, self.role.metric)
        result = {"kept": kept, "dev": {name: arm.dev for name, arm in self.all.items()}, **self._control_entry()}
        if kept == "gold_only" and self.control:
            result["weights"] = self.control[0].files[self.control[0].kept_round]
        return result

    def _control_entry(self) -> dict[str, Any]:
        if self.control is None:
            return {}
        return {"gold_only": {"best_round": self.control[0].kept_round, "rounds": self.control[1]}}


def winner(arms: Mapping[str, Arm], metric: str) -> str:
    """The first arm that the best one beats by no more than a standard error."""
    best = max(arms.values(), key=lambda arm: arm.dev[metric])

    def is_beaten(arm: Arm) -> bool:
        if best.counts and arm.counts:
            return standard_errors(best.counts, arm.counts) > 1
        return arm.dev[metric] < best.dev[metric]

    return next(name for name, arm in arms.items() if not is_beaten(arm))


def train_gold_only(learner: Learner, updates: Sequence[Update], gold: Sequence[Example]) -> tuple[Learner, list[dict]]:
    """Replay the rounds from round 0's weights, with gold rows in place of the synthetic ones.

    The seeds, schedule, number of steps and choice on dev are the same, as more steps alone raise scores.
    """
    control, history = learner.control(), []
    for update in updates:
        fresh = subsample(gold, len(update.synthetic), derive_seed(learner.run.args.seed, "gold_only", update.round))
        stand_ins = list(itertools.islice(itertools.cycle(fresh), len(update.synthetic)))
        stages = dataclasses.replace(update, synthetic=stand_ins).stages()
        done = control.run_round(stages, update.round, steps=learner.steps[update.round], label="Gold only, round")
        history.append({"round": update.round, "steps": sum(done["steps"]), "dev": done["dev"]})
    return control, history


def measure_gain(arms: dict[str, Evaluation], metric: str, seed: int) -> dict[str, Any]:
    """The self-trained arm against the best of the others; on a tie, the later and so stricter one."""
    others = [name for name in reversed(arms) if name != "self_trained"]
    over = max(others, key=lambda name: arms[name].metrics[metric])
    low, high = gain_interval(arms["self_trained"], arms[over], seed) or (None, None)
    mean = arms["self_trained"].metrics[metric] - arms[over].metrics[metric]
    return {"metric": metric, "over": over, "mean": mean, "low": low, "high": high}
