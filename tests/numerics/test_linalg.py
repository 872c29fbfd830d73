import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary.numerics import linalg
from covary.numerics.threads import own_threads

pytestmark = pytest.mark.usefixtures("threads")
each_size = pytest.mark.parametrize("n", [1, 5, 129, 701])


def covariance(n):
    A = np.random.default_rng(n).standard_normal((n, n))
    return A @ A.T / n + np.eye(n)


def lower(A):
    """Column-major, with an upper triangle that spoils any result that reads it."""
    return np.asfortranarray(np.where(np.tri(len(A), dtype=bool), A, np.nan))


def assert_lower(found, expected):
    assert np.abs(np.tril(found) - np.tril(expected)).max() < 1e-11


@each_size
@own_threads
def test_factor_then_inverse(n):
    C = covariance(n)
    A, L = lower(C), np.linalg.cholesky(C)
    assert linalg.cholesky(A)
    assert_lower(A, L)
    linalg.invert_triangle(A)
    assert_lower(A, np.linalg.inv(L))
    linalg.square_triangle(A)
    assert_lower(A, np.linalg.inv(C))


@pytest.mark.parametrize("done", [1, 200, 499])
@own_threads
def test_a_factor_is_extended(done):
    C = covariance(500)
    A, L = lower(C), np.linalg.cholesky(C)
    A[:done, :done] = lower(L[:done, :done])
    assert linalg.cholesky(A, done)
    assert_lower(A, L)


@pytest.mark.parametrize("row", [0, 150, 299])
@own_threads
def test_an_indefinite_matrix_is_reported(row):
    A = lower(np.eye(300))
    A[row, row] = -1
    assert not linalg.cholesky(A)


@pytest.mark.parametrize("shape", [(1, 1), (7, 0), (7, 3), (300, 401)])
@pytest.mark.parametrize("transpose", [False, True])
@own_threads
def test_triangular_solve(shape, transpose):
    L, B = np.linalg.cholesky(covariance(shape[0])), np.random.default_rng(0).random(shape)
    solved = linalg.solve_triangle(lower(L), B, transpose)
    assert_allclose((L.T if transpose else L) @ solved, B, atol=1e-11)


@pytest.mark.parametrize("transpose", [False, True])
@own_threads
def test_add_square(transpose):
    C, A = covariance(301), np.random.default_rng(0).random((301, 250))
    found = lower(C)
    linalg.add_square(found, np.asfortranarray(A.T if transpose else A), transpose, -0.5)
    assert_lower(found, C - 0.5 * A @ A.T)


@pytest.mark.parametrize("rank", [0, 3, 200])
def test_the_root_of_a_singular_covariance(rank):
    A = np.random.default_rng(0).standard_normal((150, rank))
    root = linalg.covariance_root(A @ A.T)
    assert_allclose(root @ root.T, A @ A.T, atol=1e-10)
