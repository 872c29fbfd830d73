import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import chisquare

import covary
from covary import NUTS, Fixed, GPClassifier, GPRegressor, InputError, Param, priors
from covary.inference import chains, nuts
from covary.kernels import RBF

X = np.linspace(0, 5, 8)
SHORT = NUTS(draws=100, tune=60, chains=2)


def model(settings, lengthscale=None, **more):
    lengthscale = lengthscale or Param(1.0, prior=priors.LogNormal(0, 0.7))
    kernel = RBF(lengthscale, variance=Fixed(1.0))
    return GPRegressor(kernel, mean="zero", hyperparameters=settings, **{"noise": 0.1} | more)


@pytest.mark.parametrize("bounds", [(0.01, 100), (0.5, 1.2)])
def test_draws_and_predictions_match_quadrature(bounds):
    y, logs = np.sin(X), np.linspace(*np.log(bounds), 300)
    fits = [model("fixed", Fixed(np.exp(log))).fit(X, y) for log in logs]
    weights = softmax([m.log_marginal_likelihood_value_ for m in fits] - 0.5 * (logs / 0.7) ** 2)
    given = Param(1.0, prior=priors.LogNormal(0, 0.7), bounds=bounds)
    sampled = model(NUTS(draws=1000), given).fit(X, y)
    draws = np.log(sampled.draws_["RBF.lengthscale"])
    spread = np.sqrt(weights @ (logs - weights @ logs) ** 2)
    assert_allclose([draws.mean(), draws.std()], [weights @ logs, spread], atol=0.08 * spread)
    assert logs[0] <= draws.min() and draws.max() <= logs[-1]
    density = weights @ [np.exp(m.predict_dist([6.0]).log_prob(0.5)) for m in fits]
    assert_allclose(np.exp(sampled.predict_dist([6.0]).log_prob(0.5)), density, rtol=0.06)


@pytest.mark.filterwarnings("ignore:The chains mixed slowly")
def test_simulation_based_calibration(monkeypatch):
    """The rank of the true value among the draws is uniform (Talts et al. 2018)."""
    monkeypatch.setattr(nuts.Chains, "mixed", True)
    rng, ranks = np.random.default_rng(0), []
    noise = Param(0.1, prior=priors.LogNormal(-2, 1))
    for seed in range(40):
        truth = np.exp(rng.normal([0, -2], [0.7, 1]))
        y = rng.multivariate_normal(np.zeros(8), RBF(truth[0])(X) + truth[1] * np.eye(8))
        fitted = model(NUTS(30, 30, 2), noise=noise, random_state=seed).fit(X, y)
        ranks.append((fitted.draws_.to_numpy()[2::3][:19] < truth).sum(axis=0) // 5)
    for each in np.transpose(ranks):
        assert chisquare(np.bincount(each, minlength=4)).pvalue > 0.01


def test_draws_are_repeatable_reported_saved_and_exported(tmp_path):
    first, second = (model(SHORT).fit(X, np.sin(X)) for _ in range(2))
    first.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert loaded.hyperparameters == SHORT
    for other in (second, loaded):
        assert_array_equal(other.draws_, first.draws_)
        assert_allclose(other.predict([7.0], True), first.predict([7.0], True))
    reported = loaded.summary().to_dict()["sampling"]["parameters"]["RBF.lengthscale"]
    size = nuts.libraries()[0].ess(loaded.to_arviz())["RBF.lengthscale"]
    assert_allclose(reported["effective_size"], size)
    assert f"R̂ at most {reported['r_hat']:.3f}" in str(loaded.summary())


def test_a_classifier_averages_over_draws():
    x, kernel = np.linspace(-3, 3, 12), RBF(Fixed(2.0))
    fitted = GPClassifier(kernel, hyperparameters=NUTS(10, 30, 2), inference="laplace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nuts.Chains, "mixed", True)
        chances = fitted.fit(x, x > 0).predict_proba([-2.0, 0.0, 2.0])[:, 1]
    assert chances[0] < 0.25 and abs(chances[1] - 0.5) < 0.02 and chances[2] > 0.75
    assert fitted.draws_["RBF.variance"].nunique() > 10


def test_chains_that_disagree_are_an_error(monkeypatch):
    apart = np.random.default_rng(0).normal(size=(2, 50, 1)) + np.array([0, 9])[:, None, None]
    monkeypatch.setattr(nuts, "run_chains", lambda *_, **__: (apart, np.zeros((2, 50), dtype=bool)))
    with pytest.raises(InputError, match=r"did not converge, above all in RBF\.lengthscale"):
        model("mcmc").fit(X, np.sin(X))


def test_an_error_in_the_density_reaches_the_caller():
    def density(z):
        if z[0] > 1:
            raise KeyError("mine")
        return -0.5 * z @ z, -z

    with pytest.raises(KeyError, match="mine"):
        chains.chain(density, 1, 1, {"draws": 100, "tune": 60})


def test_wrong_lengths_are_refused():
    with pytest.raises(InputError, match="chains must be a whole number from 2"):
        NUTS(chains=1)
