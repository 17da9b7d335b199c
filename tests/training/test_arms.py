"""The gain and its interval, against values worked out by hand."""

import numpy as np
import pytest

from hfselftrain.data.schema import make_example
from hfselftrain.metrics.base import mean_of_counts
from hfselftrain.metrics.gain import paired_interval
from hfselftrain.tasks import TASKS
from hfselftrain.text.sentences import Span
from hfselftrain.training.arms import measure_gain


def arm(*passages):
    """Each passage is a string, with a 1 for each of its questions that was answered rightly and a 0 for the others."""
    marks = [(f"Ada won race {number}.", mark) for number, passage in enumerate(passages) for mark in passage]
    rows = [make_example(context, f"Who {at}?", [Span(0, 3)]) for at, (context, _) in enumerate(marks)]
    return TASKS["span"].score(rows, [{"answer": "Ada" if mark == "1" else "Bo"} for _, mark in marks])


def test_the_gain_is_over_the_best_other_arm_and_on_a_tie_over_the_later():
    arms = {"start": arm("1", "0", "0", "0"), "supervised": arm("0", "1", "1", "0"), "gold_only": arm(*"1100")}
    gain = measure_gain({**arms, "self_trained": arm(*"1110")}, "f1", seed=0)
    # Over gold_only, one passage of four gains 100. A resample draws it k times, k ~ Binomial(4, 1/4), and gains 25 k.
    # P(k = 0) is 0.32, P(k <= 2) is 0.949 and P(k <= 3) is 0.996, so the 2.5% and 97.5% points are k = 0 and k = 3.
    assert gain == {"metric": "f1", "over": "gold_only", "mean": 25, "low": 0, "high": 75}
    arms["start"] = arm(*"1111")
    gain = measure_gain({**arms, "self_trained": arm(*"1110")}, "f1", seed=0)
    assert gain == {"metric": "f1", "over": "start", "mean": -25, "low": -75, "high": 0}


def test_passages_are_resampled_whole_and_weigh_by_their_questions():
    gain = measure_gain({"gold_only": arm("000", "1", "0"), "self_trained": arm("111", "0", "0")}, "f1", seed=0)
    # Each passage is drawn three times over with probability 1/27 = 3.7%, which is beyond either tail's 2.5%.
    assert (gain["mean"], gain["low"], gain["high"]) == pytest.approx((100 * (3 - 1) / 5, -100, 100))


def test_one_passage_gives_a_gain_and_no_interval():
    gain = measure_gain({"supervised": arm("10"), "self_trained": arm("11")}, "f1", seed=0)
    assert (gain["mean"], gain["low"], gain["high"]) == (50, None, None)


def test_seeds_are_resampled_too():
    def run(gain):
        return tuple({passage: np.array([value, 1]) for passage in "ab"} for value in (gain, 0))

    # The passages agree, so only the draw of seeds matters: both are the worse one a quarter of the time.
    assert paired_interval([run(2), run(6)], mean_of_counts, seed=0) == (2, 6)
