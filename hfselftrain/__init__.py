"""Train a question answerer and a question generator from a few labels and plain text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import UsageError
from .registration import register_models_with_transformers

if TYPE_CHECKING:
    from . import commands
    from .data.loading import load_examples
    from .generators.base import Draft, Generator
    from .generators.loading import load_generator
    from .readers.base import Reader
    from .readers.loading import load_reader
    from .recipe.loading import train_recipe
    from .tasks.predictions import evaluate_predictions
    from .training.arguments import SelfTrainingArguments
    from .training.callbacks import SelfTrainerCallback
    from .training.trainer import SelfTrainer

__version__ = "0.1.0"
__all__ = [
    "Draft",
    "Generator",
    "Reader",
    "SelfTrainer",
    "SelfTrainerCallback",
    "SelfTrainingArguments",
    "UsageError",
    "commands",
    "evaluate_predictions",
    "load_examples",
    "load_generator",
    "load_reader",
    "train_recipe",
]

# Imported on first use, so that `hfselftrain --help` does not wait for torch.
_MODULES = {
    "Draft": "generators.base",
    "Generator": "generators.base",
    "Reader": "readers.base",
    "SelfTrainer": "training.trainer",
    "SelfTrainerCallback": "training.callbacks",
    "SelfTrainingArguments": "training.arguments",
    "evaluate_predictions": "tasks.predictions",
    "load_examples": "data.loading",
    "load_generator": "generators.loading",
    "load_reader": "readers.loading",
    "train_recipe": "recipe.loading",
}


def __getattr__(name: str) -> Any:
    if name == "commands":
        return import_module(".commands", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'hfselftrain' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


register_models_with_transformers()
