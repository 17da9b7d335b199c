import numpy as np
import pytest
import pytrec_eval
from scipy.stats import ttest_rel
from sklearn.metrics import roc_auc_score

from hfselftrain.data.schema import make_example
from hfselftrain.metrics.confidence import auroc, calibration_error, precision_by_coverage
from hfselftrain.metrics.gain import standard_errors
from hfselftrain.metrics.retrieval import score_retrieval
from hfselftrain.text.sentences import Span


@pytest.mark.parametrize("seed", range(10))
def test_auroc_the_paired_test_and_ndcg_by_document_agree_with_other_tools(seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.integers(0, 5, 30) / 5, rng.permutation(30) < 9
    assert auroc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))

    ours, theirs = rng.random((2, 30))
    counts = [{str(at): [value, 1] for at, value in enumerate(side)} for side in (ours, theirs)]
    assert standard_errors(*counts) == pytest.approx(ttest_rel(ours, theirs).statistic, abs=1e-5)

    names, relevant = [f"d{number}" for number in rng.integers(0, 15, 30)], ["d1", "d2", "d99"]
    row = {**make_example("Text.", "Why?", [Span(0, 5)]), "relevant_documents": relevant}
    ranking = {"passage_keys": names, "candidate_scores": ours, "passage_documents": [[name] for name in names]}
    best = {name: float(score) for score, name in sorted(zip(ours, names, strict=True))}
    judge = pytrec_eval.RelevanceEvaluator({"q": dict.fromkeys(relevant, 1)}, {"ndcg_cut_10", "recip_rank"})
    wanted, found = judge.evaluate({"q": best})["q"], score_retrieval([row], [ranking]).metrics
    assert (found["ndcg_at_10"], found["mrr"]) == pytest.approx((wanted["ndcg_cut_10"], wanted["recip_rank"]))


def test_calibration_error_and_precision_by_coverage():
    confidence, is_right, weights = np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 1, 1, 0]) > 0, np.ones(4)
    assert calibration_error(confidence, is_right, weights) == pytest.approx((0.05 + 0.25) / 2)
    curve = {point.pop("threshold"): point for point in precision_by_coverage(confidence, is_right, weights)}
    assert (curve[0], curve[0.5]) == ({"coverage": 1, "precision": 0.75}, {"coverage": 0.5, "precision": 1})
