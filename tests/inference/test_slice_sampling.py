"""Elliptical slice sampling, and the approximations beside it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import chisquare
from targets import LIKELIHOODS, held

from covary import GPRegressor, InputError
from covary.inference import slice_sampling
from covary.kernels import RBF

TEXTBOOK = {"mean": "zero", "hyperparameters": "fixed"}


@pytest.mark.parametrize("name", ["probit", "poisson", "student_t"])
def test_simulation_based_calibration(name):
    """The rank of the true f among the draws is uniform (Talts et al. 2018).

    Rows far apart are independent, so each fit holds 15 problems of two rows.
    """
    rng, likelihood, ranks = np.random.default_rng(0), LIKELIHOODS[name], []
    x = (100 * np.arange(15)[:, None] + [0, 1]).ravel()
    kernel = RBF(1.0, variance=2 * likelihood.unit)
    model = GPRegressor(kernel, likelihood=likelihood, **TEXTBOOK)
    for _ in range(10):
        f = np.linalg.cholesky(kernel(x)) @ rng.standard_normal(len(x))
        fitted = model.fit(x, likelihood.sample(f, rng))._ensemble
        draws = slice_sampling.draw(fitted.mode.posterior, fitted.evidence.rows, 32, rng)[:29, 0]
        ranks += list((draws < f).sum(axis=0)[::2] // 5)
    assert chisquare(np.bincount(ranks, minlength=6)).pvalue > 0.01


def test_draws_have_the_exact_posterior_where_it_is_skewed():
    kernel, f = RBF(1.0, variance=25.0), np.linspace(-30, 30, 6001)
    model = GPRegressor(kernel, likelihood="probit", inference="mcmc", **TEXTBOOK).fit([0.0], [1])
    exact = softmax(LIKELIHOODS["probit"].log_density(1, f) - f * f / 50).cumsum()
    at = np.array([-1.0, 1, 3, 6, 10])
    assert_allclose(
        model.predict_dist([0.0], latent=True).cdf(at), np.interp(at, f, exact), atol=0.04
    )


@pytest.mark.parametrize("name", sorted({*LIKELIHOODS} - {"gaussian"}))
def test_each_approximation_is_near_the_chains(name):
    chains, x, _, _ = held(name, "mcmc")
    exact = chains.predict_dist(x, latent=True)
    for method in set(LIKELIHOODS[name].methods) - {"mcmc"}:
        latent = held(name, method)[0].predict_dist(x, latent=True)
        assert np.abs((latent.mean - exact.mean) / exact.std).mean() < 0.25
        if name != "softmax":  # its marginals lack the doubt that all classes share
            assert_allclose(np.mean(latent.std / exact.std), 1, atol=0.2)
        else:
            ours, true = (m.predict_dist(x).probabilities for m in (held(name, method)[0], chains))
            assert np.abs(ours - true).mean() < 0.02


def test_chains_that_do_not_mix_are_an_error(monkeypatch):
    monkeypatch.setattr(slice_sampling, "_MIXED", 1.0)
    monkeypatch.setattr(slice_sampling, "_MOST_STEPS", 256)
    with pytest.raises(InputError, match="had not mixed"):
        held("poisson", "mcmc")
