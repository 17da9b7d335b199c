"""The default search beside BM25 and each embedder alone, on the same passages.

    python benchmarks/retrieval.py --data FOLDER [quality] [confidence] [speed] [fit]

FOLDER holds covidfaq/, covidqa/, mlquestions/ and awsdocs/. `fit` prints the default calibrations, from dev sets.
Indexes are cached, so only the first run waits for them.
"""

import argparse
import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import cached_assets_path
from search_sets import SearchSet, search_sets
from sentence_transformers import SentenceTransformer

from hfselftrain import Pipeline, load_examples, load_pipeline, load_retriever
from hfselftrain.data.corpus import documents_of
from hfselftrain.data.schema import Example, iter_rows
from hfselftrain.data.splits import subsample
from hfselftrain.metrics.confidence import auroc, calibration_error
from hfselftrain.pipeline.confidence import CONFIDENT, Calibrator
from hfselftrain.pipeline.tuning import Outcomes, outcomes
from hfselftrain.retrieval.fused import FusedIndex, under_title
from hfselftrain.retrieval.fusion import Fusion
from hfselftrain.retrieval.scoring import evaluate_fusions, labelled_questions
from hfselftrain.text.bm25 import BM25, best_places

Sets = dict[str, SearchSet]

OFF_TOPIC = (
    "How long should I roast a chicken?",
    "Who won the 1998 World Cup?",
    "What is the capital of Mongolia?",
    "How do I tune a guitar?",
    "Can I bring my dog on the train?",
    "Why is the sky blue?",
    "When should I plant tulips?",
    "What is the best way to remove a wine stain?",
    "How do I cancel my gym membership?",
    "Is it going to rain tomorrow?",
)
FITTING = ("COVID FAQ, split", "COVID-QA, dev", "MLQuestions, dev")
FITTING_QUESTIONS = {"passage": 120, "span": 40}  # of each set
TIMED_PASSAGES, LARGE_INDEX = 400, 100_000


def opened(one: SearchSet, task: str | None = None) -> tuple[Pipeline, list[Example]]:
    pipeline = load_pipeline("pretrained", one.documents, task=task)
    index, rows = labelled_questions(load_examples(one.questions, columns=one.columns), pipeline.index)
    return Pipeline(index, pipeline.reader), rows


def quality(sets: Sets) -> None:
    print("| set | questions | metric | BM25 | e5 | MiniLM | fused | ours: fused, reranked |\n" + "|---" * 8 + "|")
    for name, one in sets.items():
        if not name.endswith(", dev"):
            pipeline, rows = opened(one)
            fusion = pipeline.index.fusion
            fusions = [Fusion.alone(scorer, 3) for scorer in (2, 0, 1)] + [fusion]
            results = [*evaluate_fusions(pipeline.index, rows, fusions).values()]
            results.append(pipeline.evaluation(load_examples(one.questions, columns=one.columns)))
            scores = " | ".join(f"{result.metrics[one.metric]:.3f}" for result in results)
            print(f"| {name} | {results[0].metrics['count']} | {one.metric} | {scores} |", flush=True)


def confidence(sets: Sets) -> None:
    """A fifth of the documents is left out of the index. Of AWS's, each fifth in turn, as it has so few questions."""
    print(
        "| set | questions | AUROC | calibration error | confident | of those, right | off-topic and confident |\n"
        + "|---" * 7
        + "|"
    )
    for name, folds, most in (("AWS guides", 5, None), ("MLQuestions", 1, 750)):
        whole, rows = opened(sets[name])
        cases = np.array(
            [case for fold in range(folds) for case in _without_a_fifth(whole, subsample(rows, most, 0), fold)]
        )
        sure, is_right, has_answer = cases[:, 0], cases[:, 1] > 0, cases[:, 2] > 0
        off_topic = sum(whole.search(question)[0]["confident"] for question in OFF_TOPIC)
        scores = auroc(sure, has_answer), calibration_error(sure, is_right, np.ones(len(sure)))
        shares = (sure >= CONFIDENT).mean(), is_right[sure >= CONFIDENT].mean()
        cells = [
            name,
            len(cases) // folds,
            *(f"{value:.3f}" for value in scores),
            *(f"{share:.0%}" for share in shares),
        ]
        print("| " + " | ".join(map(str, cells)) + f" | {off_topic} of {len(OFF_TOPIC)} |", flush=True)


