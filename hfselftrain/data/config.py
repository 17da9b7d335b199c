"""The `data` section of a recipe, and the data sets that it names."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal

from datasets import Dataset, DatasetDict

from ..errors import UsageError, check_keys
from ..options import Count
from .files import read_text, without_secrets
from .loading import load_examples
from .provenance import derived
from .sheets.columns import check_columns
from .splits import first_per_document, with_titles

HUB_SPLITS = {"train": "train", "dev": "validation", "test": "test", "unlabeled": "train"}


@dataclass
class DataConfig:
    """docs/recipes.md describes each key."""

    train: str | list[str] | None = None
    dev: str | list[str] | None = None
    test: str | list[str] | None = None
    unlabeled: str | list[str] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    titles: dict[str, str | None] = field(default_factory=dict)
    max_per_document: int | None = None
    dev_size: int | None = None
    train_share: float | None = None
    max_train: int | None = None
    max_unlabeled: Count | None = None
    max_generator_test: int | None = None
    word_vectors: str | None = None
    skip_bad_rows: bool = False
    label: Literal["answer", "document"] | None = None

    def __post_init__(self) -> None:
        check_columns(self.columns)
        check_keys(self.titles, HUB_SPLITS, "data.titles.")

    def load(self) -> dict[str, Dataset]:
        """The parts that are given, by their keys."""
        if self.train is None and self.unlabeled is None:
            raise UsageError("there is no data; give --data.train=FILE and --data.unlabeled=FOLDER, or name a recipe")
        parts = {}
        for part, split in HUB_SPLITS.items():
            if (source := getattr(self, part)) is None:
                continue
            include, exclude = (self.include, self.exclude) if part == "unlabeled" else ([], [])
            try:
                options = {"include": include, "exclude": exclude, "skip_bad_rows": self.skip_bad_rows}
                options["label"] = None if part == "unlabeled" else self.label
                dataset = load_examples(source, split, columns=self.columns, **options)  # type: ignore[arg-type]
                parts[part] = derived(self._narrowed(part, dataset), dataset)
            except UsageError as error:
                raise UsageError(f"data.{part}: {error}") from error
        return parts

    def _narrowed(self, part: str, dataset: Dataset) -> Dataset:
        if path := self.titles.get(part):
            dataset = with_titles(dataset, {line.strip() for line in read_text(path).splitlines() if line.strip()})
            if not len(dataset):
                raise UsageError(f"no row has a title that {path} lists")
        if part == "unlabeled" and self.max_per_document:
            dataset = first_per_document(dataset, self.max_per_document)
        return dataset


def recorded(value: Any) -> Any:
    """As a run's files may hold it: with no password, and with null for data that was in memory."""
    if isinstance(value, dict) and not isinstance(value, DatasetDict):
        return {key: recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(recorded, value)) if all(isinstance(item, str | os.PathLike) for item in value) else None
    if isinstance(value, str | os.PathLike):
        return without_secrets(os.fspath(value))
    return value if isinstance(value, int | float) else None
