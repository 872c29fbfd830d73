import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import numeric_gradient, skewed

import covary
from covary import GPRegressor
from covary.warps import FencedLog

X_NEW, Y_NEW = skewed(400, seed=1)


def spoiled(signs):
    X, y = skewed(120)
    y[:6] += np.resize(signs, 6) * np.linspace(5, 15, 6) * y.std()
    return X, y


@pytest.fixture(scope="module")
def model():
    return GPRegressor(likelihood="student_t").fit(*spoiled([1, -1]))


@pytest.mark.parametrize("signs", [[1, -1], [1]])
def test_outliers_leave_it_as_good_as_normal_noise_on_clean_rows(signs):
    robust = GPRegressor(likelihood="student_t").fit(*spoiled(signs)).predict_dist(X_NEW)
    clean = GPRegressor().fit(*skewed(120)).predict_dist(X_NEW)
    assert robust.log_prob(Y_NEW).mean() > clean.log_prob(Y_NEW).mean() - 0.3
    assert np.std(robust.mean - Y_NEW) < 1.3 * np.std(clean.mean - Y_NEW)


def test_the_fence_leaves_outliers_as_far_out_as_they_were():
    warp, x = FencedLog(2.0, 5.0, 3.0), np.array([-40, 1.5, 2.5, 6, 7.5, 90])
    assert_allclose(warp.forward(x)[[0, 1, 4, 5]], x[[0, 1, 4, 5]])
    assert_allclose(warp.inverse(warp.forward(x)), x)
    slopes = numeric_gradient(lambda x: warp.forward(x).sum(), x)
    assert_allclose(np.exp(warp.log_slope(x)), slopes, rtol=1e-6)


def test_the_evidence_has_its_gradient(model):
    assert model.warp_.target.bend > 1
    theta = model.theta_ + 0.05
    gradient = model.log_marginal_likelihood(theta, eval_gradient=True)[1]
    assert_allclose(gradient, numeric_gradient(model.log_marginal_likelihood, theta), atol=2e-3)


def test_moments_and_density_agree_with_the_quantiles(model):
    dist = model.predict_dist(X_NEW[:1]).components[0]
    q = (np.arange(20_000) + 0.5) / 20_000
    y = dist.quantile(q)
    assert_allclose(dist.cdf(y[::500]), q[::500], atol=1e-6)
    assert_allclose(y.mean(), dist.mean, rtol=0.01)
    assert y.var() < 1.02 * dist.var[0]  # the rest lies in the far tails
    assert_allclose(np.exp(dist.log_prob(y[9000])), 1e-4 / (y[9001] - y[8999]), rtol=1e-3)


def test_it_is_saved_updated_and_explained(model, tmp_path):
    model.save(tmp_path / "model.covary")
    loaded = covary.load(tmp_path / "model.covary")
    assert_allclose(loaded.predict(X_NEW, return_std=True), model.predict(X_NEW, return_std=True))
    assert_allclose(loaded.update(X_NEW[:2], Y_NEW[:2]).predict(X_NEW), Y_NEW, rtol=1, atol=0.3)
    assert "y as log(value" in str(model.summary())
    step = np.array([0, 1e-3])
    rise = model.predict(X_NEW[:5] + step) - model.predict(X_NEW[:5] - step)
    assert_allclose(model.slope(X_NEW[:5], 1).mean, rise / 2e-3, rtol=0.05, atol=0.01)
