"""The part of the interface that is the same for every role."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from datasets import Dataset
from torch import Tensor, nn

from ..backends.base import Backend, eval_mode, loading
from ..backends.batching import Feature, on_device
from ..backends.pretrained import quietly
from ..data.schema import Example, with_answers
from ..data.splits import Corpus
from ..errors import UsageError
from ..metrics.base import Evaluation
from ..runs.layout import share_like_folder
from ..text.sentences import Span
from .loading import ModelSpec, write_role_settings

Labels = Sequence[Sequence[Span]]  # other labels for one row, each as its answers


class Role(ABC):
    """A model, or a rule, with all that it needs to read examples.

    A rule leaves `model` as None. A trainable role gives `features`, `collate` and `row_losses`.
    """

    name: ClassVar[str]  # its section in a recipe, and its folder in a run
    task = "sentence"
    metric: str  # the dev score that picks the best round; higher is better
    source: str | None = None  # the name, Hub id or folder that it was loaded from
    is_trained = True  # false while it cannot do its task yet
    trainable = True  # false to use it as it is
    default_training: Mapping[str, Any] = {}  # TrainingArguments fields for round 0
    first_release_training: Mapping[str, Any] | None = None  # where they were others; its runs resume with them
    default_update: Mapping[str, Any] = {}  # what differs after round 0

    def __init__(self, backend: Backend | None = None) -> None:
        if backend is not None:
            self.backend, self.source, self.is_trained = backend, backend.source, backend.is_trained

    @cached_property
    def backend(self) -> Backend:
        """A subclass need not give one, nor call `__init__`."""
        return Backend()

    @property
    def model(self) -> Any:
        return self.backend.model

    @model.setter
    def model(self, model: Any) -> None:
        self.backend.model = model

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        """What the loaders call. Each built-in role has its own; this one serves a user's class."""
        spec.refuse(*spec.given)
        if spec.location and (own_loader := getattr(cls, "from_pretrained", None)):
            return own_loader(spec.location)
        advice = f"so {cls.__name__} needs a class method from_pretrained(folder)"
        try:
            inspect.signature(cls).bind()
        except TypeError as error:
            raise UsageError(f"the class of '{spec.name}' takes arguments, {advice}") from error
        role = cls()
        if spec.location and spec.kind:  # weights were saved
            if role.model is None:
                raise UsageError(f"the class of '{spec.name}' starts with no model to take the weights, {advice}")
            with loading(spec.location), quietly():
                role.model = type(role.model).from_pretrained(spec.location, use_safetensors=True).to(role.model.device)
        role.task = spec.saved.get("task", role.task)
        return role

    @classmethod
    def is_users_own(cls) -> bool:
        return cls.from_spec.__func__ is Role.from_spec.__func__  # type: ignore[attr-defined]

    def prepare(self, corpus: Corpus) -> None:
        """Called once, before training."""
        self.backend.prepare(corpus, self.trainable)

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

    def calibrate(self, dev: Dataset) -> None:  # noqa: B027 (optional)
        """Set thresholds on dev. Called after each change of the weights."""

    @abstractmethod
    def evaluation(self, dataset: Dataset, *, quick: bool = False, documents: Any = None) -> Evaluation:
        """Scores and predictions. `quick` may leave out slow metrics, but never `self.metric`."""

    def settings(self) -> dict[str, Any]:
        """The role's section of a resolved recipe."""
        return {"model": self.source or type(self).__name__, "train": self.trainable, **self.backend.settings()}

    def stored_settings(self) -> dict[str, Any]:
        """What loading needs beyond the model's own files."""
        own_class = {"class": type(self).__qualname__} if self.is_users_own() else {}
        return {"task": self.task, **own_class, **self.backend.stored_settings()}

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a folder that the role's loader opens.

        Args:
            folder: Where to write. It is made if it is not there.

        Example:
            >>> load_reader("runs/handbook").save_pretrained("my-reader")
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.backend.save(self.model, Path(folder))
        for weights in Path(folder).glob("*.safetensors"):
            share_like_folder(weights)
        write_role_settings(Path(folder), {"role": self.name, **self.stored_settings()})

    @contextmanager
    def inference(self) -> Iterator[None]:
        """No dropout and no gradients, in the backend's precision."""
        with eval_mode(self.model), self.backend.autocast():
            yield

    def on_device(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return on_device(batch, self.model)
