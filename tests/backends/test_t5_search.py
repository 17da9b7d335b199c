from collections import Counter

import pytest
import torch
from transformers import GenerationConfig

from hfselftrain import load_generator
from hfselftrain.backends.t5_search import write_with_t5
from tests.support import FP32, facts, fit, prepared, rows_of


@pytest.fixture(scope="module")
def generator(tiny, tmp_path_factory):
    """Half trained, so that its texts end at different steps."""
    config = {**FP32, "engine": "transformers"}
    generator = load_generator(tiny["seq2seq"], "sentence", config=config, prompts={"question": "{sentence}"})
    rows = [{**row, "question": "Who" + " sold" * (at % 7) + "?"} for at, row in enumerate(rows_of(facts(20)))]
    fit(prepared(generator, facts(1)), rows, tmp_path_factory.mktemp("steps"), steps=60, learning_rate=0.01)
    return generator


def prompts_of(generator):
    texts = facts(12, seed=5, labelled=False)["context"]
    return [generator.backend.prompt_ids(text[at : 10 + 5 * at]) for at, text in enumerate(texts)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_new_tokens": 3},
        {"min_new_tokens": 6, "repetition_penalty": 1.5},
        {"num_beams": 2, "early_stopping": True},
        {"num_beams": 3, "num_return_sequences": 3, "length_penalty": 0.0},
        {"num_beams": 4, "num_return_sequences": 2, "length_penalty": 2.0, "no_repeat_ngram_size": 3},
        {"num_beams": 3, "num_return_sequences": 3, "max_new_tokens": 3},
    ],
    ids=str,
)
def test_texts_and_scores_are_those_of_generate_on_each_prompt_alone(generator, settings):
    settings, prompts = {"max_new_tokens": 12, **settings}, prompts_of(generator)
    with generator.inference():
        ours = write_with_t5(generator.model, prompts, GenerationConfig(**settings))
        theirs = [
            generator.backend.writer.generate([prompt], GenerationConfig(**settings), scored=True)[0]
            for prompt in prompts
        ]
    assert ours == [[(ids, pytest.approx(score, abs=1e-4)) for ids, score in texts] for texts in theirs]
    if settings["max_new_tokens"] == 12 and "min_new_tokens" not in settings:
        assert len({len(texts[0][0]) for texts in ours}) > 1


def test_a_text_is_sampled_as_often_as_its_probability_says(generator):
    config = GenerationConfig(do_sample=True, top_k=3, num_return_sequences=1000, max_new_tokens=5)
    torch.manual_seed(0)
    with generator.inference():
        groups = write_with_t5(generator.model, prompts_of(generator)[:2], config)
    for texts in groups:
        counts, scores = Counter(tuple(ids) for ids, _ in texts), {tuple(ids): score for ids, score in texts}
        assert len(counts) > 3
        for ids, count in counts.items():
            assert count / 1000 == pytest.approx(torch.tensor(scores[ids]).exp().item(), abs=0.05)
