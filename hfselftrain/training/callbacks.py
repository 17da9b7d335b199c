"""Hooks into the rounds of a run."""

from dataclasses import dataclass, field
from typing import Any

from ..data.schema import Example


@dataclass
class LoopState:
    """Where a run is. A callback may set `should_stop`: the run then ends after this round, as usual."""

    round: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)  # the `rounds` of metrics.json
    should_stop: bool = False
    stop_reason: str = "it reached loop.max_rounds"


class SelfTrainerCallback:
    """Hooks into a run's rounds: override those that you need. They are called in every process.

    Example:
        >>> class StopAtRoundOne(SelfTrainerCallback):
        ...     def on_round_end(self, state):
        ...         state.should_stop = state.round == 1
    """

    def on_round_begin(self, state: LoopState) -> None:
        """Before round `state.round`; round 0 is the supervised one."""

    def on_select(self, state: LoopState, candidates: list[Example], picks: list[Example]) -> None:
        """After the oracle has chosen, and before the models are updated."""

    def on_round_end(self, state: LoopState) -> None:
        """After the round's dev scores were added to `state.history`."""

    def on_train_end(self, state: LoopState, metrics: dict[str, Any]) -> None:
        """After the run folder is complete."""
