"""Each likelihood's formulas, against SciPy and against sums over a fine grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp, softmax
from targets import LIKELIHOODS, table

from covary import InputError, likelihoods
from covary.distributions import Normal
from covary.distributions.compound import Compound
from covary.kernels.text import parse
from covary.likelihoods.names import named

SINGLE = [name for name, each in LIKELIHOODS.items() if each.latents == 1]
Z = np.linspace(-12, 12, 12_001)[:, None]
LOG_WEIGHTS = stats.norm.logpdf(Z) + np.log(Z[1] - Z[0])


def rows(name, widest=9.0):
    _, y, facts = table(name, 12)
    rng = np.random.default_rng(1)
    likelihood = LIKELIHOODS[name].on(next(iter(facts.values()), None))
    return likelihood, y, rng.normal(0, 1.5, 12), np.geomspace(0.01, widest, 12)


def predictive(likelihood, mean, variance):
    pairs = zip(np.atleast_2d(mean), np.atleast_2d(variance), strict=True)
    return Compound.of([Normal.independent_rows(m * 1.0, v * 1.0) for m, v in pairs], likelihood)


def test_known_answers():
    counts = predictive(likelihoods.Poisson(), [np.log(30)], [0.01])
    assert_allclose([counts.mean[0], counts.var[0]], [30.150376, 39.286431], rtol=1e-7)
    classes = predictive(likelihoods.Bernoulli(), [1], [3])
    assert_allclose(classes.probabilities[0, 1], 0.6914624613, rtol=1e-9)


@pytest.mark.parametrize("name", sorted({*SINGLE} - {"censored", "probit", "logit", "ordinal"}))
def test_the_density_is_that_of_the_observation(name):
    likelihood, y, f, _ = rows(name)
    assert_allclose(
        likelihood.log_density(y, f), likelihoods.Likelihood.log_density(likelihood, y, f)
    )


@pytest.mark.parametrize("name", [n for n in SINGLE if "laplace" in LIKELIHOODS[n].methods])
def test_slopes(name):
    likelihood, y, f, _ = rows(name)
    change = (likelihood.slopes(y, f + 1e-4) - likelihood.slopes(y, f - 1e-4)) / 2e-4
    assert_allclose(likelihood.slopes(y, f)[0], likelihood.log_density(y, f))
    assert_allclose(likelihood.slopes(y, f)[1:], change[:3], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in SINGLE if name != "student_t"])
def test_averages_against_a_fine_grid(name):
    likelihood, y, mean, variance = rows(name, 2.0 if name in ("gamma", "beta") else 9.0)
    std = np.sqrt(variance)
    logs = likelihood.log_density(y, mean + std * Z)
    weights, tilted = np.exp(LOG_WEIGHTS), softmax(LOG_WEIGHTS + logs, axis=0)
    shift = (tilted * Z).sum(0)
    spread = (tilted * (Z - shift) ** 2).sum(0)
    value, first, second = likelihood.tilted(y, mean, variance)
    exact = [logsumexp(LOG_WEIGHTS + logs, axis=0), shift, spread - 1]
    assert_allclose([value, first * std, second * variance], exact, atol=1e-4)
    value, first, second = likelihood.expected(y, mean, variance)
    exact = [(weights * logs * basis).sum(0) for basis in (1, Z, Z * Z - 1)]
    assert_allclose([value, first * std, second * variance], exact, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("std", [3, 15, 25, 40, 1e3, 1e5])
def test_laplace_noise_keeps_its_digits_however_unsure_f_is(std):
    y, noise = std * np.array([0.0, 0.7, -2.5]), np.linspace(-45, 45, 90_001)[:, None]
    weights = softmax(-np.abs(noise) - 0.5 * ((y - noise) / std) ** 2, axis=0)
    shift = (weights * noise).sum(0)
    _, first, second = likelihoods.Laplace(2.0).tilted(y, np.zeros(3), np.full(3, std**2))
    # The tilted distribution of f is that of y less the noise.
    assert_allclose(y - first * std**2, shift, atol=1e-5)
    assert_allclose((1 + second * std**2) * std**2, (weights * (noise - shift) ** 2).sum(0), 1e-4)


def test_a_likelihood_far_narrower_than_the_latent_normal():
    y, mean, variance = np.array([5000.0, 9e4, 0]), np.array([8.0, 9.0, 6.0]), np.full(3, 0.5)
    logs = stats.poisson.logpmf(y, np.exp(mean + np.sqrt(variance) * Z))
    exact = logsumexp(LOG_WEIGHTS + logs, axis=0)
    assert_allclose(likelihoods.Poisson().log_predictive(y, mean, variance), exact, atol=1e-3)


def test_student_t_far_into_its_tails():
    likelihood, _, mean, variance = rows("student_t")
    y = mean + np.geomspace(0.1, 3000, 12)
    logs = likelihood.log_density(y, mean + np.sqrt(variance) * Z)
    exact = logsumexp(LOG_WEIGHTS + logs, axis=0)
    assert_allclose(likelihood.log_predictive(y, mean, variance), exact, atol=1e-4)
    assert (
        likelihood.expected(y, mean, variance).value <= (np.exp(LOG_WEIGHTS) * logs).sum(0)
    ).all()


def test_softmax_against_a_product_grid():
    rng, likelihood = np.random.default_rng(0), likelihoods.Softmax(3)
    mean, y = rng.normal(0, 2, (3, 6)), np.arange(6.0) % 3
    variance = np.geomspace(0.02, 12, 6) * rng.uniform(0.5, 2, (3, 6))
    z = np.stack(np.meshgrid(*[np.linspace(-5.5, 5.5, 45)] * 3), -1).reshape(-1, 3, 1)
    weights = softmax(-0.5 * (z * z).sum(1), axis=0)
    f = mean + np.sqrt(variance) * z
    shares, logs = softmax(f, axis=1), likelihood.log_density(y, f)
    exact = (weights[:, None] * shares).sum(0)
    assert_allclose(likelihood.probabilities(mean, variance), exact, atol=2e-4)
    value, _, second = likelihood.expected(y, mean, variance)
    assert_allclose(value, (weights * logs).sum(0), atol=1e-3)
    assert_allclose(-second, (weights[:, None] * shares * (1 - shares)).sum(0), atol=5e-4)
    tilted = softmax(np.log(weights) + logs, axis=0)[:, None]
    value, first, second = likelihood.tilted(y, mean, variance)
    shift = (tilted * z).sum(0)
    assert_allclose(value, np.log((weights * np.exp(logs)).sum(0)), atol=5e-3)
    assert_allclose(first * np.sqrt(variance), shift, atol=5e-3)
    assert_allclose(second * variance, (tilted * (z - shift) ** 2).sum(0) - 1, atol=5e-3)


@pytest.mark.parametrize("name", sorted({*LIKELIHOODS} - {"censored"}))
def test_a_prediction_agrees_with_its_own_draws(name):
    likelihood = LIKELIHOODS[name].on(np.array([3.0, 40.0]))
    mean = np.array([[0.3, 1.0], [0.5, -1.0], [0.0, 0.0]])[: likelihood.latents]
    dist = predictive(likelihood, mean, np.full(mean.shape, 0.2))
    draws = dist.sample(40_000)
    assert_allclose((draws.mean(0) - dist.mean) / dist.std, 0, atol=0.02)
    assert_allclose(draws.std(0), dist.std, rtol=0.04)
    for q in (0.025, 0.5, 0.975):
        y = dist.quantile(q)
        assert_allclose((draws <= y).mean(0), dist.cdf(y), atol=0.008)
        if dist.whole:
            assert (y == np.round(y)).all() and (y >= 0).all()
            assert (dist.cdf(y - 1) < q).all() and (dist.cdf(y) >= q).all()
            assert_allclose(np.exp(dist.log_prob(y)), dist.cdf(y) - dist.cdf(y - 1), atol=1e-6)
        else:
            slope = (dist.cdf(y + 1e-5) - dist.cdf(y - 1e-5)) / 2e-5
            assert_allclose([dist.cdf(y), np.exp(dist.log_prob(y))], [[q, q], slope], rtol=1e-4)


def test_impossible_values_have_no_probability():
    counts = predictive(likelihoods.Poisson(), [1.0], [0.3])
    assert np.isneginf(counts.log_prob([-1, 2.5, np.inf])).all()
    assert_allclose(counts.cdf([-1, np.inf]), [0, 1], atol=1e-12)


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_the_text_form_reads_back(name):
    assert named(repr(LIKELIHOODS[name]), parse) == LIKELIHOODS[name]


@pytest.mark.parametrize(
    ("text", "message"),
    [("poison", "Did you mean 'poisson'"), ("StudentT(4)", "names"), ("Gamma(rate=1)", "rate")],
)
def test_a_wrong_name_or_text(text, message):
    with pytest.raises(InputError, match=message):
        named(text, parse)
