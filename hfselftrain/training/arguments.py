"""The settings of a self-training run."""

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from ..errors import UsageError
from ..options import Count, Seed, Share, check_fields, number
from ..reporting.hub import HubConfig
from ..selection.config import OracleConfig

if TYPE_CHECKING:  # tasks import torch
    from ..tasks.base import Task

Factor = Annotated[float, number(1)]
# In a recipe, these stand under `data`.
DATA_KEYS = ("dev_size", "train_share", "max_train", "max_unlabeled", "max_generator_test", "word_vectors")


@dataclass
class LoopConfig:
    """Algorithm 1's schedule. docs/recipes.md describes each key."""

    initial_size: int | None = None  # k
    initial_share: Annotated[float, number(0)] | None = None  # k, as a share of the labelled questions
    growth: Factor = 2.0  # m
    synthetic_size: int | None = None  # k1
    gold_size: Count | None = None  # k2
    max_rounds: Count = 2
    patience: int | None = 2
    labels: Literal["source", "reader", "teacher"] | None = None
    monitor: Literal["reader", "generator", "both"] = "reader"
    candidates_per_pick: Factor | None = None
    questions_per_source: int = 1
    sample: bool | None = None
    passage_length: int = 600
    soft_labels: int = 16
    min_teacher_probability: Share = 0.0
    keep_picks: bool = False
    keep_repeats: bool = False
    end_on_gold: bool = False
    start_share: Share = 0.0
    unanswerable: Share | Literal["auto"] = 0.0
    restart: bool = False
    keep: Literal["winner", "best", "last"] = "winner"
    gold_only: bool = True

    def __post_init__(self) -> None:
        check_fields(self, "loop.")
        if self.initial_share is not None and not (self.initial_share > 0 and self.initial_size is None):
            raise UsageError("loop.initial_share must be above 0, and stands in place of loop.initial_size")

    def quota(self, round: int, labelled: int = 0) -> int:
        """How many new pairs a round picks: k * m^(round - 1)."""
        first = self.initial_share * labelled if self.initial_share else self.initial_size or 1
        return max(1, int(first * self.growth ** (round - 1) + 0.5))


@dataclass
class SelfTrainingArguments:
    """Everything about a run but its models and data sets. docs/recipes.md describes each key.

    Args:
        output_dir: The run folder.
        overwrite: Start again in place of resuming a run that is there.
        seed: Of all randomness in the run.
        dev_size: How many questions to split off when there is no dev set.
        max_train: Draw at most this many labelled questions.
        max_unlabeled: Draw at most this many unlabeled passages.
        word_vectors: A GloVe text file, for the architectures that read words.
        oracle: The `oracle` section of a recipe, as a dictionary.
        loop: The `loop` section, likewise.
        reader_training: `transformers.TrainingArguments` fields for the reader's round 0.
        reader_update: The fields that differ in its later rounds.
        generator_training: As `reader_training`, for the generator.
        generator_update: As `reader_update`, for the generator.
        max_generator_test: Test the generator on at most this many passages.
        hub: The `hub` section, as a dictionary.
        train_share: Keep this share of the labelled questions.
        cache_dir: A folder through which runs share work.

    Example:
        >>> args = SelfTrainingArguments(output_dir="runs/mine", loop={"max_rounds": 3})
    """

    output_dir: str = "runs/default"
    overwrite: bool = False
    seed: Seed = 0
    dev_size: int | None = None
    max_train: int | None = None
    max_unlabeled: Count | None = None
    word_vectors: str | None = None
    oracle: OracleConfig = field(default_factory=OracleConfig)
    loop: LoopConfig = field(default_factory=LoopConfig)
    reader_training: dict[str, Any] = field(default_factory=dict)
    reader_update: dict[str, Any] = field(default_factory=dict)
    generator_training: dict[str, Any] = field(default_factory=dict)
    generator_update: dict[str, Any] = field(default_factory=dict)
    max_generator_test: int | None = None
    hub: HubConfig = field(default_factory=HubConfig)
    train_share: Annotated[float, number(0, 1)] | None = None
    cache_dir: str | None = None

    def __post_init__(self) -> None:
        check_fields(self, "")
        if self.train_share == 0:
            raise UsageError("train_share is 0; it must be above 0")

    def resolved(self, task: "Task", has_teacher: bool) -> Self:
        """With the settings that depend on others filled in."""
        labels = self.loop.labels or ("teacher" if has_teacher else "source")
        oracle = self.oracle.resolved(labels)
        spare = self.loop.candidates_per_pick or (2.0 if oracle.chooses else 1.0)
        size = self.loop.initial_size or task.initial_size
        if not task.extracts and self.loop.unanswerable:
            raise UsageError(f"loop.unanswerable is set, but a reader for '{task.name}' cannot abstain; take span")
        loop = dataclasses.replace(self.loop, labels=labels, candidates_per_pick=spare)
        loop = loop if loop.initial_share else dataclasses.replace(loop, initial_size=size)
        return dataclasses.replace(self, oracle=oracle, loop=loop)
