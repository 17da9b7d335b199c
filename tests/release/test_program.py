"""A program written against the first release, b61f35f. It uses every name, argument, hook, flag and recipe key that
the manual had. Add to it for later releases; never change what is here."""

import inspect
import json
import shlex

import pytest
import torch
import transformers
import yaml

import hfselftrain
from hfselftrain import (
    Draft,
    Generator,
    Reader,
    SelfTrainer,
    SelfTrainerCallback,
    SelfTrainingArguments,
    UsageError,
    evaluate_predictions,
    load_examples,
    load_generator,
    load_reader,
    train_recipe,
)
from hfselftrain.cli import main
from hfselftrain.data.sentences import Span
from hfselftrain.metrics.base import Evaluation
from hfselftrain.readers.base import Answer, Reading
from hfselftrain.readers.sentence import SentenceReader
from tests.release.store import write_inputs
from tests.support import needs_parser, read_lines

QUESTION, TEXT = "When does the yard open?", "The cafe is on the pier. The yard opens at six."
# Before the star, in their order; after it, by name alone.
SIGNATURES = {
    load_examples: "source split * columns documents include exclude",
    load_reader: "model task * config lora prompts train",
    load_generator: "model task * config decoding lora prompts train",
    train_recipe: "recipe overrides",
    evaluate_predictions: "examples predictions * role task questions",
    Draft: "question answer",
    SelfTrainer: "reader generator args train_dataset unlabeled_dataset eval_dataset test_dataset "
    "* teacher callbacks data_sources",
    SelfTrainer.push_to_hub: "self name * private data",
    SelfTrainingArguments: "output_dir overwrite seed dev_size max_train max_unlabeled word_vectors oracle loop "
    "reader_training reader_update generator_training generator_update max_generator_test hub train_share cache_dir",
    Reader.answer: "self question text",
    Reader.rank: "self question passages",
    Reader.answer_all: "self examples",
    Reader.search: "self question documents limit shortlist",
    Reader.evaluate: "self examples questions",
    Reader.agrees: "self pairs",
    Reader.read: "self rows top_k within",
    Reader.save_pretrained: "self folder",
    Generator.ask: "self text limit seed",
    Generator.ask_all: "self examples limit seed * standalone check",
    Generator.evaluate: "self examples",
}
WORDS = {"vocab_size": 50, "embedding_size": 4, "freeze_embeddings": False, "hidden_size": 4}
ABSTAINING = {"max_answer_length": 5, "max_empty_windows": 1, "null_threshold": 0.5, "calibrate": False}
WRITING = {"dropout": 0.1, "copy": True, "output_vocab_size": 20, "max_source_length": 9, "max_question_length": 9}
PHRASES = {"answers": "squad-types", "answers_per_passage": 2}
PRETRAINED = {"precision": "fp32", "dropout": 0.1, "max_length": 64}
RERANKING = {"shortlist": 3, "negatives": 2, "max_wrong_candidates": 2}
READERS = {
    ("attentive-reader", "sentence"): {
        **WORDS,
        **{"dropout": 0.1, "match_features": False, "position_features": True, "max_passage_length": 9},
    },
    ("abcnn", "passage"): {**WORDS, **RERANKING, "match_features": False, "max_length": 9, "window": 2, "layers": 2},
    ("cdssm", "passage"): {
        **RERANKING,
        **{"hidden_size": 4, "dropout": 0.1, "max_length": 9, "window": 3, "trigram_buckets": 99, "semantic_size": 4},
    },
    ("bidaf", "span"): {
        **WORDS,
        **ABSTAINING,
        **{"dropout": 0.1, "match_features": True, "max_length": 9, "rnn": "gru", "max_question_length": 9},
    },
    ("word-count", "passage"): {"shortlist": 3},
    ("norm-word-count", "sentence"): {},
    ("cross-encoder", "passage"): {**PRETRAINED, **RERANKING, "frozen_layers": 1},
    ("qa", "span"): {**PRETRAINED, **ABSTAINING, "frozen_layers": 0},
}
GENERATORS = {
    "seq2seq-qg": {**WORDS, **WRITING, "encoder_layers": 1, "decoder_layers": 2},
    "answer-aware-qg": {**WORDS, **WRITING, **PHRASES, "answer_position": False},
    "cloze": {**PHRASES, "window": 2},
    "direct-in": {},
    "rule-based": {"max_pairs": 9},
    "ir": {},
    "phrase-based": {"max_pairs": 9, "iterations": 1, "stack_size": 2},
    "seq2seq": {**PRETRAINED, "context_length": 20, "order": "question-first", "engine": "transformers"},
}
RECIPE = """
extends: base.yaml
task: span
output_dir: run
overwrite: true
seed: 1
cache_dir: cache
data:
  train: "{recipe_dir}/fragen.csv"
  dev: test.csv
  test: [test.csv]
  unlabeled: docs
  columns: {question: Frage, answer: Antwort}
  include: ["*.txt"]
  exclude: [old]
  dev_size: 2
  train_share: 0.9
  max_train: 12
  max_unlabeled: 5
  max_per_document: 6
  max_generator_test: 1
  titles: {train: titles.txt}
  word_vectors: vectors.txt
reader: {train: true, config: {max_length: 64}, lora: {r: 2}, training: {max_steps: 2}, update: {max_steps: 1}}
generator:
  train: true
  config: {engine: transformers}
  lora: null
  training: {max_steps: 60, learning_rate: 0.01}
  update: {max_steps: 1}
  prompts: {question: "{sentence} {passage}", answer: "{question} {sentence} {passage}", passage: "{passage}",
    pair: "{sentence}"}
  decoding: {num_beams: 1, length_penalty: 1.0, early_stopping: true, min_new_tokens: 1, max_new_tokens: 10,
    no_repeat_ngram_size: 0, repetition_penalty: 1.0, do_sample: false, temperature: 1, top_k: 5, top_p: 0.9}
teacher:
  config: {num_beams: 2, max_answer_length: 3, engine: transformers}
  prompts: {answer: "{question} {passage}"}
oracle: {heuristics: [loss, minimax, ecio, cio, go, cio-ecio, random, "mine:margin"], side: qa+qg, combine: mean,
  order: hard-first, keep_top: null, diversity: 0.5, top_answers: 2, lookahead: shared, probe_size: 2}
loop: {initial_size: null, initial_share: 0.3, growth: 1.5, max_rounds: 1, patience: 1, monitor: both,
  candidates_per_pick: 2, questions_per_source: 1, sample: false, passage_length: 300, labels: teacher, soft_labels: 2,
  min_teacher_probability: 0.0, synthetic_size: 2, gold_size: 4, keep_picks: true, keep_repeats: true,
  end_on_gold: true, start_share: 0.1, unanswerable: auto, restart: true, keep: last, gold_only: true}
hub: {name: null, private: true, data: false, every_round: false}
"""
SWEEP = """
extends: base-sweep.yaml
output_dir: elsewhere
seeds: [3]
set: {loop.max_rounds: 1}
arms: {plain: {}, other: {recipe: last.yaml, role: reader, reader.model: norm-word-count}}
grid: {loop.initial_size: [1, 2]}
reference: plain
figure: loop.initial_size
search: true
"""


