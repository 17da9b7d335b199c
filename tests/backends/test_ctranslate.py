from statistics import fmean

import ctranslate2
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from hfselftrain import UsageError, load_examples, load_generator
from hfselftrain.backends import ctranslate
from hfselftrain.backends.prompts import ANSWER_PROMPT, fill
from hfselftrain.backends.writers import TransformersWriter
from hfselftrain.generators.loading import DEFAULT_GENERATOR
from hfselftrain.metrics.spans import word_f1
from tests.support import FP32, ROOT, downloaded, facts, fit, prepared, rows_of

TEXT = " ".join(facts(3, seed=5, labelled=False)["context"])


def questions(generator, **options):
    return [pair["question"] for pair in generator.ask(TEXT, **options)]


@pytest.fixture(scope="module", params=["seq2seq", "causal", "chat"])
def tuned(request, tiny, tmp_path_factory):
    """A generator that has asked once before its training, so its first conversion is stale."""
    generator = load_generator(tiny[request.param], "sentence", config=FP32, prompts={"question": "{sentence}"})
    generator.backend.writer.quantization = "float32"
    prepared(generator, facts(1)).ask("Ada won.")
    fit(generator, rows_of(facts(20)), tmp_path_factory.mktemp("steps"), steps=80, learning_rate=0.01)
    return generator


@pytest.mark.parametrize("decoding", [{"num_beams": 1}, {"num_beams": 2}, {"num_beams": 1, "max_new_tokens": 3}])
def test_the_engine_follows_the_weights_and_writes_what_generate_writes(tuned, monkeypatch, decoding):
    monkeypatch.setattr(tuned, "decoding", tuned.decoding.changed(**decoding))
    fast = questions(tuned)
    monkeypatch.setattr(tuned.backend, "writer", TransformersWriter(tuned.backend))
    assert fast == questions(tuned)
    assert fast[0].startswith("Who")


@pytest.mark.parametrize("beams", [1, 2])
def test_the_engine_gives_the_same_probabilities(tuned, monkeypatch, beams):
    config = GenerationConfig(num_beams=beams, num_return_sequences=beams, max_new_tokens=12)
    config.length_penalty = 0.0
    prompts = ["Ada sold the boat in 1850."]
    ((fast, *_),) = tuned.backend.writer.write(prompts, config, scored=True)
    monkeypatch.setattr(tuned.backend, "writer", TransformersWriter(tuned.backend))
    ((plain, *_),) = tuned.backend.writer.write(prompts, config, scored=True)
    assert fast == (plain.text, pytest.approx(plain.probability, rel=1e-3))


def test_sampling_follows_the_seed(tuned):
    state = torch.get_rng_state()
    with tuned.sampling():
        first, again, other = (questions(tuned, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert torch.get_rng_state().equal(state)


def test_without_the_extra_auto_decodes_with_transformers_and_a_demand_is_refused(tiny, monkeypatch, tmp_path):
    load_generator(tiny["seq2seq"], config={"engine": "ctranslate2"}).save_pretrained(tmp_path)
    monkeypatch.setattr(ctranslate, "find_spec", lambda name: None)
    assert load_generator(tmp_path).backend.engine == "transformers"
    with pytest.raises(UsageError, match=r"hfselftrain\[fast\]"):
        load_generator(tmp_path, config={"engine": "ctranslate2"})


@pytest.mark.parametrize("beams", [1, 2])
def test_in_int8_the_default_model_writes_mostly_what_transformers_writes(beams):
    """Rounding the weights may turn a close choice, so not every text is equal; a faulty conversion leaves none."""
    name, config = downloaded(DEFAULT_GENERATOR), GenerationConfig(num_beams=beams, max_new_tokens=16)
    config.length_penalty = 0.0
    rows = rows_of(load_examples(ROOT / "recipes/sample/test.json"))[::2]
    prompts = [fill(ANSWER_PROMPT, passage=row["context"], question=row["question"]) for row in rows]
    writer = load_generator(name, config={"engine": "ctranslate2"}).backend.writer
    ours = [group[0] for group in writer.write(prompts, config, scored=True)]
    assert ctranslate2.Translator(writer.converted).compute_type.startswith("int8")
    model, tokenizer = (kind.from_pretrained(name) for kind in (AutoModelForSeq2SeqLM, AutoTokenizer))
    ids = model.float().generate(**tokenizer(prompts, padding=True, return_tensors="pt"), generation_config=config)
    theirs = tokenizer.batch_decode(ids, skip_special_tokens=True)
    assert len(set(theirs)) > 0.8 * len(rows)
    overlaps = [word_f1(one.text, [other]) for one, other in zip(ours, theirs, strict=True)]
    assert (fmean(overlaps) > 0.8, overlaps.count(1) > 0.7 * len(rows)) == (True, True)
