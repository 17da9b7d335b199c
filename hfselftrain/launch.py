"""Which process of a launch this is, told without importing torch."""

import os


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"  # set by accelerate launch and torchrun
