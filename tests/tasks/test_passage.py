import csv
import itertools
import json
import random
import shutil
from statistics import fmean

import pytest
import pytrec_eval
from sentence_transformers import CrossEncoder

from hfselftrain import evaluate_predictions, load_examples, load_reader, train_recipe
from hfselftrain.cli import main
from hfselftrain.data.corpus import passage_key, whole_passage_rows
from hfselftrain.data.grounding import are_spans
from hfselftrain.data.schema import candidate_spans, make_example, to_dataset
from hfselftrain.metrics.retrieval import score_retrieval
from hfselftrain.retrieval.index import Index
from hfselftrain.retrieval.negatives import add_negatives
from hfselftrain.text.sentences import Span
from tests.support import FP32, facts, read_lines, rows_of


def faq(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("Question", "Answer"), *rows])
    return str(path)


def labelled(question, text):
    return whole_passage_rows([make_example(text, question, [Span(0, 1)])])[0]


@pytest.fixture(scope="module")
def faq_run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faq")
    (folder / "docs.txt").write_text("\n\n".join(facts(20, seed=2, labelled=False)["context"]))
    data = {
        part: faq(
            folder / f"{part}.csv", [(row["question"], row["context"]) for row in rows_of(facts(size, seed=size))]
        )
        for part, size in {"train": 12, "test": 5}.items()
    }
    settings = {
        "data": {**data, "unlabeled": str(folder / "docs.txt")},
        "reader": {"model": tiny["cross-encoder"], "config": {**FP32, "shortlist": 6, "negatives": 3}},
        "generator": {"model": tiny["seq2seq"], "training": {"max_steps": 60, "learning_rate": 1e-2}},
        "retriever": {"model": tiny["encoder"]},
        "generator.decoding.max_new_tokens": 8,
        "oracle": {"heuristics": ["ecio", "cio"], "side": "qa+qg", "keep_top": None, "probe_size": 2},
        "loop": {"initial_size": 4, "max_rounds": 1},
    }
    return folder, train_recipe(None, {**settings, "output_dir": folder / "run"})


def test_an_faq_sheet_trains_a_reranker_over_the_whole_corpus(faq_run):
    folder, metrics = faq_run
    assert (metrics["task"], metrics["data"]["unlabeled"]) == ("passage", 12 + 5 + 20)
    assert list(metrics["reader"]["test"]) == ["bm25", "start", "supervised", "gold_only", "self_trained"]
    for row in read_lines(folder / "run/synthetic.jsonl"):
        assert len(candidate_spans(row)) == 4
        assert [Span(**row["source"]).of(row["context"])] == row["answers"]["text"]


def test_the_commands_give_the_runs_own_scores(faq_run, capsys):
    folder, metrics = faq_run
    documents = [f"--documents={folder / name}" for name in ("docs.txt", "train.csv")]
    assert main(["evaluate", str(folder / "test.csv"), f"--model={folder / 'run'}", *documents, "--role=reader"]) == 0
    assert json.loads(capsys.readouterr().out) == metrics["reader"]["test"][metrics["reader"]["kept"]]
    assert main(["evaluate", str(folder / "test.csv"), f"--model={folder / 'run'}"]) == 0
    assert json.loads(capsys.readouterr().out) == pytest.approx(metrics["pipeline"]["test"][metrics["reader"]["kept"]])
    scored = evaluate_predictions(folder / "test.csv", folder / "run/predictions/reader-start.jsonl")
    assert scored == metrics["reader"]["test"]["start"]


def test_the_reranker_loads_in_sentence_transformers(faq_run):
    run, passages = faq_run[0] / "run", ["Ada sold the boat.", "Hugo found the map. It rained."]
    theirs = CrossEncoder(str(run / "reader")).rank("Who sold it?", passages, activation_fn=lambda scores: scores)
    ours = load_reader(run).rank("Who sold it?", passages)
    assert [item["score"] for item in theirs] == pytest.approx([item["score"] for item in ours], abs=1e-5)


def test_ask_writes_a_test_set_without_the_trained_passages_that_pytrec_eval_reads(faq_run, run):
    folder = faq_run[0]
    shutil.rmtree(folder / "run/generator")
    shutil.copytree(run / "generator", folder / "run/generator")  # one that has learned to ask
    files = [str(folder / name) for name in ("docs.txt", "train.csv")]
    flags = ["--format=beir", f"--output={folder / 'beir'}", "--exclude-trained", "--no-standalone"]
    assert main(["ask", str(folder / "run"), *files, *flags]) == 0
    corpus = {row["_id"]: row["text"] for row in read_lines(folder / "beir/corpus.jsonl")}
    with open(folder / "beir/qrels/test.trec") as file:
        qrels = pytrec_eval.parse_qrel(file)
    assert list(qrels) == [row["_id"] for row in read_lines(folder / "beir/queries.jsonl")]
    _, *table = (line.split("\t") for line in (folder / "beir/qrels/test.tsv").read_text().splitlines())
    assert {(query, passage) for query, passage, _ in table} == {(query, id) for query in qrels for id in qrels[query]}
    trained = {row["answers"]["text"][0] for row in read_lines(folder / "run/synthetic.jsonl")}
    assert len(corpus) == 32
    assert not trained & {corpus[passage] for _, passage, _ in table}
    assert 10 < len({passage for _, passage, _ in table}) < 32