def _without_a_fifth(whole: Pipeline, rows: list[Example], fold: int) -> Iterator[tuple[float, bool, bool]]:
    names = sorted({name for own in whole.index.documents for name in own})
    lost = set(random.Random(0).sample(names, len(names))[fold::5])
    kept = [passage for passage in iter_rows(whole.index.passages) if not lost.issuperset(documents_of(passage))]
    index = FusedIndex.build(kept, [], whole.index.embedders, whole.index)
    pipeline, fusion = Pipeline(index, whole.reader), whole.index.fusion
    for row, found in zip(rows, pipeline.find_labelled(rows, fusion), strict=True):
        first, left = found.order(pipeline.reader_weight(fusion))[0], set(row["relevant_documents"]) - lost
        yield (
            pipeline.calibrator(found.evidence)[first],
            not left.isdisjoint(index.documents[found.places[first]]),
            bool(left),
        )


def speed(sets: Sets) -> None:
    """On AWS's passages, whose lengths differ as a help centre's do."""
    pipeline, rows = opened(sets["AWS guides"])
    passages = subsample(list(iter_rows(pipeline.index.passages)), TIMED_PASSAGES, 0)
    texts = [under_title(row["title"], row["context"]) for row in passages]
    print(f"| {len(texts)} passages | `encode` | ours | ours, fp32 |\n|---|---|---|---|")
    for ours, exact in zip(
        pipeline.index.embedders, load_retriever(config={"precision": "fp32"}).embedders, strict=True
    ):
        peer = SentenceTransformer(str(ours.source))
        seconds = [_seconds(work, texts) for work in (peer.encode, ours.embed_passages, exact.embed_passages)]
        print(
            f"| {ours.source} | {seconds[0]:.1f} s | "
            + " | ".join(f"{own:.1f} s, {seconds[0] / own:.1f}x" for own in seconds[1:])
            + " |"
        )

    faq = sets["COVID FAQ, whole sheet"]
    for precision in ("fp32", "auto"):
        scores = load_retriever(config={"precision": precision}).evaluate(faq.questions, documents=faq.documents)
        print(f"MRR on the COVID FAQ, precision {precision}: {scores['mrr']:.4f}")

    # Copies stand in for new text, whose vectors would take long to make and no longer to search.
    index, places = pipeline.index, np.arange(LARGE_INDEX) % len(pipeline.index.passages)
    folder = cached_assets_path("hfselftrain", "benchmarks", "large")
    words = BM25([index.texts[place] for place in places], stemmed=True)
    FusedIndex(index.passages.select(places), words, index.embedders, [own[places] for own in index.vectors]).save(
        folder
    )
    large = FusedIndex.load(folder, index.embedders)

    def search(question: str) -> None:
        best = best_places(index.fusion.scores(next(large.score([question])).standard), pipeline.shortlist)
        large.passages[best.tolist()]

    seconds = [_seconds(search, row["question"]) for row in rows]
    print(
        f"One question over {LARGE_INDEX:,} passages, with no reader: median {1000 * statistics.median(seconds):.0f} ms"
    )
    seconds = [_seconds(pipeline.search, row["question"]) for row in rows]
    print(f"One question over {len(index.passages):,}, reranked: median {1000 * statistics.median(seconds):.0f} ms")
    shutil.rmtree(folder)


def _seconds(work: Callable[[Any], object], given: Any) -> float:
    began = time.perf_counter()
    work(given)
    return time.perf_counter() - began


def fit(sets: Sets) -> None:
    for task, count in FITTING_QUESTIONS.items():
        parts = []
        for name in FITTING:
            pipeline, rows = opened(sets[name], task)
            rows, fusion = subsample(rows, count, 0), pipeline.index.fusion
            parts.append(outcomes(pipeline, rows, pipeline.find_labelled(rows, fusion), fusion))
        print(task, _fitted(parts, [1, 1, 1, 4]), flush=True)  # on dev, the reranker alone tells most
        if count == max(FITTING_QUESTIONS.values()):
            print("another reader", _fitted(parts, [1, 1, 1, 0]), "\nBM25 alone", _fitted(parts, [0, 0, 1, 0]))


def _fitted(parts: list[Outcomes], shares: list[float]) -> Calibrator:
    """The scores are added in these shares of their deviations: a free fit drops some, which other text may need.

    Each set has its own bias while fitting. MLQuestions' is left out, as it marks one of many right passages.
    """
    seen = Outcomes(*map(np.concatenate, zip(*parts, strict=True)))
    sets = np.repeat(np.eye(len(parts)), [len(part.is_right) for part in parts], axis=0)[:, :-1]
    mix = shares / seen.evidence.std(0)
    inputs = np.column_stack([seen.evidence @ mix, sets])
    fitted = Calibrator([0.0] * len(parts), 0.0).fitted(inputs, seen.is_right, seen.weights)
    scale, *biases = fitted.weights
    return Calibrator((scale * mix).round(3).tolist(), round(fitted.bias + statistics.fmean(biases), 3))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, confidence, speed, fit)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=["quality", "confidence", "speed"])
    options = parser.parse_args()
    for part in options.parts:
        parts[part](search_sets(options.data, cached_assets_path("hfselftrain", "benchmarks", "sets")))
        print()
