import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from solvers.conformance import Conformance, Textbook, numeric_gradient, subset

import covary
from covary.errors import InputError
from covary.kernels import parse_kernel
from covary.kernels.columns import Columns
from covary.numerics.threads import thread_count
from covary.solvers import Dense, Inducing
from covary.solvers.base import Observations


class TestAtEveryInput(Conformance):
    def solver(self):
        return Inducing(100)


def problem(text, rows, columns=2, noise=0.1):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(columns, rows)), noise * rng.uniform(0.5, 2, rows)
    y = np.sin(2 * X[0]) + np.sqrt(noise) * rng.normal(size=rows)
    kernel = parse_kernel(text).bind(Columns(tuple("abcdefgh"[:columns]), (False,) * columns))
    return kernel, Observations(X, np.asfortranarray(np.c_[y, np.ones(rows), X[0]]), noise)


class Nystrom:
    """The kernel Q, in plain NumPy."""

    def __init__(self, kernel, points):
        self.kernel, self.Z = kernel, points

    def matrix(self, A, B):
        k = self.kernel
        return k(A.T, self.Z) @ np.linalg.solve(k(self.Z), k(self.Z, B.T))

    def missed(self, X):
        return self.kernel(X.T) - self.matrix(X, X)

    def bound(self, data):
        return Textbook(self, data).log_evidence - self.missed(data.X).diagonal() @ (
            0.5 / data.noise
        )


def unexplained(solver, kernel, data):
    return solver.condition(kernel, data).bound.sums.unexplained / len(data)


class TestFewPoints:
    kernel, data = problem("Matern(2.5, lengthscale=[0.9, 1.4]) + Linear(0.2)", 30)
    solver = Inducing(points=np.random.default_rng(1).normal(size=(7, 2)))
    plain = Nystrom(kernel, solver.points)

    @pytest.fixture(autouse=True)
    def many_blocks(self, monkeypatch):
        monkeypatch.setattr("covary.solvers.inducing_sums.PAIRS_A_BAND", 1)
        monkeypatch.setattr("covary.solvers.inducing_sums._FEWEST_ROWS", 4)

    def test_bound_and_gradient(self):
        kernel, data, Z, bound = self.kernel, self.data, self.solver.points, self.plain.bound
        value, by = self.solver.evidence(kernel, data, inputs=True)
        assert_allclose(value, bound(data), rtol=1e-10)
        assert value < Dense().log_evidence(kernel, data)
        inner, by_Z = self.solver.condition(kernel, data).bound, np.zeros((2, 7))
        inner.gradient(data, by_Z)
        for actual, function, x in [
            (by.kernel, lambda v: Nystrom(kernel.with_values(v), Z).bound(data), kernel.values),
            (by.noise, lambda v: bound(replace(data, noise=v)), data.noise),
            (by.y, lambda v: bound(replace(data, Y=np.c_[v, data.Y[:, 1:]])), data.Y[:, 0]),
            (by.X, lambda v: bound(replace(data, X=v)), data.X),
            (by_Z.T, lambda v: Nystrom(kernel, v).bound(data), Z[inner.basis.kept]),
        ]:
            assert_allclose(actual, numeric_gradient(function, x), rtol=1e-5, atol=1e-5)

    def test_predictions(self):
        X, H = self.data.X[:, :9] + 0.3, self.data.Y[:9, 1:]
        weights, covariance = Textbook(self.plain, self.data).predict(X, H)
        covariance += self.plain.missed(X)
        posterior = self.solver.condition(self.kernel, self.data)
        expected = weights @ self.data.Y[:, 0], covariance.diagonal()
        assert_allclose(posterior.moments(X, H), expected, atol=1e-10)
        assert_allclose(posterior.covariance(X, H), covariance, atol=1e-10)
        assert_allclose(posterior.weights(X, H), weights, atol=1e-10)

    def test_leave_one_out_is_refitting(self):
        kernel, data = self.kernel, self.data
        rest = self.solver.condition(kernel, subset(data, np.arange(30) != 4))
        mean, variance = rest.moments(data.X[:, [4]].copy(), data.Y[[4], 1:])
        actual = self.solver.condition(kernel, data).leave_one_out(np.array([4]))
        assert_allclose(actual, (mean, variance + data.noise[4]), atol=1e-10)

    def test_given_points_stay(self):
        assert self.solver.plan(self.kernel, self.data, revise=True) is self.solver


@pytest.mark.parametrize("lengthscale", [1.0, 5.0, 300.0])
def test_length_scale_outgrows_the_points(lengthscale):
    short, data = problem("RBF(0.3)", 200, columns=1)
    solver, kernel = Inducing(60).plan(short, data), problem(f"RBF({lengthscale})", 1, 1)[0]
    (value, by), (exact, expected) = (s.evidence(kernel, data, False) for s in (solver, Dense()))
    assert_allclose(value, exact, atol=1e-6)
    assert_allclose(by.kernel, expected.kernel, rtol=1e-4, atol=1e-4)
    assert_allclose(by.noise, expected.noise, rtol=1e-5, atol=1e-5)


