from tests.support import ROOT, run_python

HOST = """
import csv, gc, logging, os, random, signal, sys, warnings
import accelerate, datasets, evaluate, numpy, peft, sklearn, torch, transformers
from transformers import Trainer

def settings():
    return {
        "environment": dict(os.environ),
        "csv": csv.field_size_limit(),
        "gc": gc.get_threshold(),
        "random": [random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()],
        "torch": [torch.get_num_threads(), torch.is_grad_enabled(), torch.get_float32_matmul_precision()],
        "logging": [logging.root.level, logging.root.handlers[:], transformers.logging.get_verbosity()],
        "bars": [datasets.is_progress_bar_enabled(), transformers.logging.is_progress_bar_enabled()],
        "imports": sys.path[:],
        "hooks": [hook for hook in sys.meta_path if "hfselftrain" in repr(hook)],
        "signals": [signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)],
    }

def changed():
    return [name for name, value in settings().items() if value != before[name]]

before = settings()
import hfselftrain
from hfselftrain.cli import main
for name in hfselftrain.__all__:
    getattr(hfselftrain, name)
print(changed())

from tests.release.store import write_inputs
os.chdir(sys.argv[1])
write_inputs()
brief = {"max_steps": 2, "bf16": True, "log_level": "error", "gradient_accumulation_steps": 2}
reader = {"model": sys.argv[2], "lora": {}, "training": brief}
hfselftrain.train_recipe("last.yaml", {"reader": reader, "loop.max_rounds": 1, "data.test": None})
assert main(["convert", "gone.csv"]) == 2
print(changed(), accelerate.Accelerator(cpu=True, mixed_precision="no").gradient_accumulation_steps)
"""


def test_importing_and_training_leave_the_hosts_process_as_it_was(tiny, tmp_path):
    assert run_python(HOST, tmp_path, tiny["cross-encoder"], cwd=ROOT).splitlines() == ["[]", "[] 1"]
