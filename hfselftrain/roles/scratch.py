"""A role whose model is one of our architectures, trained from fresh weights."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self, cast

from transformers import PreTrainedConfig, PreTrainedModel

from ..distributed import processes
from ..errors import UsageError
from .base import Corpus, Role
from .options import check_options
from .storage import loading


class ScratchRole(Role):
    """Until `prepare` has seen the data there is only a config, and no model."""

    model_class: ClassVar[type[PreTrainedModel]]
    is_trained = False

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self.config_class = cast(Any, self.model_class.config_class)
        self.source = self.config_class.model_type
        self.given = dict(config or {})
        inherited = {field.name for field in dataclasses.fields(PreTrainedConfig)}
        defaults = {
            field.name: field.default
            for field in dataclasses.fields(self.config_class)
            if field.name not in inherited and not field.name.endswith("_token_id")
        }
        check_options(self.given, defaults, f"{self.name}.config.")
        self.config: Any = self.config_class(**self.given)

    @classmethod
    def from_pretrained(cls, location: str, config: Mapping[str, Any] | None = None) -> Self:
        role = cls(config)
        with loading(location):
            role.config = role.config_class.from_pretrained(location, **role.given)
            role.model = cls.model_class.from_pretrained(location, config=role.config, use_safetensors=True)
        role.config = role.model.to(processes().device).config
        role.source, role.is_trained = location, True
        return role

    @property
    def network(self) -> Any:
        """The model, for code that cannot work without it."""
        if self.model is None:
            raise UsageError(
                f"'{self.source}' is an architecture with no weights yet; train it, then name its run folder"
            )
        return self.model

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        if self.model is None:
            self.build(corpus)

    def build(self, corpus: Corpus) -> None:
        """Make fresh weights."""
        try:
            self.model = self.model_class(self.config)
        except ValueError as error:
            raise UsageError(f"{self.name}.config: {error}") from error
        self.network.to(processes().device)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "config": dict(self.given)}
