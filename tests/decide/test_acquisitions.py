from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from covary.decide import acquisitions, pareto, surrogate, worth
from covary.decide.ascent import ascend
from covary.decide.belief import Frame

FUNCTIONS = [
    *acquisitions.ACQUISITIONS.values(),
    acquisitions.log_chance_below,
    acquisitions.log_chance_above,
    acquisitions.log_chance_of_success,
]


def log_ei(mean, std=1.0, best=0.0):
    return acquisitions.log_expected_improvement(np.float64(mean), std, best)[0]


def test_log_expected_improvement_far_in_the_tail():
    assert log_ei(40) == pytest.approx(-808.298568, abs=1e-6)
    for z in (999.0, 1001.0, 1e8):
        series = stats.norm.logpdf(z) + np.log(z**-2 - 3 * z**-4)
        assert log_ei(z) == pytest.approx(series, rel=1e-13)
    assert log_ei(-1e6) == pytest.approx(np.log(1e6))


@pytest.mark.parametrize("mean", [-30, -3, 0, 0.4, 7])
def test_expected_improvement_is_its_integral(mean):
    exact = integrate.quad(lambda f: (1 - f) * stats.norm.pdf(f, mean, 2), mean - 30, 1)[0]
    assert np.exp(log_ei(mean, 2.0, 1.0)) == pytest.approx(exact, rel=1e-6)


def belief(seed=0):
    """Of two numbers and a label, in a frame that is not the cube."""
    rng = np.random.default_rng(seed)
    points = np.column_stack([rng.random((15, 2)), rng.integers(2, size=15) / 2 + 0.25])
    values = np.sin(5 * points[:, 0] + seed) + points[:, 1:].sum(axis=1) + rng.normal(0, 0.2, 15)
    frame = Frame(np.array([0.4, 0.6, 0.5]), np.array([0.7, 0.5, 1]), np.array([True, True, False]))
    return surrogate.fit(frame, points, values, None, surrogate.NOISY).belief


POINTS = np.array([[0.1, 0.9, 0.25], [0.55, 0.2, 0.75], [0.9, 0.05, 0.25]])


def check_gradient(factor):
    function = worth.Worth([factor])
    gradient = function.with_gradient(POINTS)[1]
    for k, step in enumerate(1e-6 * np.eye(3)[:2]):
        slope = (function(POINTS + step) - function(POINTS - step)) / 2e-6
        np.testing.assert_allclose(gradient[:, k], slope, rtol=2e-4, atol=1e-5)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("scenarios", [1, 4])
def test_gradients(function, scenarios):
    model, rng = belief(), np.random.default_rng(1)
    seen = np.array([[0.3, 0.3, 0.25], [0.7, 0.6, 0.75]])
    draws = model.draws(seen, scenarios, rng)
    check_gradient(worth.averaged(function, model.imagining(seen, draws), draws.min(axis=0)))


def test_gradient_of_the_expected_area():
    corners = np.array([[0.1, 0.8], [0.3, 0.4], [0.7, 0.2]])
    check_gradient(worth.area([belief(0), belief(1)], corners, np.ones(2)))


def test_moments_are_the_solvers():
    model = belief()
    mean, variance = model.posterior.moments(model.frame.features(POINTS), np.ones((3, 1)))
    ours = model.moments(POINTS)
    np.testing.assert_allclose([ours[0][:, 0], model.mean(POINTS)], [mean, mean], atol=1e-9)
    np.testing.assert_allclose(ours[1][:, 0] ** 2, variance, rtol=1e-7)


def test_noisy_expected_improvement_is_that_of_joint_draws():
    model, rng = belief(), np.random.default_rng(2)
    rivals = POINTS + np.array([0.05, 0.08, 0])
    joint = model.draws(np.vstack([rivals, POINTS]), 400_000, rng)
    exact = np.maximum(joint[:3].min(axis=0) - joint[3:], 0).mean(axis=1)
    draws = model.draws(rivals, 20_000, rng)
    factor = worth.averaged(FUNCTIONS[0], model.imagining(rivals, draws), draws.min(axis=0))
    np.testing.assert_allclose(np.exp(factor(POINTS)[0]), exact, atol=0.02 * exact.max())


def test_expected_area_against_a_grid():
    corners, cells = (
        np.array([[0.1, 0.8], [0.3, 0.4], [0.7, 0.2]]),
        np.arange(-2, 1, 0.005) + 0.0025,
    )
    open_ = ~np.any([np.outer(cells > u, cells > v) for u, v in corners], axis=0)
    reached = np.outer(stats.norm.cdf(cells, 0.4, 0.3), stats.norm.cdf(cells, 0.5, 0.2))
    means, stds = np.reshape([0.4, 0.5], (2, 1, 1)), np.reshape([0.3, 0.2], (2, 1, 1))
    ours = pareto.log_expected_area(means, stds, corners, np.ones(2))[0]
    assert np.exp(ours) == pytest.approx((open_ * reached).sum() * 0.005**2, rel=1e-3)


def test_front_against_every_pair():
    losses = np.random.default_rng(0).integers(30, size=(60, 2)).astype(float)
    beaten = [((losses <= x).all(axis=1) & (losses < x).any(axis=1)).any() for x in losses]
    found = losses[pareto.front(losses)]
    assert set(map(tuple, found)) == set(map(tuple, losses[~np.array(beaten)]))
    assert all(a[0] < b[0] for a, b in pairwise(found))


def test_ascent_finds_a_peak_on_a_bound():
    A, centre = np.array([[30.0, 20, 0], [20, 30, 0], [0, 0, 900]]), np.array([1.2, 0.3, 0.6])

    def hill(x):
        return -0.5 * np.einsum("ij,jk,ik->i", x - centre, A, x - centre), (centre - x) @ A

    starts = np.random.default_rng(0).random((5, 3))
    peaks, heights = ascend(hill, starts, np.zeros(3), np.ones(3), np.full(3, 0.2))
    np.testing.assert_allclose(peaks[heights.argmax()], [1, 0.3 + 0.4 / 3, 0.6], atol=0.01)
