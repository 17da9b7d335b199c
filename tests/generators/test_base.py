from collections import Counter

import pytest

from hfselftrain import UsageError, load_generator
from hfselftrain.data.schema import answer_spans, pair_key
from tests.support import facts


def test_pairs_are_examples_whose_answer_is_their_source(trained):
    text = "Ada built the boat in 1901. Hugo sold the Zorkmobile in 1950."
    pairs = trained.generator.ask(text)
    assert [pair["answers"]["text"] for pair in pairs] == [[text[:27]], [text[28:]]]
    assert all(answer_spans(pair)[0]._asdict() == pair["source"] for pair in pairs)
    assert pairs[1]["question"] == "Who sold the Zorkmobile?"


def test_a_limit_is_met_exactly_and_spread_over_documents(trained):
    pairs = list(trained.generator.ask_all(facts(8, seed=5, labelled=False), limit=8))
    assert len(set(map(pair_key, pairs))) == len({pair["passage_id"] for pair in pairs}) == 8
    pairs = trained.generator.ask_all(facts(8, seed=5, labelled=False), limit=4)
    assert list(Counter(pair["document"] for pair in pairs).values()) == [1, 1, 1, 1]


def test_sampling_follows_its_seed(run):
    generator = load_generator(run, decoding={"do_sample": True, "num_beams": 1, "temperature": 3.0})
    first, again, other = (list(generator.ask_all(facts(3), seed=seed)) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("decoding", "message"),
    [({"num_beam": 2}, "did you mean 'generator.decoding.num_beams'"), ({"num_beams": 0}, "a whole number from 1")],
)
def test_bad_decoding_is_refused(decoding, message):
    with pytest.raises(UsageError, match=message):
        load_generator("seq2seq-qg", decoding=decoding)


def test_pairs_come_before_the_rest_of_the_text_is_read_and_none_is_lost_between_blocks(monkeypatch):
    generator, proposed = load_generator("direct-in"), []
    propose = generator.propose
    monkeypatch.setattr(generator, "propose", lambda passage: proposed.append(passage) or propose(passage) * 2)
    pairs = generator.ask_all(facts(200, labelled=False))
    first = next(pairs)
    assert len(proposed) < 10
    assert len(set(map(pair_key, everything := [first, *pairs]))) == len(everything) == 600
