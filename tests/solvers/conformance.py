"""One suite that every solver must pass, set up so that it is exact, against plain NumPy.

A solver's test module subclasses `Conformance`, and says how to make the solver and on what.
"""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import covary
from covary.kernels import parse_kernel
from covary.kernels.columns import Columns
from covary.solvers.base import Observations

ROWS = 45


class Textbook:
    """Rasmussen & Williams, eq. 2.42 and 2.45, by explicit inverses."""

    def __init__(self, kernel, data):
        self.kernel, self.data = kernel, data
        y, H = data.Y[:, 0], data.Y[:, 1:]
        C = kernel.matrix(data.X, data.X) + np.diag(data.noise)
        self.inverse = np.linalg.inv(C)
        self.beta_cov = np.linalg.inv(H.T @ self.inverse @ H)
        self.to_beta = self.beta_cov @ H.T @ self.inverse
        self.alpha = self.inverse @ (y - H @ self.to_beta @ y)
        determinants = np.linalg.slogdet(C)[1] - np.linalg.slogdet(self.beta_cov)[1]
        constant = (len(y) - H.shape[1]) * np.log(2 * np.pi)
        self.log_evidence = -0.5 * (y @ self.alpha + determinants + constant)

    def predict(self, X, H):
        """The weights of the mean, and the covariance."""
        cross = self.kernel.matrix(X, self.data.X)
        direct = cross @ self.inverse
        R = H - direct @ self.data.Y[:, 1:]
        covariance = self.kernel.matrix(X, X) - direct @ cross.T + R @ self.beta_cov @ R.T
        return direct + R @ self.to_beta, covariance


def subset(data, rows):
    return Observations(data.X[:, rows].copy(), np.asfortranarray(data.Y[rows]), data.noise[rows])


def numeric_gradient(function, x, step=1e-5):
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([function(x + h) - function(x - h) for h in steps], x.shape) / (2 * step)


