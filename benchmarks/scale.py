"""Time and memory on 10,000 passages and on ten times as many, and how soon a mistake is reported.

    python benchmarks/scale.py --data FOLDER

FOLDER holds wikipedia/first-paragraphs.jsonl.gz. Asking about all passages would take Flan-T5 hours, so that row
uses a rule.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from paragraphs import endless_paragraphs

from hfselftrain.generators.loading import DEFAULT_GENERATOR

SIZES = (10_000, 100_000)


def measure(*arguments: str, status: int = 0) -> tuple[float, float, float]:
    """Seconds to the first output and to the end, and peak memory in GB."""
    began, command = time.perf_counter(), [sys.executable, "-m", "hfselftrain", *arguments]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process:
        process.stdout.readline()
        first = time.perf_counter() - began
        while process.stdout.read(2**20):
            pass
        _, ending, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(ending) != status:
            log.seek(0)
            sys.exit(log.read().decode())
    return first, time.perf_counter() - began, usage.ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    print("| command | passages | first output, s | seconds | GB |\n|---|---|---|---|---|")
    for command in ("--help", "train --data.train=missing.csv", "train --loop.max_round=1"):
        print(f"| `{command}` | | | {measure(*command.split(), status=2 * (command != '--help'))[1]:.1f} | |")
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            with open(f"{folder}/{size}.jsonl", "w", encoding="utf-8") as file:
                for number, text in enumerate(islice(endless_paragraphs(data), size)):
                    print(json.dumps({"title": str(number), "text": text}), file=file)
        commands = (
            "ask direct-in TEXT",
            f"ask {DEFAULT_GENERATOR} TEXT --limit 300",
            "train quickstart --retriever.model=bm25 --data.unlabeled=TEXT --output_dir=RUN",
        )
        for command in commands:
            for size in SIZES:
                words = (word.replace("RUN", f"{folder}/run-{size}") for word in command.split())
                first, total, memory = measure(*(word.replace("TEXT", f"{folder}/{size}.jsonl") for word in words))
                print(f"| `{command}` | {size:,} | {first:.0f} | {total:.0f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
