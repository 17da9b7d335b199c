"""A run is a guest in its host's process."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from accelerate.state import AcceleratorState, GradientState
from transformers.utils import logging as transformers_logging


@contextmanager
def restoring_process_state() -> Iterator[None]:
    """Put back what seeding and `Trainer` set for the whole process."""
    python, numpy, verbosity = random.getstate(), np.random.get_state(), transformers_logging.get_verbosity()
    # Left as our last stage had them, these would refuse an Accelerator of another precision.
    singletons = [(kind._shared_state, dict(kind._shared_state)) for kind in (AcceleratorState, GradientState)]
    try:
        with torch.random.fork_rng(devices=range(torch.accelerator.device_count())):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        transformers_logging.set_verbosity(verbosity)
        for state, before in singletons:
            state.clear()
            state.update(before)
