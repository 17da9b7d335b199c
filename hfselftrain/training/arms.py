"""The end of a run: the gold-only control, and each arm's test scores."""

import dataclasses
import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from datasets import Dataset

from ..data.schema import Example
from ..data.splits import subsample
from ..metrics.base import Evaluation
from ..metrics.gain import gain_interval
from ..metrics.generation import sharing_meteor
from ..seeds import derive_seed
from .learner import START, Learner, Weights
from .tracking import seconds_since

logger = logging.getLogger(__name__)


@dataclass
class Update:
    """What a round trained on."""

    round: int
    synthetic: list[Example]
    gold: list[Example]
    closing_gold: list[Example]  # trained on alone, afterwards

    def stages(self) -> list[list[Example]]:
        return [self.synthetic + self.gold, *filter(None, [self.closing_gold])]


def compare_arms(learner: Learner, updates: Sequence[Update], gold: Sequence[Example], test: Dataset) -> dict[str, Any]:
    """The role's entries of metrics.json: `test`, `gain` and, unless there is no `gold` to train it on, the control."""
    role, folder, control, began = learner.role, learner.folder, None, time.monotonic()
    result: dict[str, Any] = {}
    was_updated = any(any(learner.steps[update.round]) for update in updates)
    if was_updated and gold:
        control, history = train_gold_only(learner, updates, gold)
        result["gold_only"] = {"best_round": control.kept_round, "rounds": history}
    arms = {**learner.run.baselines(role, test), **evaluate_arms(learner, control, test)}
    result["test"] = {name: evaluation.metrics for name, evaluation in arms.items()}
    if was_updated:
        result["gain"] = measure_gain(arms, role.metric, derive_seed(learner.run.args.seed, "gain"))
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


@sharing_meteor()
def evaluate_arms(learner: Learner, control: Learner | None, test: Dataset) -> dict[str, Evaluation]:
    """Each arm on the test set. Arms with the same weights are scored once."""
    arms: dict[str, Weights] = {"start": learner.weights[START]} if START in learner.weights else {}
    arms["supervised"] = learner.weights[0]
    if control is not None:
        arms["gold_only"] = (learner if control.kept_round <= 0 else control).weights[control.kept_round]
    arms["self_trained"] = learner.weights[learner.kept_round]
    evaluations: dict[int, Evaluation] = {}
    for name, weights in arms.items():
        if id(weights) not in evaluations:
            logger.info("Testing the %s: %s.", learner.role.name, name)
            learner.restore(weights)
            evaluations[id(weights)] = learner.run.evaluation(learner.role, test)
    return {name: evaluations[id(weights)] for name, weights in arms.items()}


def measure_gain(arms: dict[str, Evaluation], metric: str, seed: int) -> dict[str, Any]:
    """The self-trained arm against the best of the others; on a tie, the later and so stricter one."""
    others = [name for name in reversed(arms) if name != "self_trained"]
    over = max(others, key=lambda name: arms[name].metrics[metric])
    low, high = gain_interval(arms["self_trained"], arms[over], seed) or (None, None)
    mean = arms["self_trained"].metrics[metric] - arms[over].metrics[metric]
    return {"metric": metric, "over": over, "mean": mean, "low": low, "high": high}
