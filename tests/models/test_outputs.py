import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from oracles import kriging, numeric_gradient

import covary
from covary import Fixed, GPRegressor, InputError, solvers
from covary.kernels import RBF, Coregion, Linear


def pair(rows=50, columns=1, seed=0):
    """Two outputs in very different units. The first is seen only in the left half."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (rows, columns))
    f = np.sin(X).sum(axis=1)
    Y = np.c_[5 + f + rng.normal(0, 0.05, rows), -1e4 * (f + rng.normal(0, 0.2, rows))]
    Y[X[:, 0] > 5, 0] = np.nan
    return X, pd.DataFrame(Y, columns=["scarce", "plenty"])


@pytest.fixture(scope="module")
def model():
    return GPRegressor().fit(*pair())


def test_against_brute_force():
    X, Y = pair()
    Y = Y.to_numpy() / [1, 1e4]
    kernel = Coregion(variance=[1, 2], loadings=[2, -1], columns=[1]) * RBF(1.3, columns=[0])
    model = GPRegressor(kernel, noise=Fixed([0.01, 0.05]), hyperparameters="fixed").fit(X, Y)
    rows, outputs = np.nonzero(~np.isnan(Y))
    new = np.c_[np.repeat([2.0, 7.0], 2), [0, 1, 0, 1]]
    noise = np.array([0.01, 0.05])
    mean, covariance, evidence = kriging(
        kernel, np.c_[X[rows], outputs], Y[rows, outputs], noise[outputs], new,
        lambda cells: np.eye(2)[cells[:, 1].astype(int)],
    )  # fmt: skip
    dist = model.predict_dist([2.0, 7.0])
    assert_allclose(dist.mean, mean.reshape(2, 2))
    assert_allclose(dist.cov, covariance + np.diag(np.tile(noise, 2)), atol=1e-10)
    assert_allclose(model.predict_dist([2.0, 7.0], latent=True).cov, covariance, atol=1e-10)
    assert model.log_marginal_likelihood_value_ == pytest.approx(evidence)


def test_one_output_fills_in_for_the_other(model):
    x = np.linspace(6, 9.5, 20)
    dist = model.predict_dist(x)
    assert model.predict(x).shape == dist.std.shape == dist.interval()[0].shape == (20, 2)
    assert np.abs(dist.mean[:, 0] - 5 - np.sin(x)).max() < 0.35
    assert_allclose(dist["plenty"].quantile(0.2), dist.quantile(0.2)[:, 1])
    assert dist.sample(3).shape == model.sample_prior(x, 3).shape == (3, 20, 2)
    assert_allclose(np.sqrt(model.noise_), [0.05, 2000], rtol=0.4)
    assert model.summary().to_dict()["correlation"][0][1] < -0.9
    assert_allclose(model.slope([np.pi])["scarce"].mean, -1, atol=0.2)


def test_the_gradient(model):
    theta = model.theta_ + 0.1
    expected = numeric_gradient(model.log_marginal_likelihood, theta)
    assert_allclose(model.log_marginal_likelihood(theta, True)[1], expected, atol=1e-5)


def test_each_output_has_units_of_its_own(model):
    X, Y = pair()
    other = GPRegressor().fit(X, Y * [1e-6, 1] + [0, 3e5]).predict_dist(X)
    dist = model.predict_dist(X)
    assert_allclose(((other.mean - [0, 3e5]) / [1e-6, 1] - dist.mean) / dist.std, 0, atol=1e-3)


def test_update_save_and_pickle(model, tmp_path):
    more, grown = (
        pd.DataFrame({"plenty": [np.nan], "scarce": [9.0]}),
        pickle.loads(pickle.dumps(model)),
    )
    assert grown.update([8.0], more).predict([8.0])[0, 0] > model.predict([8.0])[0, 0] + 1
    grown.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_allclose(loaded.predict([1.0, 8.0], return_std=True), grown.predict([1.0, 8.0], True))
    assert str(loaded.summary()) == str(grown.summary())
    assert len(loaded.loo()["plenty"]) == 50


@pytest.mark.parametrize(
    "solver", [solvers.Vecchia(70), solvers.Inducing(40)], ids=lambda s: s.name
)
def test_approximate_solvers(solver):
    X, Y = pair()
    exact, found = (
        GPRegressor(RBF(), solver=each, hyperparameters="map").fit(X, Y).predict_dist(X)
        for each in ("dense", solver)
    )
    assert_allclose((found.mean - exact.mean) / exact.std, 0, atol=0.1)


def test_logs_known_noise_empty_inputs_and_plots(model):
    X, Y = pair(columns=2)
    X[:3, 1] = np.nan
    Y = np.exp(Y / [1, 1e4])
    other = GPRegressor(RBF() + Linear(), warp="log").fit(X, Y, noise=(0.1 * Y) ** 2)
    assert (other.predict_dist(X).interval()[0] > 0).all()
    assert other.score(X[Y.scarce.notna()], Y.dropna()) > 0.7
    assert len(other.plot().axes) == len(model.plot().axes) == 2
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X, Y: GPRegressor().fit(X, Y.assign(scarce=np.nan)), "'scarce'"),
        (lambda m, X, Y: GPRegressor().fit(X, Y.assign(plenty="a")), "'plenty' must be numbers"),
        (lambda m, X, Y: GPRegressor(warp="log").fit(X, Y), "'plenty'"),
        (lambda m, X, Y: GPRegressor("search").fit(X, Y), "one output"),
        (lambda m, X, Y: m.update(X, Y.scarce), "column for each"),
        (lambda m, X, Y: m.update(X, Y.rename(columns={"scarce": "rare"})), "column for each"),
        (lambda m, X, Y: m.predict_dist(X)["plenti"], "'plenty'"),
        (lambda m, X, Y: m.weights(X), "one output"),
        (lambda m, X, Y: m.plot_draws(), "one target"),
    ],
)
def test_refusals(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model, *pair())
