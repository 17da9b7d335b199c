import itertools
import math
import random

import pytest
import torch

from hfselftrain import UsageError, load_reader
from hfselftrain.data.schema import candidate_spans, make_example, to_dataset, with_answers
from hfselftrain.readers.span import best_threshold
from hfselftrain.text.offsets import splits_word
from hfselftrain.text.sentences import Span
from tests.support import FP32, downloaded, facts, fit, prepared, rows_of

WORDS = ["Ada", "Zorkmobile", "naïve", "1,200", "(boat)", "北京", "😀", "</s>", "sold.", "\r\n", "  "]
SHORT = {**FP32, "max_length": 32, "max_answer_length": 6}


@pytest.fixture(params=["qa", "qa-sentencepiece"])
def reader(request, tiny):
    return load_reader(tiny[request.param], config=SHORT)


def messy(seed):
    return make_example(" ".join(random.Random(seed).choices(WORDS, k=40)), "Who sold the boat?")


@pytest.mark.parametrize("seed", range(4))
def test_answers_are_the_best_whole_word_spans_of_all_windows(reader, seed):
    row = messy(seed)
    context, expected = row["context"], {}
    for window in reader.token_windows(row):
        output, tokens = reader.model(**reader.inputs([window])), window["offsets"]
        for first, last in itertools.combinations_with_replacement(range(len(tokens)), 2):
            if tokens[first] and tokens[last] and last - first < 6:
                span = Span(tokens[first].start, tokens[last].end)
                score = (output.start_logits[0, first] + output.end_logits[0, last]).item()
                if not any(splits_word(context, edge) for edge in span):
                    expected[span] = max(score, expected.get(span, -math.inf))
    (reading,) = reader.read([row], top_k=3)
    assert [answer.span for answer in reading.answers] == sorted(expected, key=expected.get, reverse=True)[:3]
    assert all(answer.span.of(context) == answer.span.of(context).strip() for answer in reading.answers)
    assert max(reading.candidate_scores) == pytest.approx(max(expected.values()), abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_training_targets_map_back_to_the_answer(reader, seed):
    rng = random.Random(seed)
    before = " ".join(rng.choices(WORDS, k=rng.randrange(60))) + " "
    row = make_example(f"{before}Cleo sold {messy(seed)['context']}", "Who?", [Span(len(before), len(before) + 9)])
    answers = [
        reader.backend.tokenizer.decode(feature["input_ids"][first : last + 1]).lower().replace(" ", "")
        if first
        else None
        for feature in reader.features(row)
        for first, last, _ in feature["targets"]
    ]
    assert set(answers) == {"cleosold", None}
    assert answers.count(None) == 2


def test_an_answer_longer_than_a_window_still_has_a_target_and_a_loss(reader):
    row = messy(0)
    row = with_answers(row, [Span(0, len(row["context"]))])
    assert any(first > 0 for feature in reader.features(row) for first, _, _ in feature["targets"])
    assert 0 <= reader.row_losses([row]).item() < 100


def test_the_loss_of_an_answer_is_minus_its_log_probability(reader):
    (row, *_) = rows_of(facts(1))
    within = candidate_spans(row)[1]
    answers = reader.read([row], top_k=3, within=[within])[0].answers
    assert all(within.start <= answer.start < answer.end <= within.end for answer in answers)
    losses = reader.row_losses([with_answers(row, [answer.span]) for answer in answers])
    assert losses.tolist() == pytest.approx([-math.log(answer.probability) for answer in answers], abs=1e-4)


def test_soft_labels_become_start_and_end_distributions(tiny):
    reader = load_reader(tiny["qa"])
    row = make_example("Ada sold the boat.", "Who?", [Span(0, 3)])
    row["teacher_answers"] = {"start": [0, 0, 13], "end": [3, 8, 17], "probability": [0.4, 0.2, 0.2]}
    labels = reader.collate(reader.features(row))["labels"][0, -6:-2]
    torch.testing.assert_close(labels.T, torch.tensor([[0.75, 0, 0, 0.25], [0.5, 0.25, 0, 0.25]]))


def test_it_learns_to_abstain_and_its_threshold_is_saved(tiny, tmp_path):
    rows = rows_of(facts(2))
    rows += [make_example(row["context"], "Why did it rain?") for row in rows[::2]]
    reader = prepared(load_reader(tiny["qa"], config=FP32), to_dataset(rows))
    fit(reader, rows, tmp_path, learning_rate=3e-3)
    assert reader.evaluate(to_dataset(rows))["avna"] == pytest.approx(400 / 6)
    reader.calibrate(to_dataset(rows))
    reader.save_pretrained(tmp_path)
    perfect = dict.fromkeys(("exact_match", "f1", "avna", "answerable_f1"), 100)
    assert load_reader(tmp_path).evaluate(to_dataset(rows)) == {**perfect, "count": 6}
    assert load_reader(tmp_path).answer("Why did it rain?", rows[0]["context"])["answer"] == ""


def test_frozen_layers_stay_as_they_are(tiny, tmp_path):
    reader = prepared(load_reader(tiny["qa"], config={"frozen_layers": 1}), facts(2))
    before = {name: value.clone() for name, value in reader.model.named_parameters()}
    fit(reader, rows_of(facts(2)), tmp_path, steps=2)
    moved = {name for name, value in reader.model.named_parameters() if not value.equal(before[name])}
    assert "qa_outputs.weight" in moved
    assert not any("embeddings" in name or ".0." in name for name in moved)
    with pytest.raises(UsageError, match="frozen_layers is 9"):
        load_reader(tiny["qa"], config={"frozen_layers": 9})


@pytest.mark.parametrize("seed", range(15))
def test_no_threshold_is_better_than_the_chosen_one(seed):
    rng = random.Random(seed)
    margins, gains = [rng.randrange(6) for _ in range(9)], [rng.uniform(-1, 1) for _ in range(9)]

    def total(threshold):
        return sum(gain for margin, gain in zip(margins, gains, strict=True) if margin <= threshold)

    assert total(best_threshold(margins, gains)) == pytest.approx(max(map(total, range(-1, 7))))


def test_the_length_cap_comes_from_the_data(tiny):
    context = "Ada sold the boat " * 20
    rows = to_dataset([make_example(context, "What?", [Span(0, len(context) - 1)])])
    assert prepared(load_reader(tiny["qa"]), rows).backend.config.max_answer_length == 80


def test_a_real_reader_finds_an_answer_after_600_filler_words():
    reader = load_reader(downloaded("distilbert/distilbert-base-cased-distilled-squad"))
    text = "The weather was mild and calm. " * 100 + "The ferry was built by Zoë Marsh in 1931."
    found = reader.answer("Who built the ferry?", text)
    assert found["answer"] == text[found["start"] : found["end"]] == "Zoë Marsh"
    assert reader.rank("Who built the ferry?", ["It was calm.", text])[0]["corpus_id"] == 1
