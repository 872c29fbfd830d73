import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from solvers.conformance import Conformance, numeric_gradient

import covary
from covary import GPRegressor, InputError, Param
from covary.kernels import Matern
from covary.solvers import Vecchia
from covary.solvers.vecchia.graph import Graph


class TestVecchiaWithAllNeighbours(Conformance):
    def solver(self):
        return Vecchia(50)


def field(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 2))
    return X, np.sin(9 * X[:, 0]) * np.cos(5 * X[:, 1]) + 0.1 * rng.normal(size=rows)


def model(solver, noise=Param(0.01), nu=1.5, **settings):  # noqa: B008
    kernel = Matern(nu, lengthscale=[0.2, 0.4])
    return GPRegressor(kernel, noise=noise, hyperparameters="fixed", solver=solver, **settings)


def test_the_evidence_is_a_product_of_conditionals_on_the_nearest_earlier_rows():
    X, y = field(200)
    fitted = model(Vecchia(5), mean="zero").fit(X, y)
    C = fitted.kernel_(X) + 0.01 * np.eye(200)
    ranks, expected = Graph(fitted.kernel_, X.T, 200).ranks, 0.0
    for i in range(200):
        order = np.argsort((((X - X[i]) / [0.2, 0.4]) ** 2).sum(axis=1))
        near = order[ranks[order] < ranks[i]][:5]
        weights = np.linalg.solve(C[np.ix_(near, near)], C[near, i])
        expected += norm.logpdf(y[i], weights @ y[near], np.sqrt(C[i, i] - weights @ C[near, i]))
    assert_allclose(fitted.log_marginal_likelihood_value_, expected, rtol=1e-10)


@pytest.mark.parametrize("sampled", [None, 100])
def test_gradient_with_few_neighbours(sampled):
    evidence = model(Vecchia(6), mean="linear").fit(*field(400))._ensemble.evidence
    theta = np.log([0.2, 0.4, 1.0, 0.01])
    evidence = type(evidence)(evidence.space, evidence.rows, Vecchia(6, sampled=sampled))
    evidence = evidence.planned(theta)
    assert_allclose(evidence.with_gradient(theta)[1], numeric_gradient(evidence.value, theta), 1e-5)


@pytest.mark.parametrize("solver", ["vecchia", Vecchia(30, 200)])
def test_predictions_are_close_to_exact_even_in_a_gap(solver):
    X, y = field(3000)
    outside = np.hypot(*(X - 0.5).T) > 0.2
    new = np.random.default_rng(1).uniform(0.2, 0.8, (300, 2))
    ours = model(solver).fit(X[outside], y[outside])
    dist, exact = (
        m.predict_dist(new, latent=True) for m in (ours, model("dense").fit(X[outside], y[outside]))
    )
    assert np.sqrt(np.mean(((dist.mean - exact.mean) / exact.std) ** 2)) < 0.1
    assert_allclose(dist.std, exact.std, rtol=0.05)
    assert_allclose([ours.predict(new[[i]])[0] for i in range(20)], dist.mean[:20], atol=1e-10)
    assert_allclose(ours.weights(new) @ y[outside], dist.mean, atol=1e-10)


def test_noise_free_rows_are_interpolated():
    X, y = field(500)
    dist = model(Vecchia(), noise=0, nu=0.5).fit(X, y).predict_dist(X[:50])
    assert_allclose(dist.mean, y[:50], atol=1e-8)
    assert_allclose(dist.sample(3), np.tile(y[:50], (3, 1)), atol=1e-4)


def test_totals_and_draws_on_a_large_grid_match_exact_inference():
    X, y = field(600)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 60)] * 2), axis=-1).reshape(-1, 2)
    A = np.array([grid[:, 0] < 0.2, np.hypot(*grid.T) < 0.3], dtype=float)
    dist, exact = (model(s).fit(X, y).predict_dist(grid, latent=True) for s in (Vecchia(), "dense"))
    assert_allclose(dist.linear(A).std, exact.linear(A).std, rtol=0.15)
    assert_allclose((dist.sample(400) @ A.T).std(axis=0), exact.linear(A).std, rtol=0.2)


def test_a_learned_model_predicts_the_same_after_loading(tmp_path):
    X, y = field(1700)
    fitted = GPRegressor(solver=Vecchia(10)).fit(X[:1600], y[:1600]).update(X[1600:], y[1600:])
    fitted.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_allclose(loaded.predict(X + 0.01, return_std=True), fitted.predict(X + 0.01, True), 1e-8)


@pytest.mark.parametrize("count", [0, 2.5, 10**6, "many"])
def test_a_wrong_number_of_neighbours_is_refused(count):
    with pytest.raises(InputError, match="neighbours must be a whole number"):
        Vecchia(count)
