"""Cut the COVID FAQ into train.csv (the questions that nobody reworded) and test.csv (the rewordings of the others).

python benchmarks/faq_split.py FAQ.csv REPHRASED.csv FOLDER
"""

import csv
import sys
from pathlib import Path

from hfselftrain.data.schema import normalise


def main(faq_file: str, rephrased_file: str, folder: str) -> None:
    with open(faq_file, encoding="utf-8", newline="") as file:
        faq = [(row["question"], row["answer"]) for row in csv.DictReader(file)]
    with open(rephrased_file, encoding="utf-8", newline="") as file:
        pairs = [
            (normalise(row["question_1"]), row["question_2"]) for row in csv.DictReader(file) if row["similar"] == "1"
        ]
    reworded = {original for original, _ in pairs}
    parts = {
        "train": [row for row in faq if normalise(row[0]) not in reworded],
        "test": [
            (new, answer) for original, new in pairs for question, answer in faq if normalise(question) == original
        ],
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, rows in parts.items():
        with open(Path(folder, f"{name}.csv"), "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("question", "answer"), *rows])
        print(f"{name}: {len(rows)} rows, {len({normalise(question) for question, _ in rows})} distinct questions")


if __name__ == "__main__":
    main(*sys.argv[1:])
