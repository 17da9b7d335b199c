"""The command line. Nothing slow is imported until a command needs it."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

from ..errors import UsageError
from ..launch import is_main_process
from .parser import parse_arguments

# torch's bf16 kernels keep megabytes for each of the last 1,024 shapes, and batches by length seldom repeat one.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "1"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A user's mistake is one message on standard error, and exit status 2.

    Without `argv` it is the program itself, and tunes its process.
    """
    if argv is None:
        _tune_process()
    logger = logging.getLogger("hfselftrain")
    handler, level = logging.StreamHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        from .calls import run_command

        run_command(**vars(arguments))
        sys.stdout.flush()
    except UsageError as error:
        print(f"hfselftrain: error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `hfselftrain convert FILE | head`
        return 0
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0


def _tune_process() -> None:
    gc.set_threshold(100_000)  # at the usual 700, a sixth of the time to prepare a large data set goes to collecting
    for name, value in KERNEL_CACHES.items():
        os.environ.setdefault(name, value)
    if not (sys.stderr.isatty() and is_main_process()):  # in a log, each of their redraws would be a line
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
