"""What a recipe holds, and the run that it describes."""

import dataclasses
import logging
from dataclasses import dataclass, field
from typing import Any

from ..data.config import DataConfig
from ..oracle.config import OracleConfig
from ..training.arguments import LoopConfig, SelfTrainingArguments

logger = logging.getLogger(__name__)


@dataclass
class ReaderSection:
    model: str = "attentive-reader"
    config: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    update: dict[str, Any] = field(default_factory=dict)


@dataclass
class GeneratorSection(ReaderSection):
    model: str = "seq2seq-qg"
    decoding: dict[str, Any] = field(default_factory=dict)


@dataclass
class Recipe:
    """All settings of a run. docs/recipes.md describes each key."""

    task: str | None = None
    output_dir: str = "runs/default"
    overwrite: bool = False
    seed: int = 0
    data: DataConfig = field(default_factory=DataConfig)
    reader: ReaderSection = field(default_factory=ReaderSection)
    generator: GeneratorSection = field(default_factory=GeneratorSection)
    oracle: OracleConfig = field(default_factory=OracleConfig)
    loop: LoopConfig = field(default_factory=LoopConfig)

    def arguments(self) -> SelfTrainingArguments:
        return SelfTrainingArguments(
            output_dir=self.output_dir,
            overwrite=self.overwrite,
            seed=self.seed,
            dev_size=self.data.dev_size,
            max_train=self.data.max_train,
            max_unlabeled=self.data.max_unlabeled,
            word_vectors=self.data.word_vectors,
            oracle=self.oracle,
            loop=self.loop,
            reader_training=self.reader.training,
            reader_update=self.reader.update,
            generator_training=self.generator.training,
            generator_update=self.generator.update,
        )

    def train(self) -> dict[str, Any]:
        args = self.arguments()
        args.check_output_dir()
        data = self.data.load()

        # Imported last, so that a wrong key or path is reported before the slow import of torch.
        from ..generators.loading import load_generator
        from ..readers.loading import load_reader
        from ..training.trainer import SelfTrainer

        reader = load_reader(self.reader.model, self.task, config=self.reader.config)
        generator = load_generator(self.generator.model, config=self.generator.config, decoding=self.generator.decoding)
        if self.task is None:
            logger.info("Task: %s.", reader.task)
        trainer = SelfTrainer(
            reader,
            generator,
            args,
            train_dataset=data.pop("train"),  # popped, so that rows which the run leaves out are freed
            unlabeled_dataset=data.pop("unlabeled", None),
            eval_dataset=data.get("dev"),
            test_dataset=data.get("test"),
            data_sources=dataclasses.asdict(self.data),
        )
        return trainer.train()