def test_tiny_noise_keeps_the_trend():
    kernel, data = problem("Matern(1.5, lengthscale=0.5)", 40, noise=1e-15)
    actual, expected = (
        s.plan(kernel, data).condition(kernel, data) for s in (Inducing(40), Dense())
    )
    assert_allclose(actual.trend.residual, expected.trend.residual, rtol=1e-6)
    assert_allclose(actual.trend.root, expected.trend.root, rtol=1e-6)


def test_points_far_from_every_row_change_nothing():
    kernel, data = problem("RBF(1.0)", 50, columns=1)
    near, more = (
        Inducing(points=z).condition(kernel, data) for z in ([-1, 0, 1], [-1, 500, 0, 1, 900])
    )
    new = data.X, data.Y[:, 1:]
    assert_allclose(more.moments(*new), near.moments(*new), atol=1e-10)


@pytest.mark.parametrize("columns", [1, 2, 8])
def test_placement_beats_random_rows_and_repeats(columns):
    kernel, data = problem(f"Matern(2.5, lengthscale={columns**0.5})", 2000, columns)
    first, second = (Inducing(40).plan(kernel, data) for _ in range(2))
    assert_array_equal(first.points, second.points)
    blind = Inducing(points=data.X.T[:40])
    assert unexplained(first, kernel, data) < 0.9 * unexplained(blind, kernel, data)


def test_count_grows_until_little_is_missed():
    kernel, data = problem("RBF(0.7)", 1500)
    solver = Inducing().plan(kernel, data)
    assert 1e-5 < unexplained(solver, kernel, data) < 0.002
    assert solver.budget(kernel) == f"{len(solver.points)} points"
    assert len(solver.richer().plan(kernel, data).points) == 2 * len(solver.points)


def test_richer_ends():
    kernel, data = problem("Linear()", 100)
    solver = Inducing(10).plan(kernel, data)
    assert len(solver.points) == 2
    assert solver.richer() is None
    assert Inducing(2048).richer() is None


def test_revising_raises_the_bound():
    kernel, data = problem("RBF([0.5, 5.0])", 300)
    stale = Inducing(12, optimise=False).plan(problem("RBF([5.0, 0.5])", 1)[0], data)
    assert stale.plan(kernel, data) is stale
    placed = stale.plan(kernel, data, revise=True)
    moved = replace(placed, optimise=None).plan(kernel, data, revise=True)
    held = replace(moved, optimise=False)
    assert held.plan(kernel, data, revise=True) is held
    assert np.diff([s.log_evidence(kernel, data) for s in (stale, placed, moved)]).min() > 0.1


@pytest.mark.parametrize("solver", ["inducing", Inducing(30, optimise=False)])
def test_update_learns_a_region_that_had_no_points(solver, tmp_path):
    x = np.linspace(0, 20, 400)
    model = covary.GPRegressor("RBF(1.5)", noise=0.01, hyperparameters="fixed", solver=solver)
    model.fit(x[:200], np.sin(x[:200])).update(x[200:], np.sin(x[200:])).save(tmp_path / "model")
    assert_allclose(model.predict(x), np.sin(x), atol=0.05)
    assert_allclose(covary.load(tmp_path / "model").predict(x), model.predict(x), atol=1e-8)


def test_points_stay_for_rows_like_the_old_ones():
    kernel, data = problem("Matern(1.5)", 300)
    early = Inducing(20).plan(kernel, subset(data, slice(250)))
    assert_array_equal(early.plan(kernel, data).points, early.points)


def test_categories_do_not_move():
    _, data = problem("RBF()", 100)
    data.X[1] = data.X[1] > 0
    kernel = parse_kernel("RBF() + Linear()").bind(Columns(("a", "b"), (False, True)))
    assert set(Inducing(6).plan(kernel, data, revise=True).points[:, 1]) == {0, 1}


def test_memory_is_not_rows_times_points():
    kernel, data = problem("Matern(1.5)", 40_000)
    solver = Inducing(points=data.X.T[:200])
    tracemalloc.start()
    solver.evidence(kernel, data, inputs=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40_000 * 200 / 4 + 6e6 * thread_count()


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        (0.0, {}, 'solver="dense"'),
        (0.1, {"count": 0}, "whole number"),
        (0.1, {"optimise": "yes"}, "True, False or None"),
        (0.1, {"points": [np.nan]}, "finite numbers"),
        (0.1, {"points": [[1, 2]]}, "2 columns"),
    ],
)
def test_refusals(noise, options, message):
    with pytest.raises(InputError, match=message):
        covary.GPRegressor("RBF()", noise=noise, solver=Inducing(**options)).fit([0, 1], [0, 1])
