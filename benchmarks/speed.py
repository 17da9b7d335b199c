"""Our speed against the tools that people use now, on the same inputs, models and threads.

    python benchmarks/speed.py --data FOLDER [generate] [loop] [wording] [rank] [train]

FOLDER holds xquad/xquad.en.json and wikiqa/WikiQA-{train.tsv.gz,test.tsv}. The sides take turns. Each of --runs
has its own seed; a time is their median and a score their mean. Models are loaded, and converted for CTranslate2,
before the clock starts.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import datasets
import torch
from sentence_transformers import CrossEncoder
from sentence_transformers.cross_encoder import CrossEncoderTrainer, CrossEncoderTrainingArguments
from transformers import AutoModelForSeq2SeqLM, PrinterCallback, set_seed

from hfselftrain import load_examples, load_generator, load_reader
from hfselftrain.backends.batching import in_batches
from hfselftrain.backends.prompts import fill
from hfselftrain.data.schema import Example, candidate_labels, candidate_spans, iter_rows
from hfselftrain.distributed import supports_bf16
from hfselftrain.generators.loading import DEFAULT_GENERATOR
from hfselftrain.metrics.questions import AskedSource, asked_sentences, score_questions
from hfselftrain.tasks import SENTENCE, TASKS
from hfselftrain.training.steps import take_steps, training_arguments

MINILM = TASKS["sentence"].default_reader
DECODINGS = {"four beams": {"num_beams": 4}, "sampling": {"num_beams": 1, "do_sample": True}}
BRIEF_RATE = 1e-4  # chosen on WikiQA's dev set: we take a tenth of the peer's steps
PRECISIONS = ["fp32", "bf16"] if supports_bf16() else ["fp32"]


def compare(work: str, sides: Mapping[str, Callable[[], Any]], score: Callable[[Any], float], runs: int) -> None:
    """The first side is the peer."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    scores: dict[str, list[float]] = {name: [] for name in sides}
    for seed in range(runs):
        for name, side in sides.items():
            set_seed(seed)
            began = time.perf_counter()
            result = side()
            seconds[name].append(time.perf_counter() - began)
            scores[name].append(score(result))
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        ratio = next(iter(medians.values())) / median
        spread = f" ± {statistics.stdev(scores[name]):.2f}" if len(set(scores[name])) > 1 else ""
        quality = f"{statistics.mean(scores[name]):.2f}{spread}"
        print(f"| {work} | {name} | {median:.1f} | {ratio:.2f} | {quality} |", flush=True)


