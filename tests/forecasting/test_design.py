"""The state-space form of a design, against dense matrices written from the formulas."""

import numpy as np
import pytest
from scipy.stats import norm

from covary.distributions import Normal
from covary.distributions.warped import Warped
from covary.forecasting.blend import Blend
from covary.forecasting.design import Design, Season
from covary.forecasting.history import History, Scale
from covary.forecasting.seasonal import Seasonal
from covary.inference.evidence import Evidence
from covary.solvers import StateSpace
from covary.warps import Log

SEASON = Season("season", 7.3, (1, 2, 3), doubt=0.01, passing=True)
DESIGN = Design(60.0, 4.0, trend="bending", seasons=(SEASON,), cycle=9.0)


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    steps = np.sort(rng.integers(-60, 1, 50)).astype(float)
    history = History(steps, rng.normal(size=50).cumsum(), rng.normal(size=(1, 50)), np.zeros(50))
    rows = history.rows(Scale.of("additive", history.y), 1.0)
    theta = DESIGN.space.centre + 0.3 * rng.normal(size=len(DESIGN.space))
    return Evidence(DESIGN.space, rows, StateSpace()), theta


def dense(kernel, a, b):
    if kernel.parts:
        return np.prod([dense(part, a, b) for part in kernel.parts], axis=0)
    if not isinstance(kernel, Seasonal):
        return kernel.matrix(a[None], b[None])
    j = np.array(kernel.harmonics, dtype=float)
    weights = j**-kernel.decay / (j**-kernel.decay).sum()
    return (
        kernel.variance
        * np.cos((a[:, None] - b)[..., None] * j * 2 * np.pi / kernel.period)
        @ weights
    )


def test_gradient_for_the_knobs(problem):
    evidence, theta = problem
    steps = 1e-4 * np.eye(len(theta))
    slopes = [(evidence.value(theta + s) - evidence.value(theta - s)) / 2e-4 for s in steps]
    np.testing.assert_allclose(evidence.with_gradient(theta)[1], slopes, atol=1e-4)


@pytest.mark.parametrize("chosen", [[0, 1, 2], [3], [5, 6], []])
def test_posterior_of_some_terms(problem, chosen):
    evidence, theta = problem
    rows, process = evidence.rows, evidence.space.process(theta)
    t, new, terms = rows.X[0], np.array([5.0, rows.X[0, 7], -70.0, -20.5]), process.kernel.parts
    H = np.tile([1.0, 0.5], (4, 1))
    C = sum(dense(k, t, t) for k in terms) + process.likelihood.noise * np.eye(len(t))
    cross = sum((dense(terms[k], new, t) for k in chosen), np.zeros((4, len(t))))
    prior = sum(dense(terms[k], new, new).diagonal() for k in chosen)
    # Rasmussen & Williams, eq. 2.42.
    precision = rows.H.T @ np.linalg.solve(C, rows.H)
    beta = np.linalg.solve(precision, rows.H.T @ np.linalg.solve(C, rows.y))
    weights = np.linalg.solve(C, cross.T).T
    R = H - weights @ rows.H
    variance = prior - (weights * cross).sum(1) + (R * np.linalg.solve(precision, R.T).T).sum(1)
    found = evidence.posterior(theta).moments_of(chosen, new[None], H)
    np.testing.assert_allclose(found, [weights @ rows.y + R @ beta, variance], rtol=1e-6)


def test_blend_is_the_weighted_mixture():
    plain = Normal.from_root(np.array([1.0, 2.0]), np.array([[1.0], [0.5]]), 0.1)
    logged = Warped.of(Normal.independent_rows(np.zeros(2), np.full(2, 0.04)), Log())
    blend, y = Blend([plain, logged, plain], np.array([1.0, 6.0, 1.0])), np.array([0.7, 1.4])
    density = 0.25 * norm.pdf(y, plain.mean, plain.std) + 0.75 * norm.pdf(np.log(y), 0, 0.2) / y
    np.testing.assert_allclose(blend.log_prob(y), np.log(density))
    np.testing.assert_allclose(blend.cdf(blend.quantile(0.9)), 0.9)
    draws = blend.sample(100_000)
    np.testing.assert_allclose(np.cov(draws.T), blend.cov, atol=0.01)
    np.testing.assert_allclose(
        blend.linear([1, 1]).cdf(2.5), np.mean(draws.sum(1) < 2.5), atol=0.02
    )
