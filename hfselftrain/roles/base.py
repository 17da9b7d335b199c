"""The part of the interface that is the same for a reader and a generator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..data.schema import Example, with_answers
from ..data.sentences import Span
from ..data.vectors import WordVectors
from ..metrics.base import Evaluation
from .storage import write_role_settings

Item = TypeVar("Item")
Result = TypeVar("Result")

Labels = Sequence[Sequence[Span]]  # other labels for one row, each as its answers
Feature = dict[str, Any]  # one training instance; `input_ids` gives its length


@dataclass
class Corpus:
    """What a role may learn its vocabulary and limits from. Dev and test are not part of it."""

    train: Dataset
    unlabeled: Dataset
    word_vectors: WordVectors | None = None
    task: str = "sentence"


class Role(ABC):
    """A model, or a rule, with all that it needs to read examples.

    A rule leaves `model` as None. A trainable role gives `features`, `collate` and `row_losses`.
    """

    name: ClassVar[str]  # "reader" or "generator"
    task: str
    metric: str  # the dev score that picks the best round; higher is better
    model: PreTrainedModel | None = None
    source: str | None = None  # the name, Hub id or folder that it was loaded from
    is_trained = True  # false while it cannot do its task yet
    trainable = True  # false to use it as it is
    default_training: Mapping[str, Any] = {}  # TrainingArguments fields for round 0
    default_update: Mapping[str, Any] = {}  # what differs after round 0

    def prepare(self, corpus: Corpus) -> None:  # noqa: B027 (optional)
        """Called once, before training."""

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        """Fix and return what it chose for this machine. A resumed run passes what it chose `earlier`."""
        return {}

    def features(self, row: Example) -> list[Feature]:
        """The training instances of a row: none if it teaches nothing, several if it needs them."""
        raise NotImplementedError(f"{type(self).__name__} has a model, so it needs features()")

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        """A training batch, with its targets under `labels`."""
        raise NotImplementedError(f"{type(self).__name__} has a model, so it needs collate()")

    def batch_loss(self, model: nn.Module, batch: dict[str, Tensor]) -> Tensor:
        """The loss of a training batch. `model` is the role's own, as Accelerate has wrapped it."""
        return model(**batch).loss

    def row_losses(self, rows: Sequence[Example]) -> Tensor:
        """(rows,) the loss of each row with its own answer; differentiable if there is a model."""
        raise NotImplementedError(f"{type(self).__name__} has no loss")

    def label_losses(self, rows: Sequence[Example], labels: Sequence[Labels]) -> list[Tensor]:
        """For each row, (its labels,) its loss with each label in place of its own answers."""
        relabelled = [with_answers(row, label) for row, group in zip(rows, labels, strict=True) for label in group]
        return list(self.row_losses(relabelled).split(list(map(len, labels))))

    @property
    def has_loss(self) -> bool:
        return type(self).row_losses is not Role.row_losses

    @abstractmethod
    def evaluation(self, dataset: Dataset, *, quick: bool = False) -> Evaluation:
        """Scores and predictions. `quick` may leave out slow metrics, but never `self.metric`."""

    def settings(self) -> dict[str, Any]:
        """The role's section of a resolved recipe."""
        return {"model": self.source or type(self).__name__, "train": self.trainable}

    def plain_model(self) -> Any:
        """The model as it is saved."""
        return self.model

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a folder that the role's loader opens."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        if self.model is not None:
            self.plain_model().save_pretrained(folder)
        write_role_settings(Path(folder), {"role": self.name, **self.stored_settings()})

    def stored_settings(self) -> dict[str, Any]:
        """What loading needs beyond the model's own files."""
        return {"task": self.task}

    @contextmanager
    def inference(self) -> Iterator[None]:
        """No dropout and no gradients; the model's mode is put back afterwards."""
        was_training = self.model is not None and self.model.training
        if self.model is not None:
            self.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            if self.model is not None:
                self.model.train(was_training)

    def on_device(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        device = torch.device("cpu") if self.model is None else self.model.device
        if device.type == "cuda":
            return {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in batch.items()}
        return {name: tensor.to(device) for name, tensor in batch.items()}


def in_batches(
    items: Sequence[Item], lengths: Sequence[int], budget: int, run: Callable[[list[Item]], Sequence[Result] | Tensor]
) -> list[Any]:
    """Run batches of like length and at most `budget` padded tokens, halved when a GPU's memory runs out.

    Results come in the items' order.
    """
    order = sorted(range(len(items)), key=lambda index: -lengths[index])
    results: list[Any] = [None] * len(items)
    start = 0
    while start < len(order):
        batch = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
        try:
            outputs = run([items[index] for index in batch])
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            budget = len(batch) * lengths[order[start]] // 2
            continue
        for index, result in zip(batch, outputs, strict=True):
            results[index] = result
        start += len(batch)
    return results


def on_host(tensors: Sequence[Tensor]) -> list[Tensor]:
    """In one transfer: a GPU would wait for each. They may differ only in their first dimension."""
    return list(torch.cat(list(tensors)).cpu().split(list(map(len, tensors)))) if tensors else []


def pad(sequences: Sequence[Sequence[float]], value: int, left: bool = False) -> Tensor:
    """(sequences, longest)"""
    longest = max(map(len, sequences))
    padded = ((sequence, [value] * (longest - len(sequence))) for sequence in sequences)
    return torch.tensor([[*filling, *sequence] if left else [*sequence, *filling] for sequence, filling in padded])