class Echo(Generator):
    def draft(self, passages, sources, count):
        texts = [source.of(passage["context"]) for passage, source in zip(passages, sources, strict=True)]
        return [[Draft(f"Is it true that {text.rstrip('.')}?", at)] for text, at in zip(texts, sources, strict=True)]


class FirstWord(Reader):
    task, metric = "span", "hits"

    def read(self, rows, top_k=1, within=None):
        return [Reading([Answer(0, row["context"].index(" "), 1.0)], [0.0, 0.0]) for row in rows]

    def score_answers(self, rows, answers, questions):
        hits = sum(found["answer"] in row["answers"]["text"] for row, found in zip(rows, answers, strict=True))
        return Evaluation({"hits": hits})


class Lengths(SentenceReader):
    """Trainable: it scores a sentence from its length."""

    def __init__(self):
        sizes = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
        self.model = transformers.BertForSequenceClassification(transformers.BertConfig(vocab_size=99, **sizes))

    def _lengths(self, row):
        return [end - start for start, end in zip(row["candidates"]["start"], row["candidates"]["end"], strict=True)]

    def candidate_logits(self, rows):
        return [self.model(torch.tensor(self._lengths(row))[:, None]).logits[:, 1] for row in rows]

    def features(self, row):
        return [{"input_ids": self._lengths(row)[:1], "labels": int(row["answers"]["answer_start"][0] == 0)}]

    def collate(self, features):
        return {name: torch.tensor([feature[name] for feature in features]) for name in ("input_ids", "labels")}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


