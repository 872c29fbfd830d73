"""The two models' bounds against closed forms, and their gradients against differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import numeric_gradient
from scipy.stats import multivariate_normal

from covary.kernels import RBF, Linear, Matern
from covary.latent.deep_bound import expected_log_likelihood
from covary.latent.encoding import climb_each
from covary.latent.gplvm_bound import Bound, Positions
from covary.latent.gplvm_climb import State
from covary.latent.gplvm_fit import coordinates
from covary.latent.hyperparameters import Hyperparameters
from covary.latent.layer import Layer, ordered_basis
from covary.latent.network import Network

KERNELS = [RBF([0.8, 1.3], variance=1.4), Matern(1.5, lengthscale=[1, 2], variance=1) + Linear(0.3)]


def state(kernel, bayesian, inducing, gaps=3, rows=9):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(2, rows)), rng.normal(size=(rows, 3))
    Y.flat[rng.permutation(Y.size)[:gaps]] = np.nan
    space = Hyperparameters(kernel.bind(coordinates(2)), None, X, X[0], 1.0)
    positions = Positions(X, rng.uniform(0.1, 0.4, X.shape) if bayesian else None)
    Z = rng.normal(size=(2, inducing)) if inducing else None
    return State(space, space.start(noise=8.0), positions, Z, Y, rng.normal(size=gaps))


@pytest.mark.parametrize("kernel", KERNELS)
def test_with_every_row_inducing_the_bound_is_the_exact_likelihood(kernel):
    exact = state(kernel, False, 0, gaps=0)
    C = kernel(exact.positions.mean.T) + 0.4 * np.eye(9)
    assert_allclose(exact.bound().value, multivariate_normal(cov=C).logpdf(exact.Y.T).sum(), 1e-6)


def test_empty_cells_keep_it_a_lower_bound_with_the_exact_guesses():
    start = state(KERNELS[0], False, 0, gaps=6)
    C, exact, whole = KERNELS[0](start.positions.mean.T) + 0.4 * np.eye(9), 0, start.Y.copy()
    for column in whole.T:
        seen = ~np.isnan(column)
        exact += multivariate_normal(cov=C[seen][:, seen]).logpdf(column[seen])
        column[~seen] = C[~seen][:, seen] @ np.linalg.solve(C[seen][:, seen], column[seen])
    best = replace(start, guesses=whole[np.isnan(start.Y)])
    assert start.bound().value < best.bound().value < exact
    assert_allclose(best.objective()[1][2], 0, atol=1e-6)


def test_cubature_agrees_with_the_closed_forms_of_titsias_and_lawrence():
    fit = state(KERNELS[0], True, 5, gaps=0)
    mean, var, Z = fit.positions.mean.T, 0.1 * fit.positions.std.T**2, fit.Z.T
    squared = np.array([0.8, 1.3]) ** 2

    def smoothed(centres, widths):
        total = widths + var[:, None]
        terms = np.sqrt(widths / total) * np.exp(-0.5 * (mean[:, None] - centres) ** 2 / total)
        return terms.prod(axis=2)

    psi1 = 1.4 * smoothed(Z, squared)
    apart = np.exp(-0.25 * ((Z[:, None] - Z) ** 2 / squared).sum(axis=2))
    middles = ((Z[:, None] + Z) / 2).reshape(-1, 2)
    psi2 = 1.4**2 * apart * smoothed(middles, squared / 2).sum(axis=0).reshape(5, 5)
    basis = ordered_basis(KERNELS[0].bind(coordinates(2)), fit.Z)
    bound = Bound(basis, 0.4, Positions(mean.T, np.sqrt(var.T)), fit.Y, fit.Y.size)
    W = basis.whitener
    assert_allclose(bound.VV, W @ psi2 @ W.T, atol=2e-3)
    assert_allclose(bound.VY, W @ psi1.T @ fit.Y, atol=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("bayesian", "inducing"), [(False, 0), (False, 4), (True, 4)])
def test_the_gplvm_gradient(kernel, bayesian, inducing):
    start = state(kernel, bayesian, inducing)
    for i, gradient in enumerate(start.objective()[1]):

        def value(part, i=i):
            return start.at(*start.free[:i], part, *start.free[i + 1 :]).objective()[0]

        assert_allclose(gradient, numeric_gradient(value, start.free[i]), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("bayesian", [False, True])
def test_a_single_rows_gradient(bayesian):
    fit = state(KERNELS[1], bayesian, 4)
    encoder, positions = fit.encoder(), fit.positions
    expected = numeric_gradient(
        lambda free: encoder.row_bounds(positions.at(free), fit.Y)[0].sum(), positions.free
    )
    assert_allclose(encoder.row_bounds(positions, fit.Y)[1], expected, atol=1e-6)


def test_many_small_climbs_each_reach_their_own_peak():
    peaks = np.random.default_rng(0).normal(size=(30, 2)) * 3

    def objective(x, rows):
        gap = (x - peaks[rows]) * [1, 5]
        height = np.sqrt(1 + (gap**2).sum(axis=1))
        return -height, -gap * [1, 5] / height[:, None]

    found = climb_each(objective, np.zeros((30, 2)), np.tile(np.eye(2), (30, 1, 1)), 1e-12)[0]
    assert_allclose(found, peaks, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_deep_gradient(kernel, depth):
    rng, kernel = np.random.default_rng(depth), kernel.bind(coordinates(2))
    X, y, draws = rng.normal(size=(2, 7)), rng.normal(size=7), rng.normal(size=(depth - 1, 7, 2))
    parts = []
    for width in [2] * (depth - 1) + [1]:
        root = 0.2 * rng.normal(size=(width, 3, 3))
        parts += [
            kernel.values,
            rng.normal(size=(2, 3)),
            rng.normal(size=(3, width)),
            root @ root.mT,
        ]

    def estimate(parts, noise=0.5):
        layers = [
            Layer(ordered_basis(kernel.with_values(values), Z), mean, learned)
            for values, Z, mean, learned in zip(*[iter(parts)] * 4, strict=True)
        ]
        network = Network(tuple(layers), np.arange(2), np.array([0.5, 0.7]), 0.1, noise)
        return expected_log_likelihood(network, X, y, draws, 3.0)

    found = estimate(parts)
    gradients = [g for by in found.layers for g in (by.kernel, by.Z, by.mean, 0.5 * by.curvature)]
    for i, gradient in enumerate(gradients):
        expected = numeric_gradient(
            lambda part, i=i: estimate([*parts[:i], part, *parts[i + 1 :]]).value, parts[i], 1e-5
        )
        assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)
    assert_allclose(found.noise, numeric_gradient(lambda v: estimate(parts, v[0]).value, [0.5]))
