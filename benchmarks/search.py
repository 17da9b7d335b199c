"""How long `answer --question` takes over 20,000 passages in 2,000 files, once its model has loaded.

    python benchmarks/search.py --data FOLDER

FOLDER holds wikipedia/first-paragraphs.jsonl.gz and xquad/xquad.en.json. Each time includes checking every file for
changes and opening the cached index.
"""

import argparse
import os
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

FILES, PASSAGES_PER_FILE, QUESTIONS = 2000, 10, 10


def main(data: Path, folder: Path) -> None:
    os.environ["HF_ASSETS_CACHE"] = str(folder / "cache")  # read on import; the user's own cache stays as it is
    from paragraphs import endless_paragraphs

    from hfselftrain import load_examples, load_reader
    from hfselftrain.retrieval.cache import open_index
    from hfselftrain.tasks import TASKS

    texts = endless_paragraphs(data)
    (documents := folder / "documents").mkdir()
    for number in range(FILES):
        (documents / f"{number}.txt").write_text("\n\n".join(islice(texts, PASSAGES_PER_FILE)), encoding="utf-8")
    questions = list(load_examples(data / "xquad/xquad.en.json")["question"])

    began = time.perf_counter()
    count = len(open_index(documents, TASKS["sentence"]).passages)
    print(f"Indexing {count:,} passages: {time.perf_counter() - began:.0f} s\n")
    print("| task | median seconds | slowest |\n|---|---|---|")
    for name, task in TASKS.items():
        reader, seconds = load_reader(task.default_reader, name), []
        open_index(documents, task)
        for question in questions[:: len(questions) // QUESTIONS]:
            began = time.perf_counter()
            reader.search(question, documents)
            seconds.append(time.perf_counter() - began)
        print(f"| `{name}` | {statistics.median(seconds):.1f} | {max(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().data, Path(temporary))
