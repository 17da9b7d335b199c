"""Train a question answerer and a question generator from a few labels and plain text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import UsageError as UsageError
from .registration import register_models_with_transformers

if TYPE_CHECKING:
    from . import commands as commands
    from .data.loading import load_examples as load_examples
    from .generators.base import Draft as Draft
    from .generators.base import Generator as Generator
    from .generators.loading import load_generator as load_generator
    from .pipeline.loading import load_pipeline as load_pipeline
    from .pipeline.search import Pipeline as Pipeline
    from .readers.base import Reader as Reader
    from .readers.loading import load_reader as load_reader
    from .recipe.loading import train_recipe as train_recipe
    from .retrieval.retriever import Retriever as Retriever
    from .retrieval.retriever import load_retriever as load_retriever
    from .tasks.predictions import evaluate_predictions as evaluate_predictions
    from .training.arguments import SelfTrainingArguments as SelfTrainingArguments
    from .training.callbacks import SelfTrainerCallback as SelfTrainerCallback
    from .training.trainer import SelfTrainer as SelfTrainer

__version__ = "0.2.0"

# Imported on first use, so that `hfselftrain --help` does not wait for torch.
_EXPORTS = {
    "data.loading": ["load_examples"],
    "errors": ["UsageError"],
    "generators.base": ["Draft", "Generator"],
    "generators.loading": ["load_generator"],
    "pipeline.loading": ["load_pipeline"],
    "pipeline.search": ["Pipeline"],
    "readers.base": ["Reader"],
    "readers.loading": ["load_reader"],
    "recipe.loading": ["train_recipe"],
    "retrieval.retriever": ["Retriever", "load_retriever"],
    "tasks.predictions": ["evaluate_predictions"],
    "training.arguments": ["SelfTrainingArguments"],
    "training.callbacks": ["SelfTrainerCallback"],
    "training.trainer": ["SelfTrainer"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted([*_MODULES, "commands"])


def __getattr__(name: str) -> Any:
    if name == "commands":
        return import_module(".commands", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'hfselftrain' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


register_models_with_transformers()