class Conformance:
    columns = 2
    kernels = (
        "Matern(0.5, lengthscale=1.3, variance=0.8)",
        "Matern(2.5, lengthscale=[0.7, 1.1]) + Linear(0.2) + Constant(0.3)",
        "Matern(1.5, lengthscale=2.0) * Periodic(1.7, lengthscale=1.2, columns=[0])",
    )
    tolerance = 1e-8

    def solver(self):
        raise NotImplementedError

    def pytest_generate_tests(self, metafunc):
        if "text" in metafunc.fixturenames:
            metafunc.parametrize("text", self.kernels)

    @pytest.fixture(params=[0, 1, 2], ids=["zero", "constant", "linear"])
    def case(self, request, text):
        """Unsorted and uneven inputs with ties, and a noise that differs by row."""
        rng, d = np.random.default_rng(request.param), self.columns
        X = rng.uniform(0, 6, (d, ROWS + 12))
        X[:, 7] = X[:, 3]
        X[:, -1], X[:, -2], X[:, -3], X[:, -4] = X[:, 5], -1.0, 7.5, X[:, -5]
        Y = np.c_[np.sin(X[0]) + 0.3 * rng.normal(size=X.shape[1]), np.ones(X.shape[1]), X[0]]
        Y = Y[:, : 1 + request.param]
        self.kernel = parse_kernel(text).bind(Columns(tuple("abc"[:d]), (False,) * d))
        self.data = subset(Observations(X, Y, rng.uniform(0.05, 0.2, len(Y))), slice(ROWS))
        self.new = X[:, ROWS:].copy(), Y[ROWS:, 1:]
        self.planned = self.solver().plan(self.kernel, self.data)
        self.posterior = self.planned.condition(self.kernel, self.data)
        self.textbook = Textbook(self.kernel, self.data)

    def close(self, actual, expected):
        assert_allclose(actual, expected, rtol=self.tolerance, atol=self.tolerance)

    def test_evidence(self, case):
        arguments, expected = (self.kernel, self.data), self.textbook.log_evidence
        self.close(self.posterior.trend.log_evidence, expected)
        self.close(self.planned.log_evidence(*arguments), expected)
        self.close(self.planned.evidence(*arguments, inputs=False)[0], expected)

    def test_gradient(self, case):
        kernel, data, value = self.kernel, self.data, self.planned.log_evidence
        by = self.planned.evidence(kernel, data, inputs=True)[1]

        def with_y(y):
            return replace(data, Y=np.asfortranarray(np.c_[y, data.Y[:, 1:]]))

        for actual, function, x in [
            (
                by.kernel,
                lambda v: Textbook(kernel.with_values(v), data).log_evidence,
                kernel.values,
            ),
            (by.noise, lambda v: value(kernel, replace(data, noise=v)), data.noise),
            (by.y, lambda v: value(kernel, with_y(v)), data.Y[:, 0]),
        ]:
            assert_allclose(actual, numeric_gradient(function, x), rtol=1e-5, atol=1e-5)
        # Inputs only ever move through a warp, which keeps their order and their ties.
        moved = lambda t: Textbook(kernel, replace(data, X=data.X + t * data.X**2)).log_evidence  # noqa: E731
        slope = numeric_gradient(moved, np.zeros(1), 1e-7)
        assert_allclose((by.X * data.X**2).sum(), slope, rtol=1e-4, atol=1e-4)

    def test_predictions(self, case):
        weights, covariance = self.textbook.predict(*self.new)
        mean, variance = self.posterior.moments(*self.new)
        A = np.random.default_rng(0).normal(size=(2, len(mean)))
        self.close(mean, weights @ self.data.Y[:, 0])
        self.close(self.posterior.moments(*self.new, variance=False)[0], mean)
        self.close(variance, covariance.diagonal())
        self.close(self.posterior.covariance(*self.new), covariance)
        self.close(self.posterior.covariance(*self.new, A), A @ covariance @ A.T)
        self.close(self.posterior.weights(*self.new), weights)
        self.close(self.posterior.duals()[:, 0], self.textbook.alpha)

    def test_draws(self, case):
        covariance = self.textbook.predict(*self.new)[1]
        draws = self.posterior.deviations(*self.new, 20_000, np.random.default_rng(0))
        scale = np.sqrt(covariance.diagonal())
        assert (
            np.abs((draws.T @ draws / len(draws) - covariance) / np.outer(scale, scale)).max()
            < 0.05
        )

    def test_leave_one_out(self, case):
        rows, data = np.array([3, 0, 20, 3]), self.data
        for i, mean, variance in zip(rows, *self.posterior.leave_one_out(rows), strict=True):
            rest = subset(data, np.arange(ROWS) != i)
            weights, latent = Textbook(self.kernel, rest).predict(
                data.X[:, [i]].copy(), data.Y[[i], 1:]
            )
            self.close(mean, (weights @ rest.Y[:, 0])[0])
            self.close(variance, latent[0, 0] + data.noise[i])

    def test_extending_is_conditioning_on_all_the_rows(self, case):
        first = subset(self.data, slice(30))
        early = self.solver().plan(self.kernel, first)
        later = early.plan(self.kernel, self.data)
        extended = early.condition(self.kernel, first).extended(self.data, later)
        whole = later.condition(self.kernel, self.data)
        self.close(extended.trend.log_evidence, whole.trend.log_evidence)
        self.close(extended.moments(*self.new), whole.moments(*self.new))

    def test_model_updates_saves_and_loads(self, text, tmp_path):
        rng = np.random.default_rng(0)
        X, new = rng.uniform(0, 6, (ROWS, self.columns)), rng.uniform(0, 6, (5, self.columns))
        y = np.sin(X[:, 0]) + 0.3 * rng.normal(size=ROWS)
        model = covary.GPRegressor(text, noise=0.1, hyperparameters="fixed", solver=self.solver())
        model.fit(X[:40], y[:40]).update(X[40:], y[40:]).save(tmp_path / "model")
        loaded = covary.load(tmp_path / "model")
        assert loaded.solver_ == self.solver().name
        self.close(loaded.predict(new, return_std=True), model.predict(new, return_std=True))
        self.close(loaded.log_marginal_likelihood(), model.log_marginal_likelihood_value_)

    def test_unsorted_tied_times(self):
        model = covary.GPRegressor(
            "Matern(0.5)", mean="zero", noise=0.1, hyperparameters="fixed", solver=self.solver()
        ).fit([2, 0, 1, 1], [0.5, 1, -1, 0])
        self.close(model.log_marginal_likelihood_value_, -6.4255424130)
