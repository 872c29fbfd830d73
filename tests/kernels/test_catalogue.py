"""The kernels with structure of their own: formulas, `check_kernel`, and what a fit finds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import PLAIN, assert_same, textbook
from scipy.special import erf
from sklearn.metrics.pairwise import haversine_distances

import covary
from covary import Fixed, GPRegressor, InputError, solvers
from covary.kernels import (
    RBF,
    Additive,
    Brownian,
    CentredPeriodic,
    ChangePoint,
    Constant,
    Coregion,
    Cosine,
    Geographic,
    Gibbs,
    Linear,
    Matern,
    NeuralNetwork,
    Pairwise,
    Polynomial,
    Rotated,
    SpectralMixture,
    Stationary,
    Wendland,
    check_kernel,
)
from covary.kernels.base import CATALOGUE
from covary.parameters import parameter

A, B = np.random.default_rng(0).normal(0, 1, (2, 12, 2))
GAPS = A[:, None] - B
ON_TWO_COLUMNS = [
    *(Matern(nu) for nu in (0.3, 1, 2, 3.5, 40.2)),
    *(Wendland(q, lengthscale=3) for q in range(4)),
    Linear(origin=[1, 2]),
    Polynomial(3, origin="centre"),
    Cosine(),
    CentredPeriodic(1.7, columns=[1]),
    SpectralMixture(2),
    Brownian(origin=2, columns=[1]),
    NeuralNetwork(origin=1),
    Gibbs([0.5, 2, 1], between=(0, 4), columns=[0]),
    ChangePoint(RBF(), Linear() + Matern(), 2, 0.3, columns=[0]),
    Additive(3),
    Rotated(Matern(lengthscale=[1, 3]), 30),
    Geographic(Matern(1.5, lengthscale=200)),
]


def name(kernel):
    return repr(kernel)[:30]


@pytest.mark.parametrize("kernel", ON_TWO_COLUMNS + PLAIN, ids=name)
def test_it_passes_the_check(kernel):
    check_kernel(kernel)


@pytest.mark.parametrize(
    "kernel",
    [
        Polynomial(origin=1),
        NeuralNetwork(),
        Additive(2),
        Coregion(3, loadings=[1, 0.2, -2, 1, 0.5, 0.3], variance=[1, 2, 3]) * RBF(columns="x"),
    ],
    ids=name,
)
def test_it_passes_with_categories(kernel):
    rng = np.random.default_rng(0)
    check_kernel(kernel, pd.DataFrame({"x": rng.normal(size=40), "site": list("abcde") * 8}))


def test_every_kernel_is_checked():
    checked = {type(kernel) for kernel in ON_TWO_COLUMNS + PLAIN}
    own = {kind for kind in CATALOGUE.values() if kind.__module__.startswith("covary.")}
    assert {kind.__name__ for kind in own - checked} == {"Coregion", "Search"}


def test_a_centred_cycle_is_the_periodic_kernel_less_its_mean():
    lags = np.arange(0, 3, 0.01)
    whole = covary.kernels.Periodic(3.0, lengthscale=0.8)([0.0], lags)
    expected = 2 * (whole - whole.mean()) / (1 - whole.mean())
    assert_allclose(CentredPeriodic(3.0, lengthscale=0.8, variance=2)([0.0], lags), expected)


def test_formulas():
    assert_allclose(Polynomial(3, 2, origin=1)(A, B), (2 + (A - 1) @ (B - 1).T) ** 3)
    assert_allclose(Cosine([2, 3])(A, B), np.cos(2 * np.pi * GAPS / [2, 3]).prod(axis=2))
    assert_allclose(Brownian(2, origin=-9)(A[:, 0]), 2 * np.minimum(A[:, :1], A[:, 0]) + 18)
    r = np.minimum(np.linalg.norm(GAPS, axis=2) / 2, 1)
    assert_allclose(Wendland(1, lengthscale=2)(A, B), (1 - r) ** 4 * (4 * r + 1))
    assert_allclose(Wendland(2, lengthscale=2)(A, B), (1 - r) ** 6 * (35 * r * r + 18 * r + 3) / 3)
    assert_allclose(Gibbs(0.7)(A[:, 0]), RBF(0.7)(A[:, 0]))
    assert_allclose(Matern(1000)(A, B), RBF()(A, B), atol=1e-3)
    assert_allclose(Rotated(RBF([1, 3]), 90)(A, B), RBF([3, 1])(A, B))


def test_the_neural_network_kernel_is_that_of_many_erf_units():
    weights = np.random.default_rng(0).normal(0, [[1.5], [1], [0.5]], (3, 200_000))
    units = erf(np.c_[np.ones(len(A)), A] @ weights)
    assert_allclose(NeuralNetwork([1, 2], 1.5**2)(A), units @ units.T / 200_000, atol=0.01)


def test_geographic_distance_is_the_chord_and_wraps_round():
    places = np.array([[51.5, 0], [48.9, 2.4], [0, 179.9], [0, -179.9], [90, 10], [90, -70]])
    chords = 2 * 6371.0088 * np.sin(haversine_distances(np.radians(places)) / 2)
    kernel = Geographic(Matern(0.5, lengthscale=500))
    assert_allclose(kernel(places), np.exp(-chords / 500))
    assert_allclose(kernel(pd.DataFrame(places[:, ::-1], columns=["Lon", "lat"])), kernel(places))


def test_additive_terms_average_to_zero_and_multiply():
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    one = Additive(1, lengthscale=0.8, ranges=[(-1, 3)])
    assert_allclose(one(A[:, 0], 1 + nodes * 4 / 12**0.5) @ weights, 0, atol=1e-9)
    first, second = one(A[:, 0]), one(A[:, 1])
    both = Additive(2, lengthscale=0.8, interaction=0.3, ranges=[(-1, 3)] * 2)
    assert_allclose(both(A), first + second + 0.3 * first * second, atol=1e-12)


@pytest.mark.parametrize("kernel", ON_TWO_COLUMNS, ids=name)
def test_it_fits_saves_and_works_on_the_approximate_solvers(kernel, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 4, (25, 2))
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 25)
    model = GPRegressor(kernel, hyperparameters="map").fit(X, y).update(X[:2] + 2, y[:2])
    model.save(tmp_path / "model")
    assert_same(covary.load(tmp_path / "model").predict_dist(X), model.predict_dist(X), 1e-6)
    assert "Structure" in str(model.summary())
    exact = textbook(kernel, noise=0.1).fit(X, y).log_marginal_likelihood(eval_gradient=True)
    for solver in (solvers.Vecchia(25), solvers.Inducing(points=X)):
        other = textbook(kernel, noise=0.1, solver=solver).fit(X, y)
        found = other.log_marginal_likelihood(eval_gradient=True)
        assert_allclose(np.hstack(found), np.hstack(exact), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-6, 0), (86_400, 1.7e9)])
def test_a_change_point_is_found_in_any_unit(unit, origin):
    t = np.arange(120.0)
    y = np.where(t < 83, 0, 2 + np.sin(t / 3)) + np.random.default_rng(0).normal(0, 0.2, 120)
    model = GPRegressor(ChangePoint(Constant(), RBF())).fit(origin + unit * t, y)
    assert (model.kernel_.location - origin) / unit == pytest.approx(82.5, abs=1)


def test_a_direction_is_found():
    X = np.random.default_rng(0).uniform(0, 1000, (150, 2))
    y = textbook(Rotated(RBF([600, 100]), 55)).sample_prior(X)[0]
    y += np.random.default_rng(1).normal(0, 0.05, 150)
    kernel = GPRegressor(Rotated(RBF())).fit(X + 3e5, y).kernel_
    along, across = kernel.kernel.lengthscale
    assert (kernel.angle + 90 * (across > along)) % 180 == pytest.approx(55, abs=4)


def test_a_varying_length_scale_is_found():
    x = np.linspace(0, 1, 150)
    y = np.sin(40 * x**4) + np.random.default_rng(0).normal(0, 0.05, 150)
    early, late = GPRegressor(Gibbs()).fit(2000 + 10 * x, y).kernel_.lengthscale_at([2001, 2009])
    assert early > 4 * late


def test_a_spectral_mixture_extrapolates_two_waves():
    t = np.arange(200.0)
    waves = np.sin(2 * np.pi * t / 7) + 0.6 * np.sin(2 * np.pi * t / 17.3)
    y = waves + np.random.default_rng(0).normal(0, 0.1, 200)
    model = GPRegressor("SpectralMixture(2)").fit(t[:150], y[:150])
    assert_allclose(model.predict(t[150:]), waves[150:], atol=0.2)


class Fractional(Pairwise):
    """Fractional Brownian motion."""

    hurst: float = parameter(highest=1.0)

    def formula(self, a, b):
        def power(x):
            return np.linalg.norm(x, axis=0) ** (2 * self.hurst)

        return (power(a) + power(b) - power(a - b)) / 2


def test_a_formula_is_all_that_a_kernel_needs():
    check_kernel(Fractional(0.7))
    t = np.arange(1.0, 201)
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    model = GPRegressor(Fractional(0.8), noise=Fixed(1e-6)).fit(t, walk)
    assert model.kernel_.hurst == pytest.approx(0.5, abs=0.1)


class Tent(Stationary):
    """A covariance on a line, but not on a plane."""

    def profile(self, r2):
        r = np.sqrt(r2)
        return np.maximum(1 - r / 3, 0), np.where((r > 0) & (r < 3), -1 / (6 * r + 1e-300), 0)


class WrongSlope(Stationary):
    def profile(self, r2):
        return np.exp(-r2), -0.5 * np.exp(-r2)


class Lopsided(Pairwise):
    def formula(self, a, b):
        return a[0] + 2 * b[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_kernel(Tent()), "[23] column.*no covariance"),
        (lambda: check_kernel(WrongSlope()), "wrong gradient for lengthscale"),
        (lambda: check_kernel(Lopsided()), "not symmetric"),
        (lambda: check_kernel(RBF(columns="age")), "rows that suit"),
        (lambda: Brownian()(A), "one column"),
        (lambda: Rotated()(A[:, 0]), "two columns"),
        (lambda: GPRegressor(Geographic()).fit(100 * A, A[:, 0]), "latitude first"),
        (lambda: ChangePoint(RBF(), 3), "two kernels"),
        (lambda: Gibbs(between=(2, 1)), "low, high"),
        (lambda: Polynomial(1.5), "whole number"),
        (lambda: Linear(origin="middle"), "'centre'"),
        (lambda: Coregion(2, variance=[1, 2, 3])([0, 1]), "2 values of variance"),
        (lambda: GPRegressor(Matern(2), solver="statespace").fit(A[:, 0], B[:, 0]), "cannot take"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
