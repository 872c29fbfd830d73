import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from covary.numerics.optimise import maximise


def climb(function, start, low=-np.inf, high=np.inf):
    bounds = np.full(len(start), low), np.full(len(start), high)
    return maximise(function, lambda x: np.eye(len(x)), np.array(start), bounds, 1e-12)


def valley(x):
    return -rosen(x), -rosen_der(x)


def test_a_curved_valley():
    peak = climb(valley, [-1.2, 1.0])
    assert peak.converged
    assert_allclose(peak.x, 1, atol=1e-4)


def test_a_peak_on_a_bound():
    assert_allclose(climb(valley, [-1.2, 0.0], high=0.5).x, [0.5, 0.25], atol=1e-6)


def test_it_backs_away_from_where_the_function_fails():
    def function(x):
        return (-50 * (x[0] - 0.9) ** 2 if x[0] < 1 else -np.inf), -100 * (x - 0.9)

    assert_allclose(climb(function, [0.0]).x, 0.9, atol=1e-6)
    assert not climb(function, [2.0]).converged


def test_many_variables_of_very_different_scales_take_few_steps():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(300, 300)))[0]
    B, top, calls = axes * np.geomspace(1e-3, 1e5, 300) @ axes.T, 3 * rng.normal(size=300), []

    def bowl(x):
        calls.append(x)
        return -0.5 * (x - top) @ B @ (x - top), B @ (top - x)

    bounds = np.full(300, -np.inf), np.full(300, np.inf)
    assert_allclose(maximise(bowl, lambda x: B, np.zeros(300), bounds, 1e-12).x, top, atol=1e-4)
    assert len(calls) < 12
