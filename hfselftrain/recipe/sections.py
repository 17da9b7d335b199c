"""What a recipe holds."""

from dataclasses import dataclass, field
from typing import Any

from ..data.config import DataConfig
from ..data.provenance import reading_as
from ..errors import UsageError
from ..options import Seed
from ..reporting.hub import HubConfig
from ..runs.layout import Run
from ..selection.config import OracleConfig
from ..training.arguments import DATA_KEYS, LoopConfig, SelfTrainingArguments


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
class RetrieverSection:
    model: str | list[str] | None = None
    train: bool = False
    config: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.train:
            raise UsageError("retriever.train is true, but a retriever is used as it is given")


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
    seed: Seed = 0
    data: DataConfig = field(default_factory=DataConfig)
    reader: ReaderSection = field(default_factory=ReaderSection)
    generator: GeneratorSection = field(default_factory=GeneratorSection)
    retriever: RetrieverSection = field(default_factory=RetrieverSection)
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
        Run(self.output_dir).check_free()
        args.hub.check_token()
        with reading_as(not self.overwrite and Run(self.output_dir).is_of_first_release()):
            data = self.data.load()
        from .running import run_recipe  # last, so that a wrong key or path is reported before torch is imported

        return run_recipe(self, args, data)
