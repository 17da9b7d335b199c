"""What each of the two processes in test_processes.py runs."""

import atexit
import json
import os
import sys
from pathlib import Path

import torch
from datasets import Dataset, Value

from hfselftrain import SelfTrainerCallback, UsageError, distributed
from hfselftrain.metrics.generation import Meteor
from hfselftrain.training.cache import weights_digest
from tests.support import facts, tiny_trainer

folder, rank, seen = Path(sys.argv[1]), int(os.environ["RANK"]), {"rounds": []}
Meteor.missing = staticmethod(lambda: "switch it on")
distributed.CHUNK_SIZE = 4

for size in (1, 11):
    features = {"number": Value("int64"), "rank": Value("int64")}
    numbers = Dataset.from_dict({"number": range(size)})
    mapped = distributed.sharded_map(
        numbers, lambda rows: [{**row, "rank": rank} for row in rows], features, description=""
    )
    seen[f"map of {size}"] = mapped[:]


class Watch(SelfTrainerCallback):
    def __init__(self, stop_in=None):
        self.stop_in = stop_in

    def on_round_end(self, state):
        if state.round == self.stop_in:
            raise UsageError("stopped")
        picks = [row["id"] for row in trainer.synthetic]
        seen["rounds"].append([picks, weights_digest(trainer.reader), weights_digest(trainer.generator)])


for name, passages, stop_in in (("odd", 7, None), ("one", 1, None), ("resumed", 7, 0), ("resumed", 7, None)):
    data = {"unlabeled_dataset": facts(passages, seed=2, labelled=False), "test_dataset": facts(3, seed=3)}
    oracle = {"heuristics": ["ecio", "cio"], "keep_top": None}
    settings = {"oracle": oracle, "generator_training": {"num_train_epochs": 12, "learning_rate": 2e-2}}
    trainer = tiny_trainer(folder / name, data=data, callbacks=[Watch(stop_in)], loop={"max_rounds": 1}, **settings)
    try:
        seen[name] = trainer.train()
    except UsageError as error:
        assert str(error) == "stopped"
seen["in a group"] = [torch.distributed.is_initialized()]
atexit._run_exitfuncs()
seen["in a group"].append(torch.distributed.is_initialized())
(folder / f"{rank}.json").write_text(json.dumps(seen))
