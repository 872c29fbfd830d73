import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same, mixed, smooth
from sklearn.utils.estimator_checks import parametrize_with_checks

import covary
from covary import DeepGPRegressor, GPRegressor, InputError
from covary.latent import layer
from covary.solvers import Inducing


def step(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, rows)
    return x, (x > 0) + 0.05 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def model():
    return DeepGPRegressor(n_inducing=30).fit(*step(150))


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@parametrize_with_checks(
    [DeepGPRegressor(n_inducing=10, max_iter=20)],
    expected_failed_checks=lambda _: {"check_fit1d": "A 1-D X is one column"},
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_one_layer_is_a_sparse_gp(monkeypatch):
    monkeypatch.setattr(layer, "NUGGET", 1e-12)  # the sparse GP has none
    X, y = smooth(120)
    deep = DeepGPRegressor(1, n_inducing=8, batch_size=40, max_iter=100).fit(X, y)
    sparse = GPRegressor(
        deep.kernels_[0],
        mean=lambda _: y.mean(),
        noise=deep.noise_,
        hyperparameters="fixed",
        solver=Inducing(points=deep.inducing_points_[0]),
    ).fit(X, y)
    new = smooth(30, seed=1)[0]
    assert_same(deep.predict_dist(new), sparse.predict_dist(new), 1e-6)
    assert_allclose(deep.predict_dist(new).cov, sparse.predict_dist(new).cov, atol=1e-8)
    assert_allclose(deep.lower_bound_, sparse.log_marginal_likelihood_value_, atol=1e-5)


def test_it_beats_a_plain_gp_on_a_step(model):
    x, y = step(2000, seed=1)
    deep, plain = model.predict_dist(x), GPRegressor().fit(*step(150)).predict_dist(x)
    assert deep.log_prob(y).mean() > plain.log_prob(y).mean() + 0.2
    assert 0.92 < np.mean(np.abs(deep.cdf(y) - 0.5) < 0.475) < 0.98


def test_a_row_does_not_depend_on_its_batch(model):
    x = step(3000, seed=2)[0]
    among = model.predict_dist(x)
    assert_allclose(model.predict(x[5:6], return_std=True), [among.mean[5:6], among.std[5:6]])
    assert_allclose(model.predict(x), among.mean, atol=1e-9)
    assert_allclose(
        model.predict_dist(x[:9], latent=True).var + 2, model.predict_dist(x[:9], noise=2).var
    )


def test_joint_draws_covariances_and_totals_agree(model):
    dist = model.predict_dist([-0.5, -0.01, 0.0, 0.01, 0.5])
    draws, total = dist.sample(1000), dist.linear(np.ones(5))
    assert_allclose(draws.mean(axis=0), dist.mean, atol=0.03)
    assert_allclose(draws.std(axis=0), dist.std, rtol=0.15)
    assert_allclose(dist.cov.diagonal(), dist.var)
    assert_allclose([total.mean[0], total.var[0]], [dist.mean.sum(), dist.cov.sum()])
    assert_allclose(draws.sum(axis=1).std(), total.std[0], rtol=0.2)


def test_units_and_origins_change_nothing():
    X, y = smooth(60)
    moved = X * [1e8, 1e-8] + [1e10, 0]
    first = DeepGPRegressor(n_inducing=15, max_iter=60).fit(X, y).predict_dist(X)
    second = DeepGPRegressor(n_inducing=15, max_iter=60).fit(moved, 1e6 * y + 5).predict_dist(moved)
    assert_allclose([(second.mean - 5) / 1e6, second.std / 1e6], [first.mean, first.std], atol=1e-5)


@pytest.mark.parametrize("kernel", ["Rotated()", "Geographic()"])
def test_a_kernel_on_mapped_coordinates_has_both_its_columns_shifted(kernel):
    X = np.random.default_rng(0).uniform(0, 40, (60, 2))
    y = np.sin(X.sum(axis=1) / 10)
    model = DeepGPRegressor(kernel=kernel, n_inducing=15, max_iter=60).fit(X, y)
    assert model.score(X, y) > 0.95 and set(model.summary().to_dict()["shifts"]) == {"x0", "x1"}


@pytest.mark.parametrize(("cycles", "rows"), [(5, 100), (20, 300)])
def test_a_wiggly_function_is_not_taken_for_noise(cycles, rows):
    x = np.linspace(0, 1, 2 * rows - 1)
    y = np.sin(2 * np.pi * cycles * x)
    model = DeepGPRegressor(max_iter=150).fit(x[::2], y[::2])
    assert np.sqrt(np.mean((model.predict(x[1::2]) - y[1::2]) ** 2)) < 0.05


def test_a_period_is_found_from_the_target():
    x = np.random.default_rng(0).uniform(0, 30, 80)
    model = DeepGPRegressor(kernel="Periodic()", n_inducing=15, max_iter=100)
    new = np.linspace(30, 35, 20)
    assert model.fit(x, np.sin(2 * x)).score(new, np.sin(2 * new)) > 0.95


def test_a_mixed_table_with_gaps_in_three_layers(tmp_path):
    X, y = mixed(80)
    X.iloc[:6, 0] = np.nan
    model = DeepGPRegressor(3, n_inducing=20, max_iter=150).fit(X, y)
    dist = model.predict_dist(X)
    assert model.score(X[6:], y[6:]) > 0.9 and dist.std[:6].mean() > dist.std[6:].mean()
    assert np.isfinite(dist.sample(3)).all()
    model.save(tmp_path / "m")
    copy = covary.load(tmp_path / "m")
    assert_same(copy.predict_dist(X[X.columns[::-1]]), dist)
    assert copy.summary().to_dict()["layers"] == 3 and len(copy.plot().axes) == 2


@pytest.mark.parametrize(
    "X", [[[1.0]], np.ones((6, 2)), np.arange(10.0), pd.DataFrame({"a": list("xyxyx")})]
)
def test_a_constant_target(X):
    model = DeepGPRegressor(max_iter=40).fit(X, np.full(len(X), 0.1))
    dist = model.predict_dist(X)
    assert_allclose(dist.mean, 0.1)
    assert np.isfinite(dist.std).all() and str(model.summary())


@pytest.mark.parametrize("name", ["n_layers", "width", "n_inducing", "noise", "max_iter", "kernel"])
def test_a_bad_argument_is_named(name):
    with pytest.raises(InputError, match=name):
        DeepGPRegressor(**{name: 0}).fit(*step(10))


def test_it_can_be_checked_and_explained():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.sin(2 * X[:, 0]) + 0.1 * np.random.default_rng(1).normal(size=60)
    model = DeepGPRegressor(n_inducing=12, max_iter=100).fit(X, y)
    assert "mean" in str(model.check(cv=2))
    importance = model.importance().to_frame()["importance"]
    assert importance["x0"] > 5 * importance["x1"]
    assert_allclose(model.effect("x0", [0.5]).to_frame()["mean"], np.sin(1), atol=0.15)
