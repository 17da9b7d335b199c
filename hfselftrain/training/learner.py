"""A role as it goes through the rounds: its updates, its dev scores and its best weights."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import TrainerCallback

from ..data.schema import Example, iter_rows
from ..readers.base import Reader
from ..roles.base import Role
from ..seeds import derive_seed
from .steps import check_fields, take_steps, training_arguments

START = -1  # the "round" of a trained model as it was given

Weights = dict[str, Tensor]


class Learner:
    def __init__(
        self,
        role: Role,
        training: Mapping[str, Any],
        update: Mapping[str, Any],
        *,
        dev: Dataset,
        seed: int,
        work_folder: Path,
        callbacks: Sequence[TrainerCallback] = (),
    ) -> None:
        self.role, self.dev, self.seed, self.work_folder, self.callbacks = role, dev, seed, work_folder, callbacks
        check_fields(training, f"{role.name}.training.")
        check_fields(update, f"{role.name}.update.")
        self.training = {**role.default_training, **training}
        # The role's own update settings fill in only what the user left open.
        self.update = {**{key: value for key, value in role.default_update.items() if key not in training}, **update}
        for round in (0, 1):
            self._arguments(round)  # a bad value is found now, not after round 0
        self.steps: dict[int, int] = {}  # per round
        self.weights: dict[int, Weights] = {}  # of the start, round 0 and the best round
        self.best_round = 0
        self.best_score = float("-inf")

    def fit(self, rows: Iterable[Example], round: int, *, steps: int | None = None, label: str = "Round") -> None:
        """Train on the rows: round 0 with the `training` settings, later ones with `update` over them."""
        if self.role.model is None:
            return
        arguments = self._arguments(round, {} if steps is None else {"max_steps": steps})
        features = [feature for row in rows for feature in self.role.features(row)]
        if steps == 0 or not features or (arguments.max_steps <= 0 and not arguments.num_train_epochs):
            self.steps[round] = 0
            return
        dev_features = None
        if arguments.eval_strategy != "no":
            dev_features = [feature for row in iter_rows(self.dev) for feature in self.role.features(row)]
        description = f"{label} {round}, {self.role.name}"
        self.steps[round] = take_steps(self.role, features, arguments, description, self.callbacks, dev_features)
        self.role.is_trained = True

    def check(self, round: int) -> dict[str, float]:
        """Score dev, and keep the weights if they are the best so far. A tie goes to the earlier round."""
        self.calibrate()
        metrics = self.role.evaluation(self.dev, quick=True).metrics
        if metrics[self.role.metric] > self.best_score:
            self.best_round, self.best_score = round, metrics[self.role.metric]
        if round <= 0 or round == self.best_round:
            state = {} if self.role.model is None else self.role.model.state_dict()
            self.weights[round] = {name: tensor.detach().to("cpu", copy=True) for name, tensor in state.items()}
        self.weights = {kept: state for kept, state in self.weights.items() if kept <= 0 or kept == self.best_round}
        return metrics

    def restore(self, weights: Weights) -> None:
        if self.role.model is not None:
            self.role.model.load_state_dict(weights)
            self.calibrate()

    def calibrate(self) -> None:
        if isinstance(self.role, Reader):
            self.role.calibrate(self.dev)

    def _arguments(self, round: int, fixed: Mapping[str, Any] | None = None) -> Any:
        fields = {**self.training, **(self.update if round else {}), **(fixed or {})}
        section = f"{self.role.name}.{'update' if round else 'training'}"
        seed = derive_seed(self.seed, self.role.name, round)
        return training_arguments(fields, str(self.work_folder), seed, section)
