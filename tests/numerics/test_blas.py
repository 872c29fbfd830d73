import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary.numerics import blas


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_solve_by_halves_is_the_inverse_times_the_matrix(right, transpose):
    rng = np.random.default_rng(0)
    L = np.asfortranarray(rng.normal(size=(301, 301)) + 30 * np.eye(301))
    B = np.asfortranarray(rng.normal(size=(40, 301) if right else (301, 40)))
    inverse = np.linalg.inv(np.tril(L).T if transpose else np.tril(L))
    expected = 2.5 * (B @ inverse if right else inverse @ B)
    blas.trsm(L, B, right, transpose, 2.5)
    assert_allclose(B, expected, atol=1e-14)
