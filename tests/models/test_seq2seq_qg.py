import pytest
import torch

from hfselftrain.backends.batching import pad
from hfselftrain.data.schema import candidate_spans, make_example
from hfselftrain.generators.word_level import Shown
from tests.support import facts, prepared, tiny_generator

SENTENCES = [[9, 5, 500, 5, 12, 30], [7, 8], [501, 11, 6]]  # 500 and 501 are outside the vocabulary


@pytest.fixture(params=[True, False], ids=["copy", "no copy"])
def generator(request):
    generator = prepared(tiny_generator(copy=request.param), facts(8))
    for parameter in generator.model.parameters():
        parameter.data += 0.5 * torch.randn_like(parameter)
    return generator


@pytest.mark.parametrize("beams", [1, 3])
def test_cached_and_uncached_decoding_agree(generator, beams):
    cached, uncached = (
        generator.model.generate(
            pad(SENTENCES, 0), num_beams=beams, min_new_tokens=6, max_new_tokens=8, use_cache=use_cache
        )
        for use_cache in (True, False)
    )
    assert cached.equal(uncached)
    assert len(set(map(tuple, cached.tolist()))) > 1


def test_choices_are_a_distribution_that_agrees_with_the_training_loss(generator):
    model, source = generator.model, torch.tensor(SENTENCES[:1])
    copied = model.config.output_vocab_size + 2 if model.config.copy else model.config.unk_token_id
    choices = torch.tensor([[model.config.decoder_start_token_id, 4, copied, model.config.eos_token_id]])
    logits = model(source, decoder_input_ids=choices[:, :-1]).logits
    torch.testing.assert_close(logits.exp().sum(-1), torch.ones(1, 3))
    loss = model(source, labels=torch.tensor([[4, 500, model.config.eos_token_id]])).loss
    torch.testing.assert_close(loss, -logits.gather(-1, choices[:, 1:, None]).mean())


def test_questions_do_not_depend_on_batch_mates(generator):
    passages = [make_example(text) for text in ("Ada won.", "Zork sold the very old drum to Blip in 1900.", "Hugo")]
    sources = [candidate_spans(passage)[0] for passage in passages]
    alone = [generator.draft([passage], [source], 2)[0] for passage, source in zip(passages, sources, strict=True)]
    assert generator.draft(passages, sources, 2) == alone


@pytest.mark.parametrize("beams", [1, 4])
def test_unk_becomes_the_most_attended_source_word(beams):
    generator = prepared(tiny_generator(copy=False), facts(8))
    model, unknown = generator.model, generator.config.unk_token_id
    for parameter in model.parameters():
        parameter.data += 0.5 * torch.randn_like(parameter)
    model.word_scorer.bias.data[unknown] += 4
    generator.decoding = generator.decoding.changed(num_beams=beams, min_new_tokens=8, no_repeat_ngram_size=0)
    sentence = ("ada", "zork", "built", "the", "kite", "blip")
    source = torch.tensor([generator.backend.vocabulary.ids(sentence, {})])
    config = generator._generation_config(beams, return_dict_in_generate=True, output_attentions=True)
    sequences = model.generate(source, generation_config=config).sequences
    assert (sequences == unknown).any()
    for ids, words in zip(sequences, generator._write([Shown("", sentence, {})], config)[0], strict=True):
        attended = model(source, decoder_input_ids=ids[None, :-1]).cross_attentions[0][0, 0].argmax(-1)
        steps = zip(ids[1:], attended, strict=True)
        assert words == [
            sentence[place] if id == unknown else generator.backend.vocabulary.words[id] for id, place in steps
        ]