@pytest.fixture
def cli(capsys):
    def call(command, status=0):
        capsys.readouterr()
        assert main(shlex.split(command)) == status, capsys.readouterr().err
        return "".join(capsys.readouterr()[: 1 + bool(status)])

    return call


def train(reader, generator, **settings):
    brief = {f"{role}_training": {"max_steps": 1} for role in ("reader", "generator")}
    settings = {**brief, "loop": {"max_rounds": 0}, **settings}
    return SelfTrainer(reader, generator, SelfTrainingArguments("run", **settings), "train.csv", "docs").train()


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__qualname__)
def test_arguments_keep_their_names_and_places_and_new_ones_are_optional(function):
    placed, _, named = (part.split() for part in SIGNATURES[function].partition("*"))
    signature = inspect.signature(function)
    assert list(signature.bind(*placed, **{name: name for name in named}).arguments.items()) == [
        (name, name) for name in placed + named
    ]


def test_the_exported_names():
    names = "Draft Generator Reader SelfTrainer SelfTrainerCallback SelfTrainingArguments UsageError"
    names += " evaluate_predictions load_examples load_generator load_reader train_recipe"
    assert set(names.split()) <= set(hfselftrain.__all__)
    assert issubclass(UsageError, ValueError)


def test_a_readers_and_a_generators_calls():
    reader, generator = load_reader("word-count", task="sentence"), load_generator("direct-in", train=False)
    assert (reader.task, generator.task, reader.model) == ("sentence", "sentence", None)
    found = reader.answer(QUESTION, TEXT)
    assert found == {"answer": "The yard opens at six.", "start": 25, "end": 47, "score": pytest.approx(0.731, 1e-3)}
    assert reader.rank(QUESTION, ["No.", TEXT])[0] == {"corpus_id": 1, "score": 1, "text": TEXT}
    answers = reader.answer_all("test.csv")
    assert {"id", "document", "question", "answer", "start", "end", "score", "candidate_scores"} <= set(answers[0])
    scores = evaluate_predictions("test.csv", answers, role="reader", task="sentence", questions="all")
    assert scores == reader.evaluate("test.csv", questions="all") == {"map": 1, "mrr": 1, "p_at_1": 1, "count": 3}
    hits = reader.search("Who left?", "docs", limit=2, shortlist=3)
    assert (len(hits), hits[0]["document"], "Ada left." in hits[0]["context"]) == (2, "yard.md", True)
    assert [pair["question"] for pair in generator.ask(TEXT, limit=1, seed=1)] == ["The cafe is on the pier?"]
    assert len(list(generator.ask_all("docs", 3, standalone=True, check=reader.agrees))) == 3
    assert {"bleu4", "rouge_l"} <= set(generator.evaluate("test.csv"))
    examples = load_examples("docs", "train", columns={}, documents=None, include=["*.txt"], exclude=["old"])
    columns = ["id", "passage_id", "title", "document", "context", "candidates", "pooled", "question", "answers"]
    assert (len(examples), examples.column_names[:9]) == (6, columns)
    with pytest.raises(UsageError):
        load_examples("gone.csv")


@pytest.mark.parametrize(("name", "task"), READERS)
def test_every_reader_trains_with_all_its_options(tiny, name, task):
    config = READERS[name, task]
    metrics = train(load_reader(tiny.get(name, name), task, config=config), Echo())
    assert (metrics["task"], load_reader("run").task) == (task, task)
    with open("run/recipe.yaml") as file:
        assert config.items() <= yaml.safe_load(file)["reader"].get("config", {}).items()


