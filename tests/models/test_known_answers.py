"""Faults that users of other GP libraries have reported, and identities that must hold."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, mixed, skewed, smooth, textbook
from pytest import approx
from sklearn.kernel_ridge import KernelRidge

from covary import CovaryWarning, GPRegressor, InputError
from covary.kernels import RBF, Linear, Matern, Periodic

each_method = pytest.mark.parametrize("method", ["average", "map", "ml"])


def test_defaults_do_not_collapse_to_the_mean():
    x = np.linspace(0, 1, 100)
    between = (x[1:] + x[:-1]) / 2
    predicted = GPRegressor().fit(x, np.sin(10 * np.pi * x)).predict(between)
    assert np.sqrt(np.mean((predicted - np.sin(10 * np.pi * between)) ** 2)) < 0.05


def test_a_target_of_large_scale():
    x = np.linspace(0, 6, 30)
    assert GPRegressor().fit(x, 1e4 * np.sin(x)).predict([0.5]) == approx(4794.26, rel=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e8, 0), (1e-8, 0), (1, 1e6), (1e3, -1e4)])
@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (smooth, {}),
        (skewed, {}),
        (smooth, {"mean": "linear"}),
        (smooth, {"kernel": RBF() * Periodic(columns=[0]), "hyperparameters": "map"}),
    ],
)
def test_units_and_origin_change_nothing(table, settings, unit, origin):
    (X, y), X_new = table(), table(5, seed=1)[0]
    expected = GPRegressor(**settings).fit(X, y).predict_dist(X_new)

    def moved(X):
        return X * [unit, 1] + [origin, 0]

    assert_same(GPRegressor(**settings).fit(moved(X), y).predict_dist(moved(X_new)), expected, 1e-4)
    found = GPRegressor(**settings).fit(X, y * unit + origin).predict_dist(X_new)
    assert_allclose((found.mean - origin) / unit, expected.mean, rtol=1e-4)
    assert_allclose(found.std / unit, expected.std, rtol=1e-4)


def test_timestamps_keep_their_digits():
    model = textbook(noise=0).fit([1.7e9], [1])
    with pytest.warns(CovaryWarning, match="far outside"):
        assert model.predict([1.7e9 + 1]) == approx(0.6065306597, abs=1e-10)


def test_noise_is_in_the_error_bar():
    model = textbook(noise=0.25).fit([0], [1])
    assert model.predict([0]) == approx(0.8)
    assert model.predict_dist([0], latent=True).var == approx(0.2)
    assert model.predict_dist([0]).var == approx(0.45)
    assert model.predict([0], return_std=True)[1] ** 2 == approx(0.45)
    assert model.predict([0], return_cov=True)[1] == approx(0.45)


def test_repeated_inputs():
    model = textbook(noise=0.5).fit([0, 0], [1, 3])
    latent = model.predict_dist([0], latent=True)
    assert (*latent.mean, *latent.var) == approx((1.6, 0.2))
    assert model.log_marginal_likelihood_value_ == approx(-5.5494488421, abs=1e-10)


def test_unsorted_tied_times():
    model = textbook(Matern(0.5), noise=0.1).fit([2, 0, 1, 1], [0.5, 1, -1, 0])
    assert model.log_marginal_likelihood_value_ == approx(-6.4255424130, abs=1e-10)


@each_method
@pytest.mark.parametrize("level", [0.1, 0.0])
@pytest.mark.parametrize("X", [smooth(30)[0], [[1.0, 2.0]], np.ones((12, 2)), np.zeros((2, 1))])
def test_a_constant_target(X, level, method):
    model = GPRegressor(hyperparameters=method).fit(X, np.full(len(X), level))
    dist = model.predict_dist(X)
    assert_allclose(dist.mean, level, atol=1e-12)
    assert np.isfinite([dist.std, *dist.interval(), model.loo().std]).all()


@each_method
def test_a_constant_column(method):
    X, y = smooth()
    model = GPRegressor(hyperparameters=method).fit(np.c_[X, np.full(len(X), 0.1)], y)
    X, y = smooth(seed=1)
    assert model.score(np.c_[X, np.full(len(X), 0.1)], y) > 0.95


@pytest.mark.filterwarnings("ignore:The covariance matrix was singular")
@pytest.mark.parametrize("model", [textbook(noise=0), GPRegressor(noise=0)])
def test_no_negative_variance_without_noise(model):
    x = np.linspace(0, 5, 40)
    dist = model.fit(x, np.sin(x)).predict_dist(x)
    assert (dist.var >= 0).all() and (dist.cov.diagonal() >= 0).all()
    assert_allclose([dist.mean, *dist.sample(3)], [np.sin(x)] * 4, atol=1e-4)


def test_jitter_is_added_only_on_failure_and_is_announced():
    assert textbook(noise=0).fit([0, 1, 2], [0, 1, 0]).jitter_ == 0
    with pytest.warns(CovaryWarning, match="singular"):
        assert 0 < textbook(noise=0).fit([0, 0, 2], [1, 1, 0]).jitter_ < 1e-9


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_column_of_targets_is_not_broadcast():
    X, y = smooth()
    column, flat = (GPRegressor().fit(X, target).predict(X) for target in (y[:, None], y))
    assert_array_equal(column, flat, strict=True)


def test_columns_are_matched_by_name():
    X, y = mixed()
    model = GPRegressor().fit(X, y)
    assert_array_equal(model.predict(X[X.columns[::-1]].assign(extra=1)), model.predict(X))
    with pytest.raises(InputError, match="needs 'site'"):
        model.predict(X.drop(columns="site"))


def test_the_answer_does_not_depend_on_the_batch():
    model, X = GPRegressor().fit(*skewed()), skewed(10_000, seed=1)[0]
    X[7, 1] = X[::50, 0] = np.nan
    among = model.predict_dist(X)
    tail = among.quantile(0.99)
    for row in (0, 7, 9_999):
        alone = model.predict_dist(X[[row]])
        expected = [among.mean[row], among.std[row], tail[row]]
        assert_allclose(np.r_[alone.mean, alone.std, alone.quantile(0.99)], expected, rtol=1e-8)


def test_a_million_rows_are_predicted_in_blocks():
    model, x = textbook(noise=0.1, solver="dense").fit(*smooth(60, 1)), np.linspace(0, 4, 10**6)
    tracemalloc.start()
    try:
        dist = model.predict_dist(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(x) * 60 / 3
    with pytest.raises(InputError, match=r"1,000,000 rows needs .* GB"):
        _ = dist.cov


def test_a_dense_fit_too_big_for_memory_is_refused():
    with pytest.raises(InputError, match=r"dense solver on 1,000,000 rows needs .* GB"):
        GPRegressor(solver="dense").fit(*smooth(10**6, 1))


def test_no_state_survives_a_refit():
    X, y = smooth()
    model = GPRegressor().fit(*mixed()).update(*mixed(5, seed=1)).fit(X, y)
    assert not hasattr(model, "feature_names_in_")
    assert_same(model.predict_dist(X), GPRegressor().fit(X, y).predict_dist(X), 0)


@pytest.mark.parametrize("columns", [1, 2])
def test_the_callers_arrays_are_not_shared(columns):
    (X, y), noise, X_new = smooth(40, columns), np.full(40, 0.01), smooth(5, columns, 1)[0]
    model, fresh = (GPRegressor().fit(X, y, noise=noise) for _ in range(2))
    more, query = smooth(3, columns, 2), X_new.copy()
    expected = fresh.update(*more).predict_dist(X_new).cov
    X[:], y[:], noise[:], model.theta_[:], model.dual_coef_[:] = 0, 0, 0, 0, 0
    dist = model.update(*more).predict_dist(query)
    query[:] = 0
    assert_array_equal(dist.cov, expected)


def test_the_intercept_is_not_taken_as_known():
    x = np.arange(10.0) - 4.5
    dist = textbook(Linear(), mean="constant", noise=2).fit(x, x**2).predict_dist([0])
    assert dist.var == approx(2 * (1 + 1 / 10))


def test_the_linear_kernel_is_bayesian_linear_regression():
    X, y = smooth()
    covariance = np.linalg.inv(np.eye(2) / 3 + X.T @ X / 0.5)
    dist = textbook(Linear(3), noise=0.5).fit(X, y).predict_dist(X, latent=True)
    assert_allclose(dist.mean, X @ covariance @ X.T @ y / 0.5)
    assert_allclose(dist.cov, X @ covariance @ X.T, atol=1e-12)


def test_kernel_ridge_is_the_mean():
    X, y = smooth()
    model, ridge = textbook(noise=0.3).fit(X, y), KernelRidge(0.3, kernel="rbf", gamma=0.5)
    assert_allclose(model.predict(X + 0.1), ridge.fit(X, y).predict(X + 0.1))
    assert_allclose(model.dual_coef_, ridge.dual_coef_)