def generate(options: argparse.Namespace) -> None:
    sources = asked_sentences(iter_rows(load_examples(options.data / "xquad/xquad.en.json")))
    sources = sources[:: len(sources) // options.sentences][: options.sentences]
    passages, spans = [source.row for source in sources], [source.source for source in sources]
    plain, fast = both_engines(sources)
    tokenizer, model = (
        plain.backend.tokenizer,
        AutoModelForSeq2SeqLM.from_pretrained(DEFAULT_GENERATOR, dtype=torch.float32),
    )
    translator = ctranslate2.Translator(fast.backend.writer.converted, intra_threads=torch.get_num_threads())
    filled = (fill(plain.backend.prompts.question, **texts) for texts in map(plain._texts, passages, spans))
    prompts = list(map(plain.backend.prompt_ids, filled))

    def one_by_one() -> list[str]:
        config = plain.decoding.generation_config()
        outputs = [model.generate(torch.tensor([ids]), generation_config=config)[0] for ids in prompts]
        return tokenizer.batch_decode(outputs, skip_special_tokens=True)

    def directly() -> list[str]:
        decoding = plain.decoding.given
        results = translator.translate_batch(
            list(map(tokenizer.convert_ids_to_tokens, prompts)),
            max_batch_size=32,
            beam_size=decoding["num_beams"],
            min_decoding_length=decoding["min_new_tokens"],
            max_decoding_length=decoding["max_new_tokens"],
            sampling_topk=decoding["top_k"] if decoding["do_sample"] else 1,
            sampling_temperature=decoding["temperature"] if decoding["do_sample"] else 1,
        )
        return [tokenizer.decode(tokenizer.convert_tokens_to_ids(result.hypotheses[0])) for result in results]

    for name, decoding in DECODINGS.items():
        plain.decoding = fast.decoding = plain.decoding.changed(**decoding)
        sides = {
            "fp32 `generate()` for each": one_by_one,
            "CTranslate2 int8": directly,
            "ours, fast engine": partial(our_questions, fast, sources),
            "ours, without it": partial(our_questions, plain, sources),
        }
        compare(f"{len(sources)} questions, {name}", sides, partial(bleu, sources), options.runs)


def loop(options: argparse.Namespace) -> None:
    """Our T5 decoding loop against `generate()` in length-sorted batches of several sizes, all in one precision."""
    sources = asked_sentences(iter_rows(load_examples(options.data / "xquad/xquad.en.json")))
    sources = sources[:: len(sources) // options.sentences][: options.sentences]
    generator = load_generator(DEFAULT_GENERATOR, "sentence", config={"engine": "transformers"})
    backend = generator.backend
    filled = (fill(backend.prompts.question, **generator._texts(source.row, source.source)) for source in sources)
    prompts = list(map(backend.prompt_ids, filled))

    def batched(size: int) -> list[str]:
        write = partial(backend.writer.generate, config=generator.decoding.generation_config(), scored=False)
        with generator.inference():
            texts = in_batches(prompts, list(map(len, prompts)), size * max(map(len, prompts)), write)
        return [group[0].text for group in backend.decode(texts, scored=False)]

    for name, decoding in DECODINGS.items():
        generator.decoding = generator.decoding.changed(**decoding)
        sides = {f"`generate()`, batches of {size} or more": partial(batched, size) for size in (12, 32, 96)}
        sides["our loop"] = partial(our_questions, generator, sources)
        compare(f"{len(sources)} questions, {name}", sides, partial(bleu, sources), options.runs)


def wording(options: argparse.Namespace) -> None:
    """What int8 costs, in one run on all sentences: BLEU on the few that are timed moves by a point from noise."""
    sources = asked_sentences(iter_rows(load_examples(options.data / "xquad/xquad.en.json")))
    sides = {}
    for name, generator in zip(("ours, without it", "ours, fast engine"), both_engines(sources), strict=True):
        generator.decoding = generator.decoding.changed(**DECODINGS["four beams"])
        sides[name] = partial(our_questions, generator, sources)
    compare(f"{len(sources)} questions, four beams", sides, partial(bleu, sources), 1)


def rank(options: argparse.Namespace) -> None:
    rows = answerable(options.data / "wikiqa/WikiQA-test.tsv")
    peer, reduced = CrossEncoder(MINILM), CrossEncoder(MINILM, model_kwargs={"dtype": torch.bfloat16})
    sides = {"`CrossEncoder.predict`": partial(peer_scores, peer, rows)}
    if supports_bf16():
        sides["the same in bf16"] = partial(peer_scores, reduced, rows)
    for precision in PRECISIONS:
        sides[f"ours, {precision}"] = partial(our_scores, load_reader(MINILM, config={"precision": precision}), rows)
    compare(f"ranking {len(pairs(rows))} pairs", sides, partial(mean_precision, rows), options.runs)


def train(options: argparse.Namespace) -> None:
    """One epoch over the same pairs; each side has its own default loss and batch size."""
    rows = answerable(options.data / "wikiqa/WikiQA-train.tsv.gz")[: options.questions]
    test, folder = answerable(options.data / "wikiqa/WikiQA-test.tsv"), tempfile.TemporaryDirectory()
    labels = [float(label) for row in rows for label in candidate_labels(row)]
    questions, sentences = zip(*pairs(rows), strict=True)
    table = datasets.Dataset.from_dict({"question": questions, "sentence": sentences, "label": labels})
    brief = {"num_train_epochs": 1, "report_to": [], "disable_tqdm": True}

    def peer(models: list[CrossEncoder]) -> Callable[[], Any]:
        model = models.pop()
        arguments = CrossEncoderTrainingArguments(folder.name, seed=torch.initial_seed(), save_strategy="no", **brief)
        trainer = CrossEncoderTrainer(model, arguments, table)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        return partial(peer_scores, model, test)

    def ours(readers: list[Any], precision: str) -> Callable[[], Any]:
        reader = readers.pop()
        fields = {**reader.default_training, **brief, "learning_rate": BRIEF_RATE}
        features = [feature for row in rows for feature in reader.features(row)]
        arguments = training_arguments(fields, folder.name, torch.initial_seed(), "", precision == "bf16")
        take_steps(reader, features, arguments, "")
        return partial(our_scores, reader, test)

    sides = {"`CrossEncoderTrainer`": partial(peer, [CrossEncoder(MINILM) for _ in range(options.runs)])}
    for precision in PRECISIONS:
        config = {"precision": precision, "max_wrong_candidates": len(labels)}
        readers = [load_reader(MINILM, config=config) for _ in range(options.runs)]
        sides[f"ours, {precision}"] = partial(ours, readers, precision)
    compare(f"training on {len(labels)} pairs", sides, lambda scores: mean_precision(test, scores()), options.runs)


def both_engines(sources: list[AskedSource]) -> list[Any]:
    generators = [
        load_generator(DEFAULT_GENERATOR, "sentence", config={"engine": engine})
        for engine in ("transformers", "ctranslate2")
    ]
    for generator in generators:
        our_questions(generator, sources[:1])
    return generators


def our_questions(generator: Any, sources: list[AskedSource]) -> list[str]:
    drafts = generator.draft([source.row for source in sources], [source.source for source in sources], 1)
    return [own[0].question for own in drafts]


def bleu(sources: list[AskedSource], questions: list[str]) -> float:
    return score_questions(sources, questions, meteor=False).metrics["bleu4"]


def answerable(path: Path) -> list[Example]:
    return [row for row in iter_rows(load_examples(path)) if row["answers"]["text"]]


def pairs(rows: list[Example]) -> list[tuple[str, str]]:
    return [(row["question"], span.of(row["context"])) for row in rows for span in candidate_spans(row)]


def peer_scores(model: CrossEncoder, rows: list[Example]) -> list[list[float]]:
    scores = iter(model.predict(pairs(rows)).tolist())
    return [[next(scores) for _ in candidate_spans(row)] for row in rows]


def our_scores(reader: Any, rows: list[Example]) -> list[list[float]]:
    return [reading.candidate_scores for reading in reader.read(rows)]


def mean_precision(rows: list[Example], scores: list[list[float]]) -> float:
    return 100 * SENTENCE.score(rows, [{"candidate_scores": own} for own in scores], "auto").metrics["map"]


def main() -> None:
    parts = {part.__name__: part for part in (generate, loop, wording, rank, train)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all")
    parser.add_argument("--data", type=Path, required=True)
    for name, default in {"runs": 3, "sentences": 96, "questions": 150}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    datasets.disable_progress_bars()
    print(f"{torch.get_num_threads()} threads\n\n| work | side | seconds | times the peer | BLEU-4 or MAP |")
    print("|---|---|---|---|---|")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
