"""What holds for every kind of pretrained model in either role."""

import json

import pytest
import torch
import transformers

from hfselftrain import UsageError, load_generator, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.text.sentences import Span
from tests.support import FP32, facts, fit, prepared, rows_of

KINDS = {
    "cross-encoder": (load_reader, "sentence", "AutoModelForSequenceClassification"),
    "encoder": (load_reader, "span", "AutoModelForQuestionAnswering"),
    "seq2seq": (load_generator, "span", "AutoModelForSeq2SeqLM"),
    "causal": (load_generator, "span", "AutoModelForCausalLM"),
    "chat": (load_generator, "sentence", "AutoModelForCausalLM"),
}
UNEVEN = [
    make_example("Ada won. No.", "Who?", [Span(0, 3)]),
    make_example("It rained. " * 5 + "Zork sold the old red drum to Ada.", "Who sold the drum?", [Span(55, 59)]),
]


def load(tiny, kind, **options):
    loader, task, _ = KINDS[kind]
    return prepared(loader(tiny[kind], task, config=FP32, **options), facts(2))


@pytest.mark.parametrize("kind", KINDS)
def test_overfits_a_small_batch_whatever_its_batch_mates(tiny, kind, tmp_path):
    role, rows = load(tiny, kind), rows_of(facts(3))[::2]
    fit(role, rows, tmp_path, steps=300, learning_rate=4e-3)
    assert role.evaluate(to_dataset(rows))[role.metric] == pytest.approx(1 if role.metric == "map" else 100)
    alone = torch.cat([role.row_losses([row]) for row in UNEVEN])
    torch.testing.assert_close(role.row_losses(UNEVEN), alone, atol=1e-4, rtol=1e-4)
    if role.name == "generator":
        both = list(role.ask_all(to_dataset([*rows, UNEVEN[1]])))
        assert both == [pair for row in [*rows, UNEVEN[1]] for pair in role.ask_all(to_dataset([row]))]
        assert rows[0]["question"] in [pair["question"] for pair in both]


@pytest.mark.parametrize("kind", KINDS)
def test_lora_trains_few_weights_and_is_saved_merged(tiny, kind, tmp_path):
    role = load(tiny, kind, lora={"r": 2})
    before = role.row_losses(UNEVEN)
    fit(role, rows_of(facts(2)), tmp_path, steps=4)
    assert not role.row_losses(UNEVEN).allclose(before, atol=1e-3)
    assert role.model.num_parameters(only_trainable=True) < role.model.num_parameters() / 8
    role.save_pretrained(tmp_path)
    loader, task, auto_class = KINDS[kind]
    loaded = loader(tmp_path)
    assert loaded.task == task
    torch.testing.assert_close(loaded.row_losses(UNEVEN), role.row_losses(UNEVEN), atol=1e-3, rtol=1e-3)
    _, report = getattr(transformers, auto_class).from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    assert not (tmp_path / "adapter_config.json").exists()


def test_the_task_follows_the_head_and_a_new_head_is_not_trained(tiny):
    def state(kind, task=None):
        reader = load_reader(tiny[kind], task)
        return reader.task, reader.is_trained

    assert [state("qa"), state("cross-encoder")] == [("span", True), ("sentence", True)]
    assert [state("qa", "sentence"), state("cross-encoder", "span")] == [("sentence", False), ("span", False)]
    assert state("encoder") == ("sentence", False)


def test_our_dropout_is_not_saved_into_the_model(tiny, tmp_path):
    reader = load_reader(tiny["qa"], config={"dropout": 0.5})
    reader.save_pretrained(tmp_path)
    assert reader.model.bert.embeddings.dropout.p == 0.5
    assert json.loads((tmp_path / "config.json").read_text())["hidden_dropout_prob"] == 0.1


def test_pickled_weights_are_refused(tiny, tmp_path):
    reader = load_reader(tiny["qa"])
    reader.save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(reader.model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(UsageError, match=r"cannot be loaded.*safetensors"):
        load_reader(tmp_path)


@pytest.mark.parametrize(
    ("loader", "kind", "options", "message"),
    [
        (load_generator, "qa", {}, "writes no text"),
        (load_reader, "qa", {"config": {"max_len": 9}}, "did you mean 'reader.config.max_length'"),
        (load_reader, "qa", {"lora": {"rank": 2}}, "unknown key 'reader.lora.rank'"),
        (load_reader, "qa", {"lora": {"target_modules": ["nothing"]}}, "reader.lora: "),
        (load_reader, "seq2seq", {"task": "sentence"}, "is a reader for 'span'"),
        (load_generator, "seq2seq", {"prompts": {"question": "Ask: {text}"}}, "holds {sentence}"),
        (load_generator, "seq2seq", {"config": {"order": "any"}}, "must be one of auto"),
    ],
)
def test_mistakes_are_named(tiny, loader, kind, options, message):
    with pytest.raises(UsageError, match=message):
        prepared(loader(tiny[kind], **options), facts(1))


def test_dropout_leaves_layerdrop_as_the_model_has_it(tiny, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny["seq2seq"])
    sizes = {
        f"{side}_{size}": 2 for side in ("encoder", "decoder") for size in ("layers", "attention_heads", "ffn_dim")
    }
    config = transformers.BartConfig(vocab_size=len(tokenizer), d_model=8, decoder_layerdrop=0.05, **sizes)
    for part in (transformers.BartForConditionalGeneration(config), tokenizer):
        part.save_pretrained(tmp_path)
    model = load_generator(tmp_path, config={"dropout": 0.4}).model.model
    assert (model.encoder.layerdrop, model.decoder.layerdrop) == (0, 0.05)
    assert (model.encoder.dropout, model.config.attention_dropout) == (0.4, 0.4)
    assert load_generator(tiny["causal"], config={"dropout": 0.4}).model.config.resid_pdrop == 0.4
