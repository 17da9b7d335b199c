"""Cut a labelled data set into a few-label experiment: train, dev, tuning, test and unlabeled files.

    python benchmarks/few_labels.py FILE FOLDER --seed 0

No passage is in two files. Test and tuning are the same for every seed: settings are chosen on tuning, which
stands in for a dev set larger than a user would have. Train and dev take as few questions a passage as they can.
"""

import argparse
import json
import random
from collections import defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path

from hfselftrain import load_examples
from hfselftrain.data.schema import Example, iter_rows, make_example

Passage = list[Example]


def take_questions(passages: list[Passage], count: int, per_passage: int | None) -> list[Example]:
    """Remove whole passages from the list until they have given that many questions."""
    rows: list[Example] = []
    while len(rows) < count:
        rows += passages.pop()[:per_passage]
    return rows


def take_spread(passages: list[Passage], count: int, most_passages: int, rng: random.Random) -> list[Example]:
    taken = [passages.pop() for _ in range(min(count, most_passages))]
    in_turns = chain.from_iterable(zip_longest(*(rng.sample(rows, len(rows)) for rows in taken)))
    return list(islice(filter(None, in_turns), count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("folder", type=Path)
    for name, default in {"seed": 0, "train": 128, "dev": 64, "tuning": 600, "test": 1500}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--per-passage", type=int, help="at most this many test or tuning questions of one passage")
    options = parser.parse_args()

    by_passage = defaultdict(list)
    for row in iter_rows(load_examples(options.file)):
        by_passage[row["passage_id"]].append(row)
    passages = [by_passage[key] for key in sorted(by_passage)]  # ids are hashes, so this order is a fixed shuffle
    parts = {name: take_questions(passages, getattr(options, name), options.per_passage) for name in ("test", "tuning")}
    rng = random.Random(options.seed)
    rng.shuffle(passages)
    left = len(passages)
    parts["train"] = take_spread(passages, options.train, left // 3, rng)
    parts["dev"] = take_spread(passages, options.dev, left // 6, rng)
    parts["unlabeled"] = [make_example(rows[0]["context"], document=rows[0]["document"]) for rows in passages]

    options.folder.mkdir(parents=True, exist_ok=True)
    for name, rows in parts.items():
        (options.folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        print(f"{name}: {len(rows)} rows of {len({row['passage_id'] for row in rows})} passages")


if __name__ == "__main__":
    main()
