"""Cholesky factors and inverses, in place, by recursion on halves.

Nearly all the work then falls in large products, shared among our own threads. That is faster
than threaded LAPACK, and avoids OpenBLAS's crash in threaded `potrf` past 23,000 rows.
Matrices are column-major, and only their lower triangles count.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from covary.numerics import Array, blas, substitution
from covary.numerics.threads import blocks, own_threads, parallel_map, thread_count

_LEAF = 128  # rows below which LAPACK is as fast
_FLOPS_A_THREAD = 6e6  # less than this does not repay waking one


def _shares(flops: float) -> int:
    return min(thread_count(), int(flops / _FLOPS_A_THREAD)) if flops > 2 * _FLOPS_A_THREAD else 1


def _halves(A: Array) -> tuple[Array, Array, Array]:
    half = len(A) // 16 * 8
    return A[:half, :half], A[half:, :half], A[half:, half:]


def _triangular(
    routine: Callable[..., None],
    L: Array,
    B: Array,
    right: bool = False,
    transpose: bool = False,
    scale: float = 1.0,
) -> None:
    """A triangular product or solve, whose rows or columns are independent."""
    count, shares = B.shape[0 if right else 1], _shares(len(L) * B.size)
    if shares == 1:
        return routine(L, B, right, transpose, scale)
    parts = [B[part] if right else B[:, part] for part in blocks(count, -(-count // shares))]
    parallel_map(lambda part: routine(L, part, right, transpose, scale), parts)


def add_square(C: Array, A: Array, transpose: bool = False, scale: float = 1.0) -> None:
    """C += scale A Aᵀ, or scale AᵀA."""
    n, shares = len(C), _shares(len(C) * A.size)
    edges = [round(n * (i / shares) ** 0.5) for i in range(shares + 1)]  # bands of equal area

    def band(i: int) -> None:
        rows, earlier = slice(edges[i], edges[i + 1]), slice(edges[i])
        here, before = (A[:, rows], A[:, earlier]) if transpose else (A[rows], A[earlier])
        blas.syrk(C[rows, rows], here, transpose, scale)
        if edges[i]:
            blas.gemm(C[rows, earlier], here, before, transpose, scale)

    parallel_map(band, range(shares))


def cholesky(A: Array, done: int = 0) -> bool:
    """A becomes L, or the result is False. The first `done` rows may hold their factor already."""
    if done:
        first, below, second = A[:done, :done], A[done:, :done], A[done:, done:]
    elif len(A) <= 4 * _LEAF:
        return blas.potrf(A)
    else:
        first, below, second = _halves(A)
        if not cholesky(first):
            return False
    _triangular(blas.trsm, first, below, right=True, transpose=True)
    add_square(second, below, scale=-1.0)
    return cholesky(second)


def invert_triangle(L: Array) -> None:
    """L becomes L⁻¹."""
    if len(L) <= _LEAF:
        return blas.trtri(L)
    first, below, second = _halves(L)
    if _shares(len(L) ** 3 / 6) == 2:
        parallel_map(invert_triangle, [first, second])
    else:
        invert_triangle(first)
        invert_triangle(second)
    _triangular(blas.trmm, first, below, right=True)
    _triangular(blas.trmm, second, below, scale=-1.0)


def square_triangle(W: Array) -> None:
    """W becomes WᵀW. After `invert_triangle` that is the inverse of the factored matrix."""
    if _shares(len(W) ** 3 / 8) == 1:
        return blas.lauum(W)
    first, below, second = _halves(W)
    square_triangle(first)
    add_square(first, below, transpose=True)
    _triangular(blas.trmm, second, below, transpose=True)
    square_triangle(second)


def solve_triangle(L: Array, B: Array, transpose: bool = False, overwrite: bool = False) -> Array:
    """L⁻¹B, or L⁻ᵀB."""
    B = np.array(B, dtype=float, order="F", copy=None if overwrite else True)
    if B.shape[1] <= substitution.FEW and L.flags.f_contiguous and B.shape[0] == len(L):
        (substitution.backward if transpose else substitution.forward)(L.T, B.T)
    else:
        _triangular(blas.trsm, L, B, transpose=transpose)
    return B


def whiten_rows(L: Array, B: Array) -> None:
    """Each row b becomes L⁻¹b. B may be in either order."""
    if B.flags.c_contiguous:
        solve_triangle(L, B.T, overwrite=True)
    else:
        _triangular(blas.trsm, L, B, right=True, transpose=True)


def covariance_root(C: Array) -> Array:
    """R with R Rᵀ = C, also where C is singular or rounding has left it slightly indefinite."""
    L = np.array(C, order="F")
    with own_threads:
        if cholesky(L):
            return np.tril(L)
    L[:] = C
    L, pivots, rank, _ = lapack.dpstrf(L, lower=True, overwrite_a=True)
    return np.tril(L[:, :rank])[np.argsort(pivots)]
