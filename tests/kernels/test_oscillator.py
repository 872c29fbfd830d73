import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from solvers.conformance import numeric_gradient

import covary
from covary.errors import InputError
from covary.kernels import DampedOscillator, Matern, parse_kernel
from covary.kernels.columns import Columns
from covary.kernels.layouts import Band

QUALITIES = [0.01, 0.3, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 0.51, 4.0, 1e4]
LAGS = np.array([0, 1e-7, 0.05, 0.4, 1.3, 9.0, 300.0])


@pytest.mark.parametrize("quality", QUALITIES)
def test_values_solve_the_equation_of_motion(quality):
    motion = 2 * np.pi / 1.7 * np.array([[0, 1], [-1, -1 / quality]])
    expected = [0.6 * expm(motion * lag)[0, 0] for lag in LAGS]
    kernel = DampedOscillator(1.7, quality, variance=0.6)
    assert_allclose(kernel([0.0], LAGS)[0], expected, atol=1e-11)


def test_critical_damping_is_a_matern():
    matern = Matern(1.5, lengthscale=np.sqrt(3) * 1.7 / (2 * np.pi))
    assert_allclose(DampedOscillator(1.7, 0.5)(LAGS), matern(LAGS), atol=1e-14)


@pytest.mark.parametrize("quality", QUALITIES)
def test_gradients(quality):
    rng = np.random.default_rng(0)
    A, B, adjoint = rng.uniform(0, 3, (1, 5)), rng.uniform(0, 3, (1, 6)), rng.normal(size=30)
    B[0, :2] = A[0, 0], A[0, 1] + 0.01
    kernel = DampedOscillator(1.7, quality, variance=0.6).bind(Columns(("t",), (False,)))
    by_A, by_B, band = np.zeros_like(A), np.zeros_like(B), Band(0, 5, 6)
    by_values = kernel.evaluate(A, B, band)[1](adjoint, (by_A, by_B))

    def total(kernel=kernel, A=A, B=B):
        return adjoint @ kernel.evaluate(A, B, band)[0]

    for actual, function, x in [
        (by_values, lambda v: total(kernel.with_values(v)), kernel.values),
        (by_A, lambda v: total(A=v), A),
        (by_B, lambda v: total(B=v), B),
    ]:
        assert_allclose(actual, numeric_gradient(function, x, 1e-6), rtol=1e-6, atol=1e-6)


def test_a_dense_fit_finds_the_period():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 60, 200))
    covariance = DampedOscillator(3.0, 15.0)(t) + 0.01 * np.eye(200)
    y = np.linalg.cholesky(covariance) @ rng.normal(size=200)
    model = covary.GPRegressor("DampedOscillator", hyperparameters="map", solver="dense").fit(t, y)
    assert model.kernel_.period == pytest.approx(3.0, rel=0.05)
    assert parse_kernel(repr(model.kernel_)) == model.kernel_


def test_it_takes_one_numeric_column():
    with pytest.raises(InputError, match="one column"):
        DampedOscillator()(np.eye(2))
    assert_allclose(DampedOscillator(columns=[1])(np.eye(2)), DampedOscillator()([0.0, 1.0]))
