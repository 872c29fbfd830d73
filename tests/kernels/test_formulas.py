import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import LEAVES, PLAIN, random_kernel
from scipy.special import gamma, kv

from covary import InputError
from covary.kernels import (
    RBF,
    Categorical,
    Constant,
    GammaExponential,
    Linear,
    Matern,
    Periodic,
    RationalQuadratic,
)
from covary.kernels.columns import Columns

A, B = np.random.default_rng(0).normal(0, 2, (2, 15, 3))
GAPS = A[:, None] - B
FRAME = pd.DataFrame({"x": [0.0, 1.0, 3.0], "site": ["a", "b", "a"]})


def matern(nu):
    return lambda r: 2 ** (1 - nu) / gamma(nu) * (s := np.sqrt(2 * nu) * r) ** nu * kv(nu, s)


@pytest.mark.parametrize("lengthscale", [None, 1.7, [0.5, 1.0, 3.0]])
@pytest.mark.parametrize(
    ("kind", "shape", "formula"),
    [
        (RBF, (), lambda r: np.exp(-(r**2) / 2)),
        *[(Matern, (nu,), matern(nu)) for nu in (0.3, 0.5, 1, 1.5, 1.7, 2, 2.5, 4.5, 6.2)],
        (Matern, (np.inf,), lambda r: np.exp(-(r**2) / 2)),
        (RationalQuadratic, (0.7,), lambda r: (1 + r**2 / 1.4) ** -0.7),
        (GammaExponential, (1.3,), lambda r: np.exp(-(r**1.3))),
        (GammaExponential, (2,), lambda r: np.exp(-(r**2))),
    ],
)
def test_stationary(kind, shape, formula, lengthscale):
    kernel, r = kind(*shape, lengthscale=lengthscale, variance=3), GAPS / (lengthscale or 1)
    assert_allclose(kernel(A, B), 3 * formula(np.linalg.norm(r, axis=2)), rtol=1e-11)
    assert (kernel(A).diagonal() == 3).all()


@pytest.mark.parametrize(("period", "lengthscale"), [(2.5, 1.3), ([1, 2, 3], [0.5, 1, 2])])
def test_periodic(period, lengthscale):
    squares = (np.sin(np.pi * GAPS / period) / lengthscale) ** 2
    kernel = Periodic(period, lengthscale=lengthscale, variance=2)
    assert_allclose(kernel(A, B), 2 * np.exp(-2 * squares.sum(axis=2)), rtol=1e-11)


def test_linear_constant_and_categorical():
    assert_allclose(Linear(2)(A, B), 2 * A @ B.T)
    assert_allclose(Constant(2)(A, B), 2)
    differ = A.round()[:, None] != B.round()
    found = Categorical(lengthscale=[1, 2, 3])(A.round(), B.round())
    assert_allclose(found, np.exp(-differ.astype(float) @ [1, 1 / 4, 1 / 9]))


def test_sums_products_and_numbers():
    a, b, c = RBF(2), Linear(columns=[0]), Matern(columns=[-1, 1])
    assert_allclose(c(A, B), Matern()(A[:, 1:], B[:, 1:]))
    assert_allclose((2 * (a + b) * c + 1)(A), 2 * (a(A) + b(A)) * c(A) + 1)
    assert sum([a, b, c]) == a + (b + c)
    assert np.float64(2) * a == 2 * a


def test_categories_are_one_apart():
    x, differ = FRAME.x.to_numpy(), np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert_allclose(RBF()(FRAME), np.exp(-0.5 * ((x[:, None] - x) ** 2 + differ)))
    assert_allclose(Linear()(FRAME), np.outer(x, x) + 1 - differ)
    assert_allclose(Categorical()(FRAME), np.exp(-differ))
    assert_allclose(Periodic(5)(FRAME), Periodic(5)(x))


def test_two_frames_are_matched_by_name_and_label():
    kernel = RBF(columns="x") * Categorical(columns=["site"])
    assert_allclose(kernel(FRAME, FRAME[["site", "x"]][1:]), kernel(FRAME)[:, 1:])


def test_dates_and_durations_are_in_days():
    days = pd.to_timedelta([0, 1, 3], "D")
    for column in (days, pd.Timestamp("2020-01-01") + days, pd.Timestamp(0, tz="UTC") + days):
        assert_allclose(RBF()(column), RBF()([0, 1, 3]))


@pytest.mark.parametrize("kernel", [RBF(), Matern(lengthscale=0.3), Periodic(7)], ids=repr)
def test_timestamps_keep_their_digits(kernel):
    assert_allclose(kernel(1.7e9 + np.arange(3)), kernel(np.arange(3)), rtol=1e-13)
    assert RBF()(1.7e9 + np.arange(3))[0, 1] == pytest.approx(0.6065306597, abs=1e-10)


@pytest.mark.parametrize("leaf", LEAVES)
def test_extreme_distances_stay_finite(leaf):
    assert np.isfinite(leaf()([0, 1e-160, 1e-20, 1e20, -1e99])).all()


@pytest.mark.parametrize(
    "kernel",
    PLAIN + [random_kernel(np.random.default_rng(seed), [0, 1, 2]) for seed in range(10)],
)
def test_it_is_a_covariance(kernel):
    X = np.random.default_rng(1).standard_normal((60, 3)).round(1)
    K, bound = kernel(X), kernel.bind(Columns(("a", "b", "c"), (False,) * 3))
    assert_allclose(K, K.T, atol=1e-13)
    assert np.linalg.eigvalsh(K).min() > -1e-13 * K.trace()
    assert_allclose(bound.diagonal(X.T.copy()), K.diagonal())


def test_a_matrix_of_many_bands_or_of_none():
    x = np.linspace(0, 5, 600)
    assert_allclose(RBF()(x, x[:400]), np.exp(-0.5 * (x[:, None] - x[:400]) ** 2))
    assert RBF()(x[:0], x[:3]).shape == (0, 3)
    assert RBF()(x[:3], x[:0]).shape == (3, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Matern(0), "above 0"),
        (lambda: RBF(columns=[]), "names or positions"),
        (lambda: RBF(columns=[0.5]), "names or positions"),
        (lambda: RBF(columns=[True, False]), "names or positions"),
        (lambda: RBF() + "RBF", "kernels and numbers"),
        (lambda: -1 * RBF(), "above 0"),
        (lambda: RBF([1, 2])(A), "2 values of lengthscale for 3 columns"),
        (lambda: RBF(columns=[3])(A), "there are 3 columns"),
        (lambda: RBF(columns=[0, -3])(A), "twice"),
        (lambda: RBF(columns=["sight"])(FRAME), "Did you mean 'site'"),
        (lambda: RBF()(A, B[:, :2]), "needs 3 columns"),
        (lambda: RBF()(FRAME, FRAME.rename(columns={"x": "z"})), "'x'"),
        (lambda: RBF()(np.ones((2, 2, 2))), "table or one column"),
        (lambda: RBF()([0, np.nan]), "finite"),
        (lambda: RBF()([0, None, 1j]), "real"),
        (lambda: Periodic(columns=["site"])(FRAME), "numbers or dates"),
        (lambda: RBF()(np.zeros(10**6)), "GB of memory"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