def test_only_an_faq_is_taken_for_one(tmp_path):
    documents = to_dataset([make_example("The yard opens at six. Dogs ride free.")])
    answers = {"at six": True, "Dogs ride free.": True, "From six each day.": False, documents[0]["context"]: False}
    for answer, expected in answers.items():
        assert are_spans(load_examples(faq(tmp_path / "a.csv", [("When?", answer)])), documents) == expected


def test_hard_negatives_are_never_a_near_copy_or_another_answer_to_the_same_question():
    own = "The yard opens at six in the morning on every working day of the year."
    copies = [own.upper(), own.replace("six", "6"), f"Welcome to our pages about the yard and all of its boats. {own}"]
    train = [labelled("When does the yard open?", own), labelled("when does the yard open", "The yard opens early.")]
    wrong = ["The yard sells paint.", "Dogs ride free."]
    (row,) = add_negatives(train[:1], Index.of_answers([*train, *map(make_example, copies + wrong)]), 5, train)
    assert sorted(span.of(row["context"]) for span in candidate_spans(row)) == sorted([own, *wrong])
    assert row["answers"]["text"] == [own]


def test_a_positive_that_the_shortlist_missed_counts_as_missed():
    reader = load_reader("word-count", "passage", config={"shortlist": 1})
    test = to_dataset([labelled("Do dogs ride?", "Dogs ride free."), labelled("Do cats ride?", "Pets are welcome.")])
    assert reader.evaluate(test)["mrr"] == 0.5
    assert Index.of_answers(test).baseline(rows_of(test)).metrics["mrr"] == 0.75


@pytest.mark.parametrize("config", [{}, {"shortlist": 3}])
def test_a_search_reads_as_many_passages_as_it_was_scored_with(config):
    reader, documents = load_reader("word-count", "passage", config=config), facts(30, seed=2, labelled=False)
    (answer,) = rows_of(reader.answer_all([to_dataset([labelled("Who sold it?", documents[0]["context"])]), documents]))
    read, original = [], reader.read
    reader.read = lambda rows: read.extend(rows) or original(rows)
    reader.search("Who sold it?", documents)
    assert len(read) == len(answer["candidate_scores"]) == config.get("shortlist", 20)


def test_its_answer_in_a_text_is_a_paragraph():
    text = "Dogs ride. They are free.\n \nThe yard is near. It opens at six.\n"
    assert load_reader("word-count", "passage").answer("Is the yard open?", text)["answer"] == text[28:-1]


@pytest.mark.parametrize("seed", range(12))
def test_scores_are_the_mean_of_trec_evals_over_all_orders_of_ties(seed):
    rng, texts = random.Random(seed), [f"Passage {number}." for number in range(7)]
    correct, keys = rng.sample(texts, rng.randint(1, 3)), list(map(passage_key, texts[:6]))
    scores = [rng.randint(0, 2) for _ in keys]
    rows = [labelled("Which?", text) for text in correct]
    ours = score_retrieval(rows, [{"passage_keys": keys, "candidate_scores": scores}] * len(rows)).metrics
    judge = pytrec_eval.RelevanceEvaluator(
        {"q": dict.fromkeys(map(passage_key, correct), 1)}, {"recip_rank", "recall.1,5"}
    )
    theirs = [
        judge.evaluate({"q": {key: score + turn / 10 for key, score, turn in zip(keys, scores, order, strict=True)}})[
            "q"
        ]
        for order in itertools.permutations(range(6))
    ]
    names = {"mrr": "recip_rank", "recall_at_1": "recall_1", "recall_at_5": "recall_5"}
    assert ours["count"] == 1
    assert [ours[key] for key in names] == pytest.approx(
        [fmean(item[name] for item in theirs) for name in names.values()]
    )


@pytest.mark.parametrize("shortlist", [1, 2, 4])
def test_a_search_reads_the_passages_that_the_same_question_is_scored_on(tmp_path, shortlist):
    question, long = "When does the yard open?", "The yard will open soon. " * 150 + "Sorry."
    pages = {
        "yard": "# Yard open hours\n\nFrom six.",
        "cafe": "# Cafe\n\nIt is by the yard.",
        "copy": "it is by the YARD",
    }
    for name, text in pages.items():
        (tmp_path / f"{name}.md").write_text(text)
    faq(tmp_path / "faq.csv", [("Is it ready?", long), ("Any dogs?", "Dogs ride free.")])
    reader = load_reader("word-count", "passage", config={"shortlist": shortlist})
    (scored,) = reader.answer_all(to_dataset([labelled(question, "From six.")]), documents=tmp_path)
    served = [hit["context"] for hit in reader.search(question, tmp_path, limit=shortlist)]
    assert sorted(map(passage_key, served)) == sorted(scored["passage_keys"])
    assert served[0] == scored["answer"] == long


def test_answering_and_scoring_leave_the_reader_as_it_was():
    reader, test = load_reader("word-count", "passage"), to_dataset([labelled("Do dogs ride?", "Dogs are welcome.")])
    more = to_dataset([*test, make_example("Dogs ride free.")])
    before = reader.answer_all(test)[:]
    assert (reader.evaluate(more)["mrr"], reader.answer_all(more)["answer"][0]) == (0.5, "Dogs ride free.")
    assert (reader.answer_all(test)[:], reader.evaluate(test)["mrr"]) == (before, 1)
