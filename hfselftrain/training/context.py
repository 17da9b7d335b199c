"""What all parts of a run share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from datasets import Dataset
from transformers import TrainerCallback

from ..data.schema import Example, iter_rows
from ..data.splits import Splits
from ..metrics.base import Evaluation
from ..retrieval.index import Index
from ..retrieval.negatives import add_negatives
from ..roles.base import Role
from ..runs.writer import RunWriter
from ..tasks.base import Task
from .arguments import SelfTrainingArguments
from .cache import SharedCache
from .tracking import Tracker


@dataclass
class RunContext:
    args: SelfTrainingArguments
    task: Task
    splits: Splits
    counts: dict[str, int]  # the `data` of metrics.json
    index: Index | None  # of the whole corpus, if the task searches one
    negatives: int  # how many of its passages a training question is set against
    folder: RunWriter
    step_callbacks: Sequence[TrainerCallback] = ()
    is_first_release: bool = False  # it began under that release, and keeps its defaults

    def __post_init__(self) -> None:
        self.tracker = Tracker(str(self.folder.path))
        used = (self.splits.train, self.splits.unlabeled)
        self.cache = SharedCache(
            self.args.cache_dir, lambda: chain([self.args.seed, self.task.name], *map(iter_rows, used))
        )

    def training_rows(self, rows: Iterable[Example]) -> list[Example]:
        """Labelled rows as models learn from them: where there is an index, among hard negatives."""
        if self.index is None:
            return list(rows)
        return add_negatives(rows, self.index, self.negatives, iter_rows(self.splits.train))

    def can_score(self, role: Role, part: str) -> bool:
        """A generator is not scored against generated questions, which may be its own."""
        return role.name != "generator" or self.counts.get(f"synthetic_{part}", 0) < self.counts[part]

    def evaluation(self, role: Role, dataset: Dataset, quick: bool = False) -> Evaluation:
        if self.index is None:
            return role.evaluation(dataset, quick=quick)
        return role.evaluation(dataset, quick=quick, documents=self.index)

    def baselines(self, role: Role, test: Dataset) -> dict[str, Evaluation]:
        """The arms that need no model. They are measured like the task, so they count for a role that is."""
        if role.metric != self.task.metric:
            return {}
        rows = list(iter_rows(test))
        return self.task.baselines(rows) | ({} if self.index is None else {"bm25": self.index.baseline(rows)})
