"""Where a run's time goes: `hfselftrain train`, with a clock around the models' own calls.

python benchmarks/run_time.py [RECIPE] [--key.sub=value ...]
"""

import time

BEGAN = time.perf_counter()  # before the slow imports, which count too

import resource
import sys
from collections import Counter
from typing import Any

import ctranslate2
import torch
from transformers import GenerationMixin, PreTrainedModel

from hfselftrain.cli import main

seconds: Counter[str] = Counter()
running: list[str] = []


def clock(owner: Any, method: str, name: str) -> None:
    """Calls within a timed call are part of it."""
    call = getattr(owner, method)

    def timed(*arguments: Any, **options: Any) -> Any:
        began = time.perf_counter()
        running.append(name)
        try:
            return call(*arguments, **options)
        finally:
            running.pop()
            seconds[name] += (time.perf_counter() - began) * (not running)

    setattr(owner, method, timed)


if __name__ == "__main__":
    clock(PreTrainedModel, "__call__", "forward")
    clock(torch.Tensor, "backward", "backward")
    clock(GenerationMixin, "generate", "decode")
    clock(ctranslate2.Translator, "translate_batch", "decode")
    clock(ctranslate2.Generator, "generate_batch", "decode")
    sys.argv.insert(1, "train")
    status = main()
    total, memory = time.perf_counter() - BEGAN, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    shares = ", ".join(f"{name} {part / total:.0%}" for name, part in seconds.items())
    print(f"\n{total:.0f} s and {memory:.1f} GB; in the models {seconds.total() / total:.0%}: {shares}")
    sys.exit(status)
