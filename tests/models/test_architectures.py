"""What holds for every architecture, with its options on and off."""

import os
from functools import partial

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from hfselftrain import load_generator, load_reader
from hfselftrain.data.schema import answer_sentences, make_example, to_dataset, with_answers
from hfselftrain.data.splits import Corpus
from hfselftrain.text.sentences import Span
from hfselftrain.text.words import split_words
from tests.support import TINY, facts, fit, prepared, rows_of, run_python, tiny_generator, tiny_reader

ROLES = {
    "reader": lambda: tiny_reader(dropout=0.0, position_features=True),
    "paper's reader": lambda: tiny_reader(dropout=0.0, match_features=False),
    "generator": lambda: tiny_generator(dropout=0.0, hidden_size=32),
    "paper's generator": lambda: tiny_generator(dropout=0.0, hidden_size=32, copy=False, decoder_layers=2),
    "bidaf": lambda: load_reader("bidaf", config={**TINY, "dropout": 0.0}),
    "bidaf, gru": lambda: load_reader("bidaf", config={**TINY, "dropout": 0.0, "rnn": "gru", "match_features": True}),
    "cdssm": lambda: load_reader("cdssm", config={"hidden_size": 32, "semantic_size": 16, "dropout": 0.0}),
    "abcnn": lambda: load_reader("abcnn", config={**TINY, "layers": 2}),
    "answer-aware": lambda: tiny_generator("answer-aware-qg", dropout=0.0, hidden_size=32),
    "Lu's answer-aware": lambda: tiny_generator(
        "answer-aware-qg", dropout=0.0, hidden_size=32, copy=False, answer_position=False
    ),
}
UNEVEN = [
    make_example("Ada won. No.", "Who?", [Span(0, 3)]),
    make_example("It rained. " * 5 + "Zork sold the old red drum to Ada.", "Who sold the drum to Ada?", [Span(55, 59)]),
    make_example("Bruno built the kite.\nHugo sold it.", "Who built the kite?", [Span(0, 5)], pooled=True),
]


@pytest.fixture(params=ROLES)
def role(request):
    return prepared(ROLES[request.param](), facts(4))


def shaken(role):
    """Fresh weights are near zero, where a leak would not show."""
    for parameter in role.model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return role


def test_overfits_a_small_batch_and_every_parameter_moves(role, tmp_path):
    rows = rows_of(facts(4))[::2]
    rows[0] = with_answers(rows[0], answer_sentences(rows[0]))  # an answer of several words
    before = {name: value.clone() for name, value in role.model.named_parameters()}
    assert role.row_losses(rows).mean() > 0.3
    fit(role, rows, tmp_path)
    assert role.row_losses(rows).max() < 0.05
    assert role.evaluate(to_dataset(rows))[role.metric] == pytest.approx(1 if role.metric == "map" else 100)
    assert [name for name, value in role.model.named_parameters() if value.equal(before[name])] == []


def test_losses_do_not_depend_on_padding_or_batch_mates(role):
    together = shaken(role).row_losses(UNEVEN).float()
    torch.testing.assert_close(together, torch.cat([role.row_losses([row]) for row in UNEVEN]).float())
    batches = [role.features(row) for row in UNEVEN]
    alone = torch.stack([role.batch_loss(role.model, role.collate(batch)) for batch in batches])
    sizes = torch.tensor([len(batch[0]["labels"]) if role.name == "generator" else 1 for batch in batches])
    in_one = role.batch_loss(role.model, role.collate([batch[0] for batch in batches]))
    torch.testing.assert_close(in_one, (alone * sizes).sum() / sizes.sum())
    if role.task == "sentence":  # a span's row loss is over whole spans, and its training loss over their two ends
        torch.testing.assert_close(alone, together)


def test_a_saved_model_reloads_to_the_same_outputs(role, tmp_path):
    shaken(role).save_pretrained(tmp_path)
    loaded = {"reader": load_reader, "generator": load_generator}[role.name](tmp_path)
    # Loaded weights lie elsewhere in memory, and on some CPUs that moves the last bit of a product.
    same = partial(torch.testing.assert_close, rtol=1e-5, atol=1e-6)
    same(loaded.row_losses(UNEVEN), role.row_losses(UNEVEN))
    texts = [
        [(row["question"], row.get("answer")) for row in one.evaluation(facts(3)).predictions] for one in (loaded, role)
    ]
    assert texts[0] == texts[1]
    batch = role.collate(role.features(UNEVEN[1]))
    same(role.batch_loss(AutoModel.from_pretrained(tmp_path), batch), role.batch_loss(role.model, batch))
    if not hasattr(role.backend, "vocabulary"):
        return
    text = "Ada can't sell the <s> drum."
    known = [word if word in role.backend.vocabulary.index else "<unk>" for word in split_words(text)]
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.convert_ids_to_tokens(tokenizer(text)["input_ids"]) == known


def test_word_vectors_fill_the_embeddings_and_the_vocabulary_is_capped():
    reader = load_reader("attentive-reader", config={"vocab_size": 10})
    reader.prepare(Corpus(facts(4), to_dataset([]), {"the": torch.arange(3.0).numpy()}))
    assert reader.model.embeddings.weight.shape == (10, 3)
    assert reader.model.embeddings.weight[reader.backend.vocabulary.index["the"]].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("first_line", "options"), [("import hfselftrain", ""), ("", ", trust_remote_code=True")])
def test_the_auto_classes_load_a_run_with_the_package_or_with_the_saved_code(run, tmp_path, first_line, options):
    code = f"""{first_line}
import sys
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
reader, generator = sys.argv[1] + "/reader", sys.argv[1] + "/generator"
model, tokenizer = (kind.from_pretrained(generator{options}) for kind in (AutoModelForSeq2SeqLM, AutoTokenizer))
ids = model.generate(**tokenizer("Ada built the boat.", return_tensors="pt"))[0]
print(type(AutoModel.from_pretrained(reader{options})).__name__, "hfselftrain" in sys.modules)
print(tokenizer.decode(ids, skip_special_tokens=True))
"""
    loaded, question = run_python(code, run, env={**os.environ, "HF_HOME": str(tmp_path)}).splitlines()
    assert loaded == f"AttentiveReaderModel {bool(first_line)}"
    assert tuple(question.split()) == split_words(load_generator(run).ask("Ada built the boat.")[0]["question"])
