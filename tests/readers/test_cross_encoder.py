import pytest
import torch
from sentence_transformers import CrossEncoder
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from hfselftrain import load_reader
from hfselftrain.data.schema import candidate_spans, join_candidates, make_example
from hfselftrain.readers.cross_encoder import FIRST_TOKEN_MODELS
from tests.support import FP32, facts, fit, prepared, rows_of
from tests.tiny_models import SIZES

TEXTS = ["Ada built the boat.", "Hugo sold it in 1900.", "Kira found the map."]


@pytest.mark.parametrize("lora", [None, {"r": 2}])
def test_a_saved_reader_gives_the_same_scores_in_sentence_transformers(tiny, tmp_path, lora):
    reader = prepared(load_reader(tiny["encoder"], config=FP32, lora=lora), facts(2))
    fit(reader, rows_of(facts(2)), tmp_path, steps=5)
    reader.save_pretrained(tmp_path)
    theirs = CrossEncoder(str(tmp_path)).predict([("Who?", text) for text in TEXTS], activation_fn=torch.nn.Identity())
    assert reader.passage_scores("Who?", TEXTS) == pytest.approx(theirs.tolist(), abs=1e-4)


def test_a_long_candidate_gets_the_score_of_its_best_window(tiny):
    reader = load_reader(tiny["cross-encoder"], config={**FP32, "max_length": 24})
    text = " ".join(TEXTS * 4)
    windows = reader.backend.windows("Who?", [text])
    assert len(windows) > 3
    assert max(end for window in windows for _, end in filter(None, window["offsets"])) == len(text)
    best = max(reader.model(**reader.backend.inputs([window])).logits.item() for window in windows)
    assert reader.passage_scores("Who?", ["No.", text])[1] == pytest.approx(best, abs=1e-5)


def test_training_losses_with_hard_and_soft_labels(tiny):
    reader = load_reader(tiny["cross-encoder"], config=FP32)
    context, spans = join_candidates(TEXTS, " ")
    hard = make_example(context, "Who?", spans[:2])
    soft = {**hard, "teacher_answers": {"start": [0, 4, 42], "end": [3, 9, 46], "probability": [0.4, 0.2, 0.2]}}
    probabilities = reader.candidate_logits([hard])[0].log_softmax(0)
    expected = -(probabilities[:2].logsumexp(0) + 0.75 * probabilities[0] + 0.25 * probabilities[2]) / 2
    batch = reader.collate(reader.features(hard) + reader.features(soft))
    torch.testing.assert_close(reader.batch_loss(reader.model, batch), expected)


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize("kind", FIRST_TOKEN_MODELS)
def test_dropping_tokens_in_the_last_block_keeps_scores_and_gradients(tiny, tmp_path, kind, checkpointing):
    tokenizer = AutoTokenizer.from_pretrained(tiny["encoder"])
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), num_labels=1, initializer_range=0.1, **SIZES)
    for part in (AutoModelForSequenceClassification.from_config(config), tokenizer):
        part.save_pretrained(tmp_path)
    reader = load_reader(str(tmp_path), "sentence", config=FP32)
    context, spans = join_candidates(TEXTS, " ")
    row, model = make_example(context, "Who?", spans[:1]), reader.model.train()
    if checkpointing:
        model.activation_checkpointing_enable()
    whole = model(**reader.backend.inputs(reader.backend.windows("Who?", TEXTS))).logits[:, 0]
    expected = torch.autograd.grad(-whole.log_softmax(0)[0], list(model.parameters()))
    loss = reader.batch_loss(model, reader.collate(reader.features(row)))
    torch.testing.assert_close(torch.autograd.grad(loss, list(model.parameters())), expected)
    torch.testing.assert_close(reader.candidate_logits([row])[0], whole)
    states = model(
        **reader.backend.inputs(reader.backend.windows("Who?", TEXTS)), output_hidden_states=True
    ).hidden_states
    assert states[-1].shape == states[0].shape


def test_training_samples_wrong_candidates(tiny):
    reader = load_reader(tiny["cross-encoder"], config={"max_wrong_candidates": 3})
    row = make_example(" ".join(TEXTS * 5), "Who?")
    slots = reader.collate(reader.features(make_example(row["context"], "Who?", candidate_spans(row)[-1:])))["slots"]
    assert len(slots) == 4
    assert 14 in slots


def test_a_long_wrong_candidate_trains_through_the_window_most_like_the_question(tiny):
    reader = load_reader(tiny["cross-encoder"], config={"max_length": 24})
    filler = " ".join(TEXTS[:2] * 3)
    context, spans = join_candidates([filler, f"{filler} {TEXTS[2]} {filler}"], " ")
    (feature,) = reader.features(make_example(context, "Who found the map?", spans[:1], candidates=spans))
    *correct, wrong = feature["windows"]
    assert [window["text"] for window in correct] == [0] * len(reader.backend.windows("Who found the map?", [filler]))
    assert reader.backend.tokenizer.decode(wrong["input_ids"]).count("found the map") == 2


def test_reduced_precision_makes_no_ties(tiny):
    reader = load_reader(tiny["cross-encoder"], config={"precision": "bf16"})
    reader.model.classifier.bias.data += 100
    assert len(set(reader.passage_scores("Who?", TEXTS))) == 3
