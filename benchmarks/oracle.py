"""The oracle's accuracy and cost, on the models and candidates of a finished run.

python benchmarks/oracle.py lookahead RUN DEV --candidates 1000   # the shared step against retraining
python benchmarks/oracle.py corruption RUN DEV                    # how many wrong labels the default oracle picks
python benchmarks/oracle.py diversity                             # picking 5,000 of 100,000
"""

import argparse
import json
import random
import resource
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from hfselftrain.selection.config import OracleConfig
from hfselftrain.selection.oracle import judge, pick


def load(options: argparse.Namespace) -> tuple:
    from hfselftrain import load_examples, load_generator, load_reader
    from hfselftrain.data.schema import iter_rows

    rows = list(iter_rows(load_examples(sorted(Path(options.run).glob("rounds/*/candidates.jsonl")))))
    candidates = random.Random(0).sample(rows, min(len(rows), options.candidates))
    probe = list(iter_rows(load_examples(options.dev)))
    return load_reader(options.run), load_generator(options.run), candidates, probe


def lookahead(options: argparse.Namespace) -> dict:
    from hfselftrain.selection.scores import score_pool

    reader, generator, candidates, probe = load(options)
    costs, seconds = {}, {}
    for method in ("shared", "exact"):
        oracle = OracleConfig(options.side, ["cio", "go"], lookahead=method, top_answers=options.top_answers)
        began = time.process_time()
        pool = score_pool(candidates, reader, generator, oracle, False, probe)
        seconds[method] = time.process_time() - began
        shared = {"rows": pool.rows, "probabilities": pool.probabilities}
        costs[method] = judge(oracle, shared, pool.sides, np.random.default_rng(0))
    names = [name for name in costs["exact"] if name != "confidence" and name != "in_top"]
    return {
        "candidates": len(candidates),
        "probe": min(oracle.probe_size, sum(bool(row["answers"]["text"]) for row in probe)),
        "spearman": {name: spearmanr(costs["shared"][name], costs["exact"][name]).statistic for name in names},
        "cpu_seconds": seconds,
        "speed_up": seconds["exact"] / seconds["shared"],
    }


def corruption(options: argparse.Namespace) -> dict:
    from hfselftrain.data.schema import candidate_labels, candidate_spans, with_answers
    from hfselftrain.selection.selector import Selector
    from hfselftrain.tasks import TASKS
    from hfselftrain.training.arguments import SelfTrainingArguments

    reader, generator, candidates, probe = load(options)
    candidates = [row for row in candidates if not all(candidate_labels(row))]
    rng = random.Random(0)
    moved = set(rng.sample([row["id"] for row in candidates], len(candidates) // 3))

    def corrupted(row: dict) -> dict:
        others = [span for span, right in zip(candidate_spans(row), candidate_labels(row), strict=True) if not right]
        return with_answers(row, [rng.choice(others)])

    pool = [corrupted(row) if row["id"] in moved else row for row in candidates]
    defaults = SelfTrainingArguments().resolved(TASKS[reader.task], has_teacher=False)
    quota, shares = round(len(pool) / defaults.loop.candidates_per_pick), {}
    for name, oracle in {"default": defaults.oracle, "random": OracleConfig(heuristics=["random"])}.items():
        picks = Selector(reader, generator, oracle).select(pool, quota, 1, probe).picks
        shares[name] = {"picks": len(picks), "corrupted": sum(row["id"] in moved for row in picks) / len(picks)}
    return {"candidates": len(pool), **shares}


def diversity(options: argparse.Namespace) -> dict:
    rng = np.random.default_rng(0)
    vectors, known = (rng.standard_normal((count, options.size), dtype=np.float32) for count in (100_000, 1000))
    began = time.process_time()
    picks = pick(rng.random(len(vectors)), 5000, rng, 0.3, vectors, known)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"picks": len(set(picks)), "cpu_seconds": time.process_time() - began, "peak_gb": gigabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for function in (lookahead, corruption, diversity):
        command = commands.add_parser(function.__name__)
        command.set_defaults(function=function)
        if function is diversity:
            command.add_argument("--size", type=int, default=384, help="of a question vector (default: MiniLM's)")
            continue
        command.add_argument("run")
        command.add_argument("dev", help="labelled questions that the models were not trained on")
        command.add_argument("--candidates", type=int, default=1000)
        if function is lookahead:
            command.add_argument("--side", default="qa")
            command.add_argument("--top-answers", type=int, default=3)
    options = parser.parse_args()
    print(json.dumps(options.function(options)))


if __name__ == "__main__":
    main()
