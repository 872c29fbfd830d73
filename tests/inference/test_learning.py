import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same, numeric_gradient, smooth, textbook
from pytest import approx
from scipy import stats
from scipy.optimize import minimize_scalar
from sklearn import gaussian_process as peer

from covary import Fixed, GPRegressor, Param, priors
from covary.inference.beliefs import Beliefs
from covary.inference.process import Process, Rows
from covary.inference.space import Space
from covary.kernels import RBF, Constant, GammaExponential, Linear, Periodic
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian

X, Y = smooth()
each_method = pytest.mark.parametrize("method", ["average", "map", "ml"])


def test_maximum_likelihood_agrees_with_scikit_learn():
    model = GPRegressor(RBF(), mean="zero", hyperparameters="ml").fit(X, Y)
    kernel = 1 * peer.kernels.RBF([1, 1]) + peer.kernels.WhiteKernel(0.01)
    other = peer.GaussianProcessRegressor(kernel, alpha=0).fit(X, Y)
    assert model.log_marginal_likelihood_value_ == approx(other.log_marginal_likelihood_value_)
    assert_allclose(np.sort(model.theta_), np.sort(other.kernel_.theta), atol=1e-3)


def test_map_under_a_flat_prior_is_maximum_likelihood():
    flat = Param(prior=priors.Flat())
    by_map = GPRegressor(RBF(flat, variance=flat), noise=flat, hyperparameters="map").fit(X, Y)
    assert_allclose(by_map.theta_, GPRegressor(RBF(), hyperparameters="ml").fit(X, Y).theta_, 1e-4)


def test_map_maximises_evidence_times_prior_in_the_users_units():
    def loss(lengthscale):
        evidence = textbook(RBF(lengthscale), noise=0.1).fit(X, Y).log_marginal_likelihood_value_
        return -evidence - stats.gamma(3, scale=0.2).logpdf(lengthscale)

    kernel = RBF(Param(1, priors.Gamma(3, 5)), variance=Fixed(1))
    model = textbook(kernel, noise=0.1, hyperparameters="map").fit(X, Y)
    assert model.kernel_.lengthscale == approx(minimize_scalar(loss, bounds=(0.5, 5)).x, rel=1e-4)


@each_method
def test_gradient_of_the_log_prior(method):
    kernel = RBF(variance=Param(prior=priors.HalfCauchy(2))) + RBF(Param(prior=priors.LogNormal()))
    noise = Gaussian(Param(prior=priors.InverseGamma(2, 1)))
    space = Space(Process(kernel.bind(Columns(("a", "b"), (False, False))), noise))
    beliefs = Beliefs(space, Rows(X.T.copy(), Y, X[:, :0], 0 * Y), method)
    theta = np.random.default_rng(0).standard_normal(len(space))
    expected = numeric_gradient(lambda theta: beliefs.log_prior(theta)[0], theta)
    assert_allclose(beliefs.log_prior(theta)[1], expected, atol=1e-8)


@each_method
def test_bounds_and_fixed_values_hold(method):
    kernel = RBF(Param(bounds=(0.1, 0.3)), variance=Fixed(2.5))
    noise = Param(prior=priors.Uniform(0.5, 1))
    model = GPRegressor(kernel, noise=noise, hyperparameters=method).fit(X, Y)
    assert model.kernel_.variance == 2.5 and len(model.theta_) == 3
    assert_allclose(model.kernel_.lengthscale, 0.3)
    assert 0.5 <= model.noise_ < 0.501
    assert (model.predict_dist(X).var - model.predict_dist(X, latent=True).var > 0.4999).all()


@each_method
def test_nothing_left_to_learn(method):
    kernel = RBF(Fixed(1), variance=Fixed(1))
    model = textbook(kernel, noise=0.1, hyperparameters=method).fit(X, Y)
    assert_same(model.predict_dist(X), textbook(noise=0.1).fit(X, Y).predict_dist(X))
    assert model.log_marginal_likelihood(model.theta_, eval_gradient=True)[1].shape == (0,)


def test_a_shape_stays_in_its_domain():
    assert 1.9 < GPRegressor(GammaExponential(), hyperparameters="ml").fit(X, Y).kernel_.gamma <= 2


def test_a_scalar_length_scale_is_shared():
    shapes = [np.shape(GPRegressor(RBF(v)).fit(X, Y).kernel_.lengthscale) for v in (1, None)]
    assert shapes == [(), (2,)]


@pytest.mark.parametrize("start", [1e-6, 1e6])
def test_a_poor_start_does_not_decide_the_fit(start):
    model = GPRegressor(RBF(start, variance=start), noise=Param(start)).fit(X, Y)
    assert model.score(*smooth(seed=1)) > 0.95


@each_method
@pytest.mark.parametrize(
    "kernel",
    [Periodic(), Periodic() * RBF(), Constant(Fixed(1e6)) * Periodic() + Linear()],
    ids=repr,
)
@pytest.mark.parametrize("overtone", [0.0, 1.5])
def test_the_period_is_found_from_the_data(kernel, overtone, method):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 200, 100)
    angle = 2 * np.pi * t / 17.3
    y = np.sin(angle) + overtone * np.cos(2 * angle) + 0.1 * rng.standard_normal(100)
    fitted = GPRegressor(kernel, hyperparameters=method).fit(t, y).kernel_
    assert next(k.period for k, name in fitted.walk() if name == "period") == approx(17.3, rel=0.01)


def test_averaging_comes_closer_to_the_exact_average_than_the_mode_does():
    X, y, X_new = *smooth(12, 1), np.linspace(0.5, 4.5, 5)
    grid = np.geomspace(0.05, 20, 100)
    fits = [textbook(RBF(scale), noise=0.1).fit(X, y - 4) for scale in grid]
    weights = np.exp([f.log_marginal_likelihood_value_ for f in fits] - 0.5 * np.log(grid) ** 2)
    means, stds = np.swapaxes([f.predict(X_new, return_std=True) for f in fits], 0, 1)
    mean = np.average(means, 0, weights)
    std = np.sqrt(np.average(stds**2 + (means - mean) ** 2, 0, weights))
    kernel = RBF(Param(prior=priors.LogNormal(0, 1)), variance=Fixed(1))
    averaged, at_mode = (
        textbook(kernel, noise=0.1, hyperparameters=method).fit(X, y - 4).predict_dist(X_new)
        for method in ("average", "map")
    )
    assert_allclose((averaged.mean - mean) / std, 0, atol=0.1)
    assert np.linalg.norm(averaged.std - std) < np.linalg.norm(at_mode.std - std)
