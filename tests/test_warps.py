import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import numeric_gradient

from covary.warps import Log, ShiftedLog

X = np.array([-40, -3, 1.7, 2, 2.5, 4, 6.9, 7, 7.4, 9, 30, 300.0])  # the data's range is 2 to 7
each_bend = pytest.mark.parametrize("bend", [-4.0, -0.5, 0.0, 0.01, 0.7, 5.0])


@each_bend
def test_it_maps_the_whole_line_one_to_one_and_keeps_the_range(bend):
    warp = ShiftedLog(2.0, 5.0, bend)
    assert (np.diff(warp.forward(X)) > 0).all()
    assert_allclose(warp.inverse(warp.forward(X)), X, rtol=1e-9)
    assert_allclose(warp.forward(np.array([2.0, 7.0])), [2, 7])


@each_bend
def test_slope(bend):
    warp = ShiftedLog(2.0, 5.0, bend)
    slope = numeric_gradient(lambda x: warp.forward(x).sum(), X)
    assert_allclose(np.exp(warp.log_slope(X)), slope, rtol=1e-6)


@each_bend
def test_gradient_for_the_bend(bend):
    weights = np.random.default_rng(0).standard_normal(len(X))
    x = X if bend else np.clip(X, 2, 7)  # beyond the data, a bend of 0 is a kink

    def total(bend):
        warp = ShiftedLog(2.0, 5.0, bend[0])
        return weights @ warp.forward(x) + 0.7 * warp.log_slope(x).sum()

    found = ShiftedLog(2.0, 5.0, bend).pull_back(x, weights, 0.7)
    assert_allclose(found, numeric_gradient(total, [bend]), rtol=1e-4)


def test_it_is_the_logarithm_that_it_says():
    warp, x = ShiftedLog(2.0, 5.0, np.log(6 / 1)), np.linspace(2, 7, 9)
    assert str(warp) == "log(value − 1)"
    assert_allclose(np.corrcoef(warp.forward(x), np.log(x - 1))[0, 1], 1)
    assert str(ShiftedLog(2.0, 5.0, -np.log(6))) == "−log(8 − value)"


def test_log_gives_nothing_to_values_below_zero():
    assert Log().forward(np.array([-1.0, 0.0, 1.0])).tolist() == [-np.inf, -np.inf, 0]
