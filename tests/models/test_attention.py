"""The attention layers of Lu's two models, against plain loops over their formulas."""

import pytest
import torch

from hfselftrain.backends.batching import pad
from hfselftrain.models.answer_aware_qg.modeling_answer_aware_qg import AnswerToContext
from hfselftrain.models.bidaf.modeling_bidaf import AttentionFlow
from tests.support import facts, prepared, tiny_generator

SIZE, LENGTHS = 6, [(5, 3), (2, 1), (4, 2)]


def weighted_sum(scores, vectors):
    return sum(weight * vector for weight, vector in zip(torch.stack(scores).softmax(0), vectors, strict=True))


def both_directions(weight, context, query):
    """For each context word, its attention over the query, and the query's attention over the context."""
    scores = [[weight @ torch.cat([c, q, c * q]) for q in query] for c in context]
    by_query_word = [weighted_sum([row[j] for row in scores], context) for j in range(len(query))]
    return [weighted_sum(row, query) for row in scores], [weighted_sum(row, by_query_word) for row in scores]


@pytest.mark.parametrize("kind", [AttentionFlow, AnswerToContext])
def test_attention_between_the_two_texts(kind):
    torch.manual_seed(0)
    layer, context, query = kind(SIZE), torch.randn(3, 5, SIZE), torch.randn(3, 3, SIZE)
    masks = [pad([[1] * pair[side] for pair in LENGTHS], 0).bool() for side in (0, 1)]
    output = layer(context, query, *masks)
    for row, (words, query_words) in enumerate(LENGTHS):
        own = context[row, :words]
        to_query, to_context = both_directions(layer.similarity.weight[0], own, query[row, :query_words])
        for place, (c, a, b) in enumerate(zip(own, to_query, to_context, strict=True)):
            expected = torch.cat([c, a, c * a, c * b]) if kind is AttentionFlow else b
            torch.testing.assert_close(output[row, place], expected)


def test_the_decoders_attention_over_answer_and_context():
    model = prepared(tiny_generator("answer-aware-qg", copy=False, answer_position=False), facts(4)).model
    source, marks = pad([[5, 6, 7, 8, 9], [9, 4, 7]], 0), pad([[0, 1, 1, 0, 0], [0, 0, 1]], 0)
    encoded, hidden = model.encoder(source, marks), torch.randn(2, model.config.hidden_size)
    output, _ = model.attend(hidden, encoded, -1e9 * (source == 0))
    for row, (words, answer_words) in enumerate([(5, 2), (3, 1)]):
        query, answer = model.query.weight @ hidden[row], encoded.answer_states[row, :answer_words]
        of_answer = weighted_sum([query @ state for state in answer], answer)
        keys, states = encoded.attention_keys[row, :words], encoded.last_hidden_state[row, :words]
        of_context = weighted_sum([query @ key for key in keys], states)
        parts = [hidden[row], of_context, hidden[row] * of_context, of_answer]
        torch.testing.assert_close(output[row], model.output.weight @ torch.cat(parts))
