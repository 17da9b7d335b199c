import os

# Tiny models are fastest on one thread. Set before torch is imported, and inherited by subprocesses.
os.environ["OMP_NUM_THREADS"] = "1"

from functools import partial

import pytest
from huggingface_hub import cached_assets_path

from hfselftrain.metrics.generation import Meteor
from hfselftrain.tasks import TASKS
from tests.support import facts, tiny_trainer
from tests.tiny_models import save_tiny_models


@pytest.fixture(scope="session", autouse=True)
def meteor_missing():
    """METEOR takes seconds to start, so it is off. Its own tests get the real check from this fixture."""
    real_check = Meteor.missing
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Meteor, "missing", staticmethod(lambda: "switch it on"))
        yield real_check


@pytest.fixture(autouse=True)
def own_index_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(
        "hfselftrain.retrieval.cache.cached_assets_path",
        partial(cached_assets_path, assets_dir=tmp_path_factory.getbasetemp() / "assets"),
    )


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A trainer that has finished a small run, with a test set."""
    training = {"num_train_epochs": 25, "learning_rate": 2e-2}
    trainer = tiny_trainer(
        tmp_path_factory.mktemp("run"), generator_training=training, data={"test_dataset": facts(6, seed=3)}
    )
    trainer.train()
    return trainer


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return save_tiny_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def run(trained):
    return trained.folder.path


@pytest.fixture
def tiny_defaults(tiny, monkeypatch):
    """Tiny models in place of the default ones."""
    for task, model in (("span", "qa"), ("sentence", "cross-encoder"), ("passage", "cross-encoder")):
        monkeypatch.setitem(vars(TASKS[task]), "default_reader", tiny[model])
    monkeypatch.setattr("hfselftrain.recipe.running.DEFAULT_GENERATOR", "direct-in")
    monkeypatch.setattr("hfselftrain.recipe.running.DEFAULT_TEACHER", tiny["qa"])
    for module in ("recipe.running", "retrieval.retriever"):
        monkeypatch.setattr(f"hfselftrain.{module}.DEFAULT_EMBEDDERS", (tiny["encoder"],))
