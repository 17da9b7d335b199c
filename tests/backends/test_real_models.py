"""Faults that users of similar tools report, with the default models."""

import pytest

from hfselftrain import load_generator, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.generators.loading import DEFAULT_GENERATOR
from hfselftrain.tasks import TASKS
from tests.support import NAMES, THINGS, downloaded

LAST = "the lighthouse was built by Thomas Reed."
LONG = {
    "numbered facts": " ".join(f"{n}. {NAMES[n % 12]} sold the {THINGS[n % 11]}." for n in range(1, 40))
    + f" 40. {LAST}",
    "one run-on sentence": "and so it went on " * 120 + LAST,
}


@pytest.fixture(scope="module")
def generator():
    return load_generator(downloaded(DEFAULT_GENERATOR), "sentence", train=False, decoding={"num_beams": 1})


@pytest.mark.parametrize("name", LONG)
def test_the_end_of_a_long_passage_is_asked_about_and_answered(generator, name):
    passage = make_example(LONG[name])
    last = generator.propose(passage)[-1]
    assert LAST in generator._texts(passage, last)["sentence"]
    assert generator.generate([(passage, last)])[0]["question"].endswith("?")
    found = load_reader(downloaded(TASKS["span"].default_reader)).answer("Who built the lighthouse?", LONG[name])
    assert (found["answer"], found["end"]) == ("Thomas Reed", len(LONG[name]) - 1)


def test_each_question_stays_with_its_passage_in_a_batch(generator):
    texts = [
        "The Eiffel Tower was finished in 1889 for the World's Fair.",
        "Cats eat fish.",
        "Mount Everest is in Nepal.",
    ]
    pairs = list(generator.ask_all(to_dataset(list(map(make_example, texts)))))
    assert [pair["context"] for pair in pairs] == texts
    for pair, word in zip(pairs, ("eiffel", "cat", "everest"), strict=True):
        assert word in pair["question"].lower()
        assert "<" not in pair["question"]


def test_text_that_the_tokenizer_cannot_represent_gets_one_warning(generator, caplog):
    generator.ask("Die Brücke über die Straße wurde 1854 gebaut.")
    assert "cannot represent" not in caplog.text
    generator.ask("他来了。她走了。")
    assert caplog.text.count("cannot represent") == 1
