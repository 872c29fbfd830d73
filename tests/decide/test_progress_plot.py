import pytest
from matplotlib import pyplot

from covary import Optimizer


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_wild_trial_is_marked_at_the_edge(direction, sign):
    optimizer = Optimizer({"x": (0, 10)}, direction=direction)
    for x, value in enumerate([3, 2.5, 900, 2, 1.5, 1.2, 1.1, 1]):
        optimizer.tell({"x": x}, sign * value)
    (axes,) = optimizer.plot().axes
    assert sorted(map(abs, axes.get_ylim())) == pytest.approx([1, 3], abs=0.2)
    assert (axes.lines[-1].get_label(), list(axes.lines[-1].get_xdata())) == ("off the scale", [3])
    pyplot.close("all")
