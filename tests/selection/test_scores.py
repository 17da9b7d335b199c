import pytest
import torch

from hfselftrain.data.schema import answer_spans, candidate_spans, with_answers
from hfselftrain.selection.config import OracleConfig
from hfselftrain.selection.scores import score_pool
from tests.support import facts, rows_of


@pytest.mark.parametrize("labels", ["source", "reader"])
@pytest.mark.parametrize("heuristics", [["ecio"], ["loss", "ecio"], ["loss", "cio-ecio", "go"]])
def test_scores_are_each_models_own_losses(trained, labels, heuristics):
    reader, generator = trained.reader, trained.generator
    rows = [with_answers(row, candidate_spans(row)[:1]) for row in rows_of(facts(3, seed=7))]
    probe = rows_of(facts(2))
    pool = score_pool(
        rows,
        reader,
        generator,
        OracleConfig(side="qa+qg", heuristics=heuristics, top_answers=2),
        labels == "reader",
        probe,
    )
    for index, row in enumerate(rows):
        with torch.no_grad():
            top = reader.candidate_logits([row])[0].softmax(0).topk(2)
        relabelled = [with_answers(row, [candidate_spans(row)[place]]) for place in top.indices]
        labelled = row if labels == "source" else relabelled[0]
        assert answer_spans(pool.rows[index]) == answer_spans(labelled)
        for side, role in (("qa", reader), ("qg", generator)):
            scores, losses = pool.sides[side], role.row_losses([labelled, *relabelled]).tolist()
            assert pool.probabilities[index] == pytest.approx((top.values / top.values.sum()).tolist(), abs=1e-5)
            assert scores["answer_losses"][index] == pytest.approx(losses[1:], abs=1e-4)
            if "loss" in heuristics:
                assert scores["label_losses"][index] == pytest.approx(losses[0], abs=1e-4)


def test_keep_top_marks_labels_that_the_reader_ranks_low(trained):
    (row, *_) = rows_of(facts(1))
    ranked = [with_answers(row, [answer.span]) for answer in trained.reader.read([row], top_k=3)[0].answers]
    pool = score_pool(ranked, trained.reader, trained.generator, OracleConfig().resolved("source"), False)
    assert pool.answerable.tolist() == [True, True, False]
