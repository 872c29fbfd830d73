import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import mixed, skewed, smooth, textbook

from covary import CovaryWarning, GPRegressor, InputError, solvers
from covary.kernels import RBF, Linear, Matern, Periodic


def test_against_the_closed_form():
    (X, y), new, scale = smooth(), smooth(7, seed=1)[0], 0.8
    kernel = RBF(scale, variance=2)
    slope = textbook(kernel, noise=0.01).fit(X, y).slope(new, 1)
    cross = kernel(new, X) * (X[:, 1] - new[:, 1:]) / scale**2
    prior = kernel(new) * (1 - ((new[:, 1] - new[:, 1:]) / scale) ** 2) / scale**2
    solved = np.linalg.solve(kernel(X) + 0.01 * np.eye(len(X)), cross.T)
    assert_allclose(slope.mean, y @ solved, atol=1e-5)
    assert_allclose(slope.cov, prior - cross @ solved, atol=1e-5)
    assert_allclose(slope.sample(20_000).std(axis=0), slope.std, rtol=0.03)


@pytest.mark.parametrize(
    "kernel", [Matern(1.5), Matern(2.5) + Linear(), Matern(lengthscale=9) * Periodic(2)], ids=str
)
@pytest.mark.parametrize("solver", ["statespace", "vecchia", "inducing"])
def test_every_solver_agrees_with_the_dense_one(kernel, solver):
    (X, y), new = smooth(150, 1), np.linspace(0.2, 3.8, 60)[::-1]
    solver = {"inducing": solvers.Inducing(points=X), "vecchia": solvers.Vecchia(75)}.get(
        solver, solver
    )
    exact, found = (
        textbook(kernel, noise=0.01, mean="linear", solver=each).fit(X, y).slope(new)
        for each in ("dense", solver)
    )
    assert_allclose((found.mean - exact.mean) / exact.std, 0, atol=0.03)
    assert_allclose(found.std, exact.std, rtol=0.01)
    assert_allclose(found.linear(np.ones(60)).std, exact.linear(np.ones(60)).std, rtol=0.03)


@pytest.mark.parametrize("warp", ["auto", "log"])
def test_through_warps_it_is_the_slope_of_the_predictions(warp):
    (X, y), new = skewed(), skewed(9, seed=1)[0]
    model, step = GPRegressor(warp=warp).fit(X, y), np.array([1e-5, 0])
    slope = model.slope(new, 0)
    assert model.warp_.target
    expected = (model.predict(new + step) - model.predict(new - step)) / 2e-5
    assert_allclose((slope.mean - expected) / slope.std, 0, atol=0.01)
    draws = slope.sample(20_000)
    assert_allclose(draws.std(axis=0), slope.std, rtol=0.05)
    assert_allclose((draws < slope.quantile(0.1)).mean(axis=0), 0.1, atol=0.01)
    below, above = slope.mean - 1e-3 * slope.std, slope.mean + 1e-3 * slope.std
    density = (slope.cdf(above) - slope.cdf(below)) / (above - below)
    assert_allclose(np.exp(slope.log_prob(slope.mean)), density, rtol=1e-3)


def test_units_and_origins_only_rescale_it():
    X, y = smooth(60, 1)
    plain = GPRegressor().fit(X, y).slope(X[:5])
    moved = GPRegressor().fit(1.7e9 + 3600 * X, 1e-6 * y).slope(1.7e9 + 3600 * X[:5])
    assert_allclose(np.array([moved.mean, moved.std]) * 3600e6, [plain.mean, plain.std], rtol=1e-3)
    assert (np.abs(plain.mean - 1.5 * np.cos(1.5 * X[:5, 0]) - 0.4) < 3 * plain.std).all()


def test_a_date_s_unit_is_a_day_and_a_mean_function_counts():
    X, y = mixed()
    assert_allclose(GPRegressor().fit(X, y).slope(X[:5], "day").mean, 1 / 50, rtol=0.3)

    def mean(table):
        return 5 * (table["day"] - pd.Timestamp("2020")) / pd.Timedelta(days=1)

    model = GPRegressor(mean=mean).fit(X, y + mean(X))
    assert_allclose(model.slope(X[:5], "day").mean, 5.02, atol=0.01)


def test_a_rough_function_gets_an_average_slope_and_a_warning():
    x = np.linspace(0, 10, 200)
    model = textbook(Matern(0.5), noise=1e-6).fit(x, 3 * x)
    with pytest.warns(CovaryWarning, match="average slope over 0.5"):
        assert_allclose(model.slope([5.0]).mean, 3, rtol=0.01)


def test_refusals():
    X, y = mixed()
    model = GPRegressor().fit(X, y)
    for column, message in [("site", "no slope"), ("doze", "'dose'"), (None, "name or position")]:
        with pytest.raises(InputError, match=message):
            model.slope(X, column)
    with pytest.raises(InputError, match="empty cells"):
        model.slope(X.assign(dose=np.nan), "day")


@pytest.mark.parametrize("likelihood", ["poisson", "student_t"])
def test_other_likelihoods(likelihood):
    x = np.linspace(0, 5, 40)
    y = np.random.default_rng(0).poisson(np.exp(2 + np.sin(x)))
    model, new = GPRegressor(RBF(), likelihood=likelihood).fit(x, y), np.array([0.5, 3.0])
    expected = (model.predict(new + 1e-4) - model.predict(new - 1e-4)) / 2e-4
    assert_allclose(model.slope(new).mean, expected, rtol=1e-3)