@pytest.mark.parametrize("name", GENERATORS)
def test_every_generator_trains_with_all_its_options(tiny, name):
    if name in ("answer-aware-qg", "cloze", "rule-based"):
        needs_parser()
    metrics = train(load_reader("word-count"), load_generator(tiny.get(name, name), config=GENERATORS[name]))
    assert load_generator("run").evaluate("test.csv").keys() == metrics["rounds"][0]["dev"]["generator"].keys()
    with open("run/recipe.yaml") as file:
        assert GENERATORS[name].items() <= yaml.safe_load(file)["generator"]["config"].items()


def test_a_recipe_with_every_key(tiny, tmp_path):
    header, *rows = (tmp_path / "train.csv").read_text().splitlines()
    header = header.replace("question", "Frage").replace("answer", "Antwort")
    models = {"reader": tiny["qa"], "generator": tiny["seq2seq"], "teacher": tiny["seq2seq"]}
    files = {
        "fragen.csv": "\n".join([f"{header},title", *(f"{row},Yard" for row in rows)]),
        "titles.txt": "Yard",
        "vectors.txt": "the 0.1 0.2",
        "mine.py": "def margin(probabilities):\n    return probabilities[:, 1] - probabilities[:, 0]\n",
        "base.yaml": yaml.safe_dump({role: {"model": model} for role, model in models.items()}),
        "recipe.yaml": RECIPE,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    metrics = train_recipe("recipe.yaml", {"oracle.lookahead": "exact"})
    assert {"format", "task", "stop_reason", "origins", "data", "rounds", "reader", "generator", "teacher"} <= {
        *metrics
    }
    given, recorded = (yaml.safe_load((tmp_path / name).read_text()) for name in ("recipe.yaml", "run/recipe.yaml"))
    given["oracle"]["lookahead"] = "exact"
    for section in ("loop", "oracle"):
        assert given[section].items() <= recorded[section].items()
    for role in models:
        for key, value in given[role].items():
            kept = recorded[role][key]
            assert value.items() <= kept.items() if isinstance(value, dict) else value == kept
    assert load_generator("run").ask(TEXT) == load_generator("run/generator").ask(TEXT)


def test_subclasses_callbacks_and_heuristics_of_ones_own(tmp_path):
    events = []

    class Watch(SelfTrainerCallback):
        def on_round_begin(self, state):
            events.append(state.round)

        def on_select(self, state, candidates, picks):
            events.append((len(candidates) >= 4, len(picks)))

        def on_round_end(self, state):
            state.should_stop = len(state.history) == 2

        def on_train_end(self, state, metrics):
            events.append(state.stop_reason == metrics["stop_reason"])

    class Steps(transformers.TrainerCallback):
        def on_train_begin(self, *arguments, **options):
            events.append("fit")

    def mine(rows, probabilities, label_losses, label_changes, answer_losses, answer_changes):
        assert probabilities.shape == answer_losses.shape == answer_changes.shape == (len(rows), 3)
        return label_losses + label_changes

    reader = Lengths()
    before = reader.model.classifier.weight.clone()
    args = SelfTrainingArguments(
        output_dir="run",
        oracle={"heuristics": [mine], "side": "qa"},
        loop={"initial_size": 2, "max_rounds": 3, "keep": "last"},
        reader_training={"max_steps": 2, "learning_rate": 0.01},
    )
    metrics = SelfTrainer(
        reader=reader,
        generator=Echo(),
        args=args,
        train_dataset=load_examples("train.csv"),
        unlabeled_dataset=load_examples("docs/"),
        eval_dataset="test.csv",
        test_dataset="test.csv",
        callbacks=[Watch(), Steps()],
        data_sources={"train": "train.csv"},
    ).train()
    assert events == [0, "fit", 1, (True, 2), "fit", "fit", True]
    assert not reader.model.classifier.weight.equal(before)
    assert list(metrics["reader"]["test"]) == ["start", "supervised", "gold_only", "self_trained"]
    assert set(metrics["reader"]["gain"]) == {"metric", "over", "mean", "low", "high"}
    names = "reader generator report.html recipe.yaml metrics.json synthetic.jsonl trained_sentences.json"
    for name in (*names.split(), "predictions/reader-start.jsonl", "reader/README.md", "reader/model.safetensors"):
        assert (tmp_path / "run" / name).exists()


def test_a_reader_of_ones_own_answers_and_teaches():
    class Year(Echo):
        proposes_answers = True

        def draft(self, passages, sources, count):
            return [[Draft(f"When was event {at.start}?", Span(at.end - 5, at.end - 1))] for at in sources]

    assert FirstWord().answer(QUESTION, TEXT)["answer"] == "The"
    args = SelfTrainingArguments("run", loop={"initial_size": 2, "max_rounds": 1})
    metrics = SelfTrainer(FirstWord(), Year(), args, "train.csv", "docs", "test.csv", teacher=FirstWord()).train()
    assert metrics["teacher"]["dev"] == metrics["rounds"][1]["dev"]["reader"] == FirstWord().evaluate("test.csv")
    assert {row["answers"]["answer_start"][0] for row in read_lines("run/synthetic.jsonl")} == {0}


def test_a_model_can_be_assigned(tiny):
    reader = load_reader(tiny["cross-encoder"])
    reader.model = transformers.AutoModelForSequenceClassification.from_pretrained(tiny["cross-encoder"])
    reader.model.classifier.bias.data += 100
    assert reader.rank(QUESTION, [TEXT])[0]["score"] > 90


def test_every_command_and_flag(cli, tmp_path):
    reading = "--columns question=question,answer=answer --documents docs --include '*.txt' --exclude old"
    assert "round 1" in cli("train last.yaml --output_dir run --loop.max_rounds=1")
    assert len(cli(f"convert test.csv train.csv {reading}").splitlines()) == 23
    (tmp_path / "answers.jsonl").write_text(cli(f"answer run test.csv --task sentence {reading}"))
    assert len(cli(f"answer run docs --question 'Who sold it?' --limit 2 --shortlist 3 {reading}").splitlines()) == 2
    for questions in ("auto", "answerable", "mixed", "all"):
        flags = f"--task sentence --role reader --questions {questions} {reading}"
        assert json.loads(cli(f"evaluate test.csv --model run {flags}"))["map"] == 1
        assert json.loads(cli(f"evaluate test.csv --predictions answers.jsonl {flags}"))["map"] == 1
    assert "bleu4" in json.loads(cli("evaluate test.csv --model run --role generator"))
    pairs = cli(f"ask run docs --limit 3 --seed 1 --task sentence --format jsonl --standalone --check {reading}")
    assert len(pairs.splitlines()) == 3
    (tmp_path / "pairs.jsonl").write_text(pairs)
    cli("ask run docs --format beir --output beir --exclude-trained --no-standalone")
    written = {path.name for path in (tmp_path / "beir").rglob("*.*")}
    assert written == {"corpus.jsonl", "queries.jsonl", "test.tsv", "test.trec"}
    cli("rate make a=pairs.jsonl b=pairs.jsonl --sheet sheet.csv --key key.json --limit 2 --seed 1")
    (tmp_path / "rated.csv").write_bytes((tmp_path / "sheet.csv").read_bytes().replace(b",,", b",4,5"))
    assert json.loads(cli("rate score rated.csv --key key.json"))["fluency"]["systems"]["a"] == {"mean": 4, "count": 2}
    assert "not the folder of a finished run" in cli("push docs me/book --data --public", status=2)


def test_a_sweep_with_every_key_and_flag(cli, tmp_path):
    (tmp_path / "base-sweep.yaml").write_text("recipe: sentence.yaml")
    (tmp_path / "grid.yaml").write_text(SWEEP)
    flags = "--recipe=last.yaml --seeds=0 --output_dir=all --data.max_train=4"
    assert cli(f"sweep grid.yaml {flags} --only other --shard 1/2").count("not run") == 5
    assert "is best on dev with other, loop.initial_size=1" in cli(f"sweep grid.yaml {flags} --collect")
    assert {"results.md", "results.csv", "reader.png"} <= {path.name for path in (tmp_path / "all").iterdir()}
