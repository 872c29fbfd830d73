"""One conformance suite for every kind of prediction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.integrate import trapezoid

from covary import InputError
from covary.distributions import Mixture, Normal
from covary.distributions.echo import Echo
from covary.distributions.warped import Warped
from covary.warps import Log, ShiftedLog

MEAN = np.array([0.5, 1.0, 1.5])
ROOT = np.array([[0.3, 0.0], [0.2, 0.3], [-0.2, 0.1]])
NORMAL = Normal.from_root(MEAN, ROOT, 0.04)
COV = ROOT @ ROOT.T + 0.04 * np.eye(3)
OTHER = Normal.from_root(MEAN + np.array([0.1, 3, -1]), 0.5 * ROOT, 0.01)
A = np.array([[1.0, 1, 1], [1, -1, 0]])
SMOOTH = {
    "normal": NORMAL,
    "mixture": Mixture([NORMAL, OTHER]),
    "log": Warped.of(NORMAL, Log()),
    "right tail": Warped(NORMAL, ShiftedLog(0.0, 2.0, 2.0)),
    "left tail": Warped(NORMAL, ShiftedLog(0.0, 2.0, -2.0)),
    "warped mixture": Mixture([Warped.of(NORMAL, Log()), Warped(OTHER, ShiftedLog(0.0, 2.0, 1.0))]),
}
ECHO = Echo(NORMAL, Normal.independent_rows(MEAN + 0.2, np.full(3, 1e-12)), np.array([0.9, 0, 0.3]))
ALL = SMOOTH | {"echo": ECHO}
each = pytest.mark.parametrize("dist", ALL.values(), ids=ALL)


@pytest.mark.parametrize("dist", SMOOTH.values(), ids=SMOOTH)
def test_the_density_integrates_to_one_and_gives_the_moments(dist):
    grid = np.linspace(dist.quantile(1e-9), dist.quantile(1 - 1e-9), 1500)
    density = np.exp([dist.log_prob(y) for y in grid])
    assert_allclose(trapezoid(density, grid, axis=0), 1, atol=1e-4)
    assert_allclose(trapezoid(density * grid, grid, axis=0), dist.mean, atol=1e-3)
    assert_allclose(trapezoid(density * (grid - dist.mean) ** 2, grid, axis=0), dist.var, rtol=3e-3)


@each
@pytest.mark.parametrize("q", [1e-8, 0.025, 0.5, 0.7, 0.999, [0.1, 0.49, 0.9]])
def test_quantile_inverts_cdf(dist, q):
    assert_allclose(dist.cdf(dist.quantile(q)), q, rtol=1e-5)


@each
def test_draws_have_the_stated_moments_and_interval(dist):
    draws, (lower, upper) = dist.sample(100_000), dist.interval(0.9)
    assert_allclose((draws.mean(axis=0) - dist.mean) / dist.std, 0, atol=0.015)
    assert_allclose((np.cov(draws.T) - dist.cov) / np.outer(dist.std, dist.std), 0, atol=0.03)
    assert_allclose(((lower <= draws) & (draws <= upper)).mean(axis=0), 0.9, atol=0.005)


@each
def test_draws_follow_their_seed(dist):
    assert dist.sample(4).shape == (4, 3)
    assert_array_equal(dist.sample(4), dist.sample(4, random_state=0))
    assert (dist.sample(4) != dist.sample(4, random_state=1)).all()


@each
def test_linear(dist):
    totals, draws = dist.linear(A), dist.sample(50_000, random_state=1) @ A.T
    assert_allclose(totals.mean, A @ dist.mean)
    assert_allclose(totals.cov, A @ dist.cov @ A.T)
    assert_allclose((draws <= totals.quantile(0.9)).mean(axis=0), 0.9, atol=0.015)
    assert_allclose(totals.cdf(totals.quantile(0.3)), 0.3, atol=1e-3)
    assert_allclose(totals.linear([1, 1]).var, dist.linear(A.sum(axis=0)).var)


def test_normal_and_lognormal_in_closed_form():
    assert_allclose(NORMAL.cov, COV)
    assert_allclose(NORMAL.log_prob(1.2), stats.norm(MEAN, np.sqrt(COV.diagonal())).logpdf(1.2))
    lognormal, mean = SMOOTH["log"], np.exp(MEAN + COV.diagonal() / 2)
    assert_allclose(lognormal.mean, mean)
    assert_allclose(lognormal.cov, np.outer(mean, mean) * np.expm1(COV))
    assert_array_equal(lognormal.cdf(-1), 0)
    assert_array_equal(lognormal.log_prob(0), -np.inf)


@pytest.mark.parametrize("variance", [4.0, 25.0])
def test_a_wide_lognormal_keeps_its_moments(variance):
    dist = Warped.of(Normal.from_root(np.zeros(2), np.full((2, 1), np.sqrt(variance))), Log())
    assert_allclose(dist.mean, np.exp(variance / 2))
    assert_allclose(dist.cov, np.exp(variance) * np.expm1(variance))


def test_the_density_of_a_total_integrates_to_one():
    grid = np.linspace(0, 40, 400)
    assert trapezoid(np.exp(SMOOTH["log"].linear(A[0]).log_prob(grid)), grid) == pytest.approx(1)


def test_a_value_that_is_known_exactly():
    point = Normal.independent_rows(MEAN, np.zeros(3))
    for dist in (point, Mixture([point, point]), Warped(point, ShiftedLog(0.0, 2.0, 1.0))):
        assert_allclose([*dist.interval(), *dist.sample(2)], [dist.mean] * 4)
        assert_allclose(dist.cov, 0, atol=1e-25)
        assert_allclose(dist.linear(A).quantile(0.1), A @ dist.mean)
        assert dist.cdf(dist.mean + np.array([-1e-6, 1e-6, 1e60])).tolist() == [0, 1, 1]
        assert (dist.log_prob(1e60) < -1e100).all()


@each
def test_an_empty_value_has_an_empty_answer(dist):
    for answer in (dist.cdf, dist.log_prob, dist.linear(np.eye(3)).cdf):
        assert np.isnan(answer([1, np.nan, 1])).tolist() == [False, True, False]


def test_a_column_of_values_is_not_broadcast():
    assert_array_equal(NORMAL.log_prob(MEAN[:, None]), NORMAL.log_prob(MEAN))


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("interval", 95, "between 0 and 1"),
        ("interval", "95%", "between 0 and 1"),
        ("quantile", 1, "between 0 and 1"),
        ("quantile", np.nan, "between 0 and 1"),
        ("cdf", [1, 2], "each of the 3 rows"),
        ("cdf", "high", "numbers"),
        ("log_prob", np.eye(3), "each of the 3 rows"),
        ("sample", 0, "whole number"),
        ("sample", 10**12, "GB of memory"),
        ("linear", [1, 1], "3 columns"),
        ("linear", [1, 1, np.nan], "finite"),
        ("linear", [[1, 1, 1], [1]], "numbers"),
    ],
)
def test_refusals(method, argument, message):
    with pytest.raises(InputError, match=message):
        getattr(NORMAL, method)(argument)
