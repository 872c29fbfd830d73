import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary import InputError
from covary.means import Mean


def test_a_linear_mean_ignores_redundant_constant_and_categorical_inputs():
    a, b, labels = np.random.default_rng(0).standard_normal((3, 20))
    X, y = np.array([1e9 + a, 1e-9 * b, 2 * b, np.ones(20), labels]), 1 + 2 * a - b
    mean = Mean.linear(X, y, np.arange(5) < 4)
    H = mean.basis(X)
    assert_allclose(H.T @ H / 20, np.eye(3), atol=1e-6)
    assert_allclose(H @ mean.coefficients, y, atol=1e-5)


def test_a_linear_mean_needs_more_rows_than_coefficients():
    with pytest.raises(InputError, match="3 rows for 3 coefficients"):
        Mean.linear(np.eye(2, 3), np.arange(3.0), np.ones(2, dtype=bool))
