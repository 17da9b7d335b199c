"""What a recipe holds, and the run that it describes."""

import dataclasses
import logging
from dataclasses import dataclass, field
from typing import Any

from datasets import Dataset

from ..data.config import DataConfig
from ..data.grounding import are_spans, ground
from ..data.schema import TASKS, iter_rows, task_of
from ..errors import check_choice
from ..oracle.config import OracleConfig
from ..reporting.hub import HubConfig
from ..training.arguments import DATA_KEYS, LoopConfig, SelfTrainingArguments

logger = logging.getLogger(__name__)

DEFAULT_READERS = {
    "sentence": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "passage": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "span": "distilbert/distilbert-base-cased-distilled-squad",
}
DEFAULT_GENERATOR = "google/flan-t5-small"
DEFAULT_TEACHER = "deepset/roberta-base-squad2"


@dataclass
class ReaderSection:
    model: str | None = None
    train: bool = True
    config: dict[str, Any] = field(default_factory=dict)
    lora: dict[str, Any] | None = None
    training: dict[str, Any] = field(default_factory=dict)
    update: dict[str, Any] = field(default_factory=dict)


@dataclass
class GeneratorSection(ReaderSection):
    prompts: dict[str, str] = field(default_factory=dict)
    decoding: dict[str, Any] = field(default_factory=dict)


@dataclass
class TeacherSection:
    model: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    prompts: dict[str, str] = field(default_factory=dict)


@dataclass
class Recipe:
    """All settings of a run. docs/recipes.md describes each key."""

    task: str | None = None
    output_dir: str = "runs/default"
    overwrite: bool = False
    cache_dir: str | None = None
    seed: int = 0
    data: DataConfig = field(default_factory=DataConfig)
    reader: ReaderSection = field(default_factory=ReaderSection)
    generator: GeneratorSection = field(default_factory=GeneratorSection)
    teacher: TeacherSection = field(default_factory=TeacherSection)
    oracle: OracleConfig = field(default_factory=OracleConfig)
    loop: LoopConfig = field(default_factory=LoopConfig)
    hub: HubConfig = field(default_factory=HubConfig)

    def arguments(self) -> SelfTrainingArguments:
        return SelfTrainingArguments(
            output_dir=self.output_dir,
            overwrite=self.overwrite,
            cache_dir=self.cache_dir,
            seed=self.seed,
            **{key: getattr(self.data, key) for key in DATA_KEYS},
            oracle=self.oracle,
            loop=self.loop,
            hub=self.hub,
            reader_training=self.reader.training,
            reader_update=self.reader.update,
            generator_training=self.generator.training,
            generator_update=self.generator.update,
        )

    def train(self) -> dict[str, Any]:
        args = self.arguments()
        args.check_output_dir()
        args.hub.check_token()
        data = self.data.load()
        task = self._task(data)

        # Imported last, so that a wrong key or path is reported before the slow import of torch.
        from ..generators.loading import load_generator
        from ..readers.loading import BUILT_IN, load_reader
        from ..training.trainer import SelfTrainer

        reader = load_reader(self.reader.model or DEFAULT_READERS[task], task, **_given(self.reader))
        generator = load_generator(self.generator.model or DEFAULT_GENERATOR, **_given(self.generator))
        # Not for `passage`, where it would read every wrong passage too, nor for a reader that needs no download.
        by_default = self.loop.labels is None and task != "passage" and self.reader.model not in BUILT_IN
        wants_teacher = by_default or self.loop.labels == "teacher"
        has_text = "unlabeled" in data or task == "passage" or self.data.train_share is not None
        teacher = None
        if self.loop.max_rounds and has_text and (self.teacher.model or wants_teacher):
            teacher = load_reader(self.teacher.model or DEFAULT_TEACHER, train=False, **_given(self.teacher))
        trainer = SelfTrainer(
            reader,
            generator,
            args,
            train_dataset=data.pop("train", None),  # popped, so that rows which the run leaves out are freed
            unlabeled_dataset=data.pop("unlabeled", None),
            eval_dataset=data.get("dev"),
            test_dataset=data.get("test"),
            teacher=teacher,
            data_sources=dataclasses.asdict(self.data),
        )
        return trainer.train()

    def _task(self, data: dict[str, Dataset]) -> str:
        """Unless it is `passage`, answers that came without a context are found in the documents here."""
        parts, documents, task = [part for part in data if part != "unlabeled"], data.get("unlabeled"), self.task
        if task is not None:
            check_choice("task", task, TASKS)
        elif parts and not are_spans(data[parts[0]], documents):
            task = "passage"
        elif self.reader.model:
            from ..readers.loading import own_task

            task = own_task(self.reader.model)
        if task != "passage":
            data |= {part: ground(data[part], documents) for part in parts}
        task = task or task_of(iter_rows(data[parts[0]]) if parts else ())
        if self.task is None:
            logger.info("Task: %s. Set --task to sentence, span or passage to choose.", task)
        return task


def _given(section: ReaderSection | TeacherSection) -> dict[str, Any]:
    """The keys that the section's loader takes."""
    return {key: value for key, value in vars(section).items() if key not in ("model", "training", "update")}
