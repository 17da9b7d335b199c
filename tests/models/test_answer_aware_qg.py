import pytest
import torch

from hfselftrain.backends.batching import pad
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.text.sentences import Span
from tests.support import facts, fit, prepared, tiny_generator

SOURCES = pad([[9, 5, 500, 5, 12, 30], [7, 8], [501, 11, 6]], 0)  # 500 and 501 are outside the vocabulary
MARKS = pad([[0, 1, 1, 0, 0, 0], [1, 0], [0, 0, 1]], 0)


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("options", [True, False])
def test_cached_and_uncached_decoding_agree(beams, options):
    model = prepared(tiny_generator("answer-aware-qg", copy=options, answer_position=options), facts(8)).model
    for parameter in model.parameters():
        parameter.data += 0.5 * torch.randn_like(parameter)
    settings = {"answer_mask": MARKS, "num_beams": beams, "min_new_tokens": 6, "max_new_tokens": 8}
    cached, uncached = (model.generate(SOURCES, use_cache=use_cache, **settings) for use_cache in (True, False))
    assert cached.equal(uncached)
    assert len(set(map(tuple, cached.tolist()))) > 1


def test_each_answer_of_a_passage_gets_its_own_question(tmp_path):
    generator = prepared(tiny_generator("answer-aware-qg", hidden_size=32, dropout=0.0), facts(60))
    fit(generator, list(facts(60)), tmp_path, steps=250, learning_rate=0.01)
    scores = generator.evaluate(facts(10, seed=9))
    assert scores["distinct"] == 100
    assert scores["bleu4"] > 80


def test_the_window_holds_the_answer_wherever_it_stands():
    generator = prepared(tiny_generator("answer-aware-qg", max_source_length=6), facts(4))
    words = [f"w{number}" for number in range(20)]
    passage = to_dataset([make_example(" ".join(words))])[0]
    for word in words:
        start = f"{passage['context']} ".index(f"{word} ")
        shown = generator.shown(passage, Span(start, start + len(word)))
        assert len(shown.words) == 6
        assert [text for text, mark in zip(shown.words, shown.marks["answer_mask"], strict=True) if mark] == [word]
