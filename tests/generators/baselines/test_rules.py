"""The generators with no weights."""

import sys
from collections import Counter

import pytest

from hfselftrain import UsageError, load_examples, load_generator
from hfselftrain.data.schema import iter_rows, to_dataset
from hfselftrain.data.splits import Corpus, distinct_passages
from hfselftrain.generators import phrases
from tests.support import facts, needs_parser, real, tiny_trainer


def asked(generator, text, **options):
    return {pair["answers"]["text"][0]: pair["question"] for pair in generator.ask(text, **options)}


def taught(name, labels):
    generator = load_generator(name)
    generator.prepare(Corpus(labels, to_dataset([])))
    return generator


def test_a_cloze_question_is_the_words_on_each_side():
    needs_parser()
    generator = load_generator("cloze", config={"window": 2})
    assert asked(generator, "The old ferry left the harbour early, and then it slowly reached a small island.") == {
        "The old ferry": "left the",
        "the harbour": "ferry left early, and",
        "a small island": "slowly reached",
    }


def test_typed_phrases_end_where_the_parse_does():
    needs_parser()
    text = "In 1903, Marie Curie shared the prize for physics with her husband in Paris."
    found = {span.of(text): kind for span, kind in phrases.typed_phrases(phrases.load_parser()(text)).items()}
    assert (found["1903"], found["Marie Curie"], found["Paris"]) == ("date", "person", "location")
    assert found["the prize for physics"] == "noun phrase"


def test_drawn_answers_follow_squads_types():
    needs_parser()
    passages = list(iter_rows(distinct_passages(load_examples(real("xquad/xquad.en.json")))))[:100]
    types, parser = Counter(), phrases.load_parser()
    for passage, spans in phrases.propose_phrases(passages, "squad-types", 4, seed=0):
        types.update(map(phrases.typed_phrases(parser(passage["context"])).get, spans))
    assert {kind: count / 4 for kind, count in types.items()} == pytest.approx(phrases.SQUAD_SHARES, abs=2)


def test_without_spacy_or_its_model_the_message_gives_the_command(monkeypatch):
    monkeypatch.setattr(phrases, "PARSER", "en_missing_model")
    with pytest.raises(UsageError, match="python -m spacy download en_missing_model"):
        phrases.load_parser.__wrapped__()
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(UsageError, match=r"pip install \"hfselftrain\[rules\]\""):
        phrases.load_parser.__wrapped__()


def test_direct_in_takes_the_longest_part():
    text = "In 1903, the ferry carried 1,200 people to the island; it was late."
    assert asked(load_generator("direct-in"), text) == {text: "the ferry carried 1,200 people to the island?"}


@pytest.mark.parametrize("name", ["ir", "phrase-based"])
def test_a_generator_that_learns_keeps_it_when_saved(name, tmp_path):
    with pytest.raises(UsageError, match="asks from labelled questions"):
        load_generator(name).ask("Ada sold the drum.")
    taught(name, facts(200)).save_pretrained(tmp_path)
    assert "sold the drum" in load_generator(tmp_path).ask("Ada sold the drum in 1850.")[0]["question"]


def test_rules_turn_a_statement_into_questions():
    needs_parser()
    generator = load_generator("rule-based")
    found = asked(generator, "Marie Curie discovered radium in 1898. The bridge was painted by three workers.", limit=9)
    assert found["Marie Curie"] == "Who discovered radium in 1898?"
    assert found["1898"] == "When did Marie Curie discover radium?"
    assert found["The bridge"] == "What was painted by three workers?"


@pytest.mark.parametrize("name", ["cloze", "direct-in", "ir", "phrase-based", "rule-based"])
def test_each_works_in_the_loop(name, tmp_path):
    needs_parser()
    metrics = tiny_trainer(tmp_path, None, load_generator(name), oracle={"side": "qa"}, loop={"max_rounds": 1}).train()
    assert metrics["rounds"][1]["selected"] == 4
    assert load_generator(tmp_path).ask("Ada sold the drum in 1850.")
