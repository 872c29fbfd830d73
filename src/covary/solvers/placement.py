"""Where to put inducing points: at the rows that explain most of the variance that is left.

This is a pivoted Cholesky factorisation of Λ^−½ K Λ^−½ on a sample of the rows, in rounds. Each
draws candidates in proportion to their conditional variance, and takes the best of them greedily.
Pivoting on that variance alone picks outliers, which in many columns is worse than picking blindly.
"""

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array, Indices, blas
from covary.solvers.base import Observations

_EXHAUSTED = 1e-11  # a row with less than this share of its variance left is no candidate
_CANDIDATES, _JUDGES = 192, 1024  # in a round, and the rows that their gain is measured on
_ROUND = 32  # the most points that a round takes
_SPARE_ROWS = 4096  # in the sample, beyond four a point


def place(kernel: Kernel, data: Observations, most: int, enough: float = 0.0) -> Array:
    """At most `most` of the inputs, and no more once the bound pays under `enough` nats a row."""
    rng, n = np.random.default_rng(0), len(data)
    sample = np.sort(rng.choice(n, min(n, 4 * most + _SPARE_ROWS), replace=False))
    X, scale = data.X.take(sample, axis=1), data.noise[sample] ** -0.5
    left = kernel.diagonal(X) * scale**2
    floor, most, everyone = _EXHAUSTED * left, min(most, n), np.arange(len(sample))
    factor = np.empty((len(sample), most))
    chosen: list[int] = []

    def conditional(rows: Indices, columns: Indices) -> Array:
        """Covariances given the chosen points, column-major."""
        C = kernel.matrix(X.take(columns, axis=1), X.take(rows, axis=1)).T
        C *= np.outer(scale[columns], scale[rows]).T
        known = factor[:, : len(chosen)]
        blas.gemm(C, (known if rows is everyone else known[rows]).T, known[columns].T, True, -1.0)
        return C

    while (count := len(chosen)) < most and len(unsettled := np.flatnonzero(left > floor)):
        # The rows that were not chosen stand for all those outside the sample.
        unexplained = 0.5 * left[unsettled].sum() / (len(sample) - count) * (1 - count / n)
        if unexplained < enough and count >= _ROUND:
            break
        keys = rng.exponential(size=len(unsettled)) / left[unsettled]
        candidates, others = np.split(unsettled[np.argsort(keys)], [_CANDIDATES])
        judges = np.r_[candidates, rng.permutation(others)[:_JUDGES]]
        C = conditional(judges, candidates)
        left[candidates] = C.diagonal()  # free of the rounding errors that the updates gather
        order, L = _greedy(C, floor[candidates], min(_ROUND, most - count))
        taken = candidates[order]
        new = conditional(everyone, taken)
        blas.trsm(L, new, right=True, transpose=True)
        factor[:, count : count + len(taken)] = new
        left -= np.einsum("ij,ij->i", new, new)
        left[taken] = 0
        chosen += taken.tolist()
    return X.take(chosen or [0], axis=1)


def _greedy(C: Array, floor: Array, most: int) -> tuple[list[int], Array]:
    """The columns of C that take most from the trace, and the Cholesky factor among them.

    C starts with the square block among its columns, and is overwritten.
    """
    order: list[int] = []
    factor, first = np.empty((len(C), most), order="F"), 0.0
    while len(order) < most:
        variances = C.diagonal() * (C.diagonal() > floor)
        sound = variances > 0.01 * variances.max()  # small pivots lose digits
        gains = np.where(sound, np.einsum("ij,ij->j", C, C), -1) / np.where(sound, variances, 1)
        best = int(gains.argmax())
        first = first or gains[best]
        if not sound[best] or gains[best] < 0.1 * first:  # fresh candidates will do better
            break
        column = factor[:, len(order), None]
        column[:, 0] = C[:, best] / np.sqrt(variances[best])
        blas.gemm(C, column, column[: len(floor)], False, -1.0)
        order.append(best)
    return order, np.asfortranarray(factor[order, : len(order)])
