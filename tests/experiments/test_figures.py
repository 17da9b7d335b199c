import pytest
from matplotlib.figure import Figure

from hfselftrain.experiments.figures import _draw_curves


@pytest.mark.parametrize(
    ("second_control", "labels"),
    [(0.5, ["a", "gold_only", "b"]), (0.6, ["a", "a: gold_only", "b", "b: gold_only"])],
)
def test_a_control_that_the_arms_share_is_drawn_once(second_control, labels):
    ends = {("a", False): 0.7, ("a", True): 0.5, ("b", False): 0.8, ("b", True): second_control}
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    _draw_curves(figure, axes, {key: {"0": [0.4], "1": [end]} for key, end in ends.items()})
    assert [text.get_text() for text in figure.legends[0].get_texts()] == labels
    assert sorted(line[0].get_ydata()[-1] for line in axes.containers) == sorted(set(ends.values()))
