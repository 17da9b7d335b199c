import pytest
import torch

from hfselftrain.data.schema import join_candidates, make_example
from tests.support import facts, prepared, tiny_reader

TEXTS = ["Ada built the boat.", "Hugo sold it.", "Kira found the map in 1900."]


def example(texts, correct=(), pooled=False):
    context, spans = join_candidates(texts, " ")
    answers = [spans[index] for index in correct]
    return make_example(context, "Who built the boat?", answers, candidates=spans, pooled=pooled)


def test_the_papers_reader_follows_its_formulas():
    reader = prepared(tiny_reader(match_features=False), facts(4))
    model, (feature,) = reader.model, reader.features(example(TEXTS, [0]))
    ids = torch.tensor([feature["input_ids"]])
    states = model.passage_encoder(model._embed(ids), torch.tensor([ids.shape[1]]))[0]
    question = model.encode_question(torch.tensor([feature["question_ids"]]))[0]
    expected = []
    for sentence in states.split(feature["lengths"]):
        attention = torch.stack([state @ model.attention.weight @ question for state in sentence]).softmax(0)
        expected.append(model.scorer.weight[0] @ (attention @ sentence))
    torch.testing.assert_close(reader.candidate_logits([example(TEXTS)])[0], torch.stack(expected))


def test_the_loss_is_of_the_summed_probability_of_the_correct_candidates():
    reader = prepared(tiny_reader(), facts(4))
    row = example(TEXTS, [0, 2])
    expected = -reader.candidate_logits([row])[0].softmax(0)[[0, 2]].sum().log()
    torch.testing.assert_close(reader.model(**reader.collate(reader.features(row))).loss, expected)
    assert reader.features(example(TEXTS)) == []


@pytest.mark.parametrize(("config", "pooled"), [({}, True), ({"max_passage_length": 5}, False)])
def test_pooled_or_very_many_candidates_are_scored_apart(config, pooled):
    reader = prepared(tiny_reader(position_features=True, **config), facts(4))
    reader.model.position_weights.data += 1
    forward, backward = reader.candidate_logits([example(texts, pooled=pooled) for texts in (TEXTS, TEXTS[::-1])])
    torch.testing.assert_close(forward, backward.flip(0))


def test_training_samples_wrong_candidates_and_keeps_the_correct_ones():
    reader = prepared(tiny_reader(max_wrong_candidates=4), facts(4))
    labels = reader.collate(reader.features(example(TEXTS * 10, [3, 29], pooled=True)))["labels"]
    assert (labels.shape[1], int(labels.sum())) == (6, 2)


def test_a_name_outside_the_vocabulary_still_matches():
    reader = prepared(tiny_reader(), facts(4))
    reader.model.coverage_weights.data += 1
    assert reader.answer("Who is Zork?", "Blip sold it. Zork sold it. Fnord sold it.")["answer"] == "Zork sold it."
