"""Where to put inducing points: at the rows that they would otherwise explain worst.

This is a pivoted Cholesky factorisation of Λ^−½ K Λ^−½ (Burt et al. 2020) on a sample of the rows.
Each round draws candidates in proportion to their unexplained variance, and takes the best of them
greedily. That leaves the work to large products, and spends fewer points on outlying rows.
"""

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array, blas
from covary.solvers.base import Observations
from covary.solvers.inducing_sums import pivoted_cholesky

_EXHAUSTED = 1e-11  # a row with less than this share of its variance left is no candidate
_CANDIDATES = 128
_ROUND = 48  # the most points that are taken from one set of candidates
_WITHIN = 0.25  # nor any with less than this share of the best candidate's variance
_SPARE_ROWS = 4096  # in the sample, beyond four a point


def place(kernel: Kernel, data: Observations, most: int, enough: float = 0.0) -> Array:
    """At most `most` of the inputs, and no more once the bound pays under `enough` nats a row."""
    rng, n = np.random.default_rng(0), len(data)
    sample = np.sort(rng.choice(n, min(n, 4 * most + _SPARE_ROWS), replace=False))
    X, scale = data.X.take(sample, axis=1), data.noise[sample] ** -0.5
    left = kernel.diagonal(X) * scale**2
    floor, most = _EXHAUSTED * left, min(most, n)
    factor = np.empty((len(sample), most), order="F")
    chosen: list[int] = []
    while (count := len(chosen)) < most and len(open_ := np.flatnonzero(left > floor)):
        # The rows that were not chosen stand for all those outside the sample.
        unexplained = 0.5 * left[open_].sum() / (len(sample) - count) * (1 - count / n)
        if unexplained < enough and count >= _ROUND:
            break
        keys = rng.exponential(size=len(open_)) / left[open_]
        candidates = open_[np.argsort(keys)[:_CANDIDATES]]
        points, known = X.take(candidates, axis=1), factor[candidates, :count]
        among = kernel.matrix(points, points) * np.outer(scale[candidates], scale[candidates])
        among -= known @ known.T
        order, L = pivoted_cholesky(among, _WITHIN * left[candidates].max())
        sound = np.logical_and.accumulate(L.diagonal() ** 2 > floor[candidates[order]])
        order = order[: min(sound.sum(), _ROUND, most - count)]
        if not len(order):
            left[candidates[left[candidates].argmax()]] = 0
            continue
        taken, new = candidates[order], factor[:, count : count + len(order)]
        new[:] = kernel.matrix(X.take(taken, axis=1), X).T * scale[taken] * scale[:, None]
        blas.gemm(new, factor[:, :count], np.asfortranarray(known[order]), False, -1.0)
        blas.trsm(L[: len(order), : len(order)], new, right=True, transpose=True)
        left -= np.einsum("ij,ij->i", new, new)
        left[taken] = 0
        chosen += taken.tolist()
    return X.take(chosen or [0], axis=1)
