import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import PLAIN, numeric_gradient, random_kernel

from covary.kernels import Matern
from covary.kernels.columns import Columns
from covary.kernels.layouts import Band, Diagonal

COLUMNS = Columns(("a", "b", "site"), (False, False, True))
KERNELS = [
    *PLAIN,
    *(Matern(nu, lengthscale=1.0) for nu in (0.5, 1.5)),
    *(random_kernel(np.random.default_rng(seed), [0, 1], 3, [2]) for seed in range(16)),
]
LAYOUTS = {
    "cross": (Band(1, 4, 3), False),
    "triangle": (Band(1, 3, 4, triangle=True), True),
    "diagonal": (Diagonal(4), True),
}


@pytest.mark.parametrize(("layout", "one_set"), LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_pullback(kernel, layout, one_set):
    rng = np.random.default_rng(0)
    kernel = kernel.bind(COLUMNS)
    kernel = kernel.with_values(rng.uniform(0.8, 1.9, len(kernel.values)))
    numbers, labels = rng.standard_normal((2, 7)), [0, 1, 0, 2, 1, 0, 2]
    adjoint = rng.standard_normal(layout.size)

    def sides(X):
        A = X[:, :4].copy()
        return A, A if one_set else X[:, 4:].copy()

    def evaluate(kernel, numbers):
        return kernel.evaluate(*sides(np.vstack([numbers, labels])), layout)

    pullback, by_points = evaluate(kernel, numbers)[1], sides(np.zeros((3, 7)))
    by_values = pullback(adjoint, by_points)
    assert_allclose(pullback(adjoint, None), by_values, atol=1e-12)
    expected = numeric_gradient(
        lambda values: adjoint @ evaluate(kernel.with_values(values), numbers)[0], kernel.values
    )
    assert_allclose(by_values, expected, rtol=1e-7, atol=1e-8)
    expected = numeric_gradient(lambda numbers: adjoint @ evaluate(kernel, numbers)[0], numbers)
    found = np.hstack([by_points[0], np.zeros((3, 3)) if one_set else by_points[1]])
    assert_allclose(found, np.vstack([expected, np.zeros(7)]), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("kernel", PLAIN)
def test_coincident_points_have_finite_gradients(kernel):
    X, by_X = np.zeros((2, 3, 2))
    pullback = kernel.bind(COLUMNS).evaluate(X, X, Band(0, 2, 2))[1]
    assert np.isfinite(pullback(np.ones(4), (by_X, by_X))).all() and not by_X.any()
