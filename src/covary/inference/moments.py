"""All that a linear model needs of its rows. Those of separate batches add up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from covary.numerics import Array
from covary.numerics.threads import blocks, parallel_sum

_CELLS_A_BLOCK = 2**18


def row_blocks(count: int, width: int) -> list[slice]:
    """Small enough for the cache, and tall enough that the O(width³) work on each is slight."""
    return blocks(count, max(_CELLS_A_BLOCK // (width + 1), min(16 * width, 8192)))


@dataclass(frozen=True)
class Moments:
    """Of the features and, last, the target. The scatter about the mean is rootᵀ root."""

    count: int
    mean: Array
    root: Array  # never more rows than columns

    @classmethod
    def of(cls, features: Callable[[slice], Array], y: Array, width: int) -> Moments:
        """`features` gives a block of rows, with one feature in each row of the result."""

        def of_block(rows: slice) -> tuple[Moments]:
            block, Z = features(rows), np.empty((width + 1, len(y[rows])))
            # Taking the first row away keeps a timestamp's digits, and makes a constant exactly 0.
            first = np.append(block[:, 0], y[rows.start])
            np.subtract(block, first[:-1, None], out=Z[:-1])
            Z[-1] = y[rows] - first[-1]
            mean = Z.mean(axis=1)
            Z -= mean[:, None]
            return (cls(Z.shape[1], first + mean, _compress(Z.T)),)

        return parallel_sum(of_block, row_blocks(len(y), width))[0]

    def __add__(self, other: Moments) -> Moments:
        """The pairwise update of Chan, Golub and LeVeque."""
        count, gap = self.count + other.count, other.mean - self.mean
        between = gap * np.sqrt(self.count * other.count / count)
        root = _compress(np.vstack([self.root, other.root, between]))
        return Moments(count, self.mean + gap * (other.count / count), root)

    def mapped(self, T: Any, shift: Array) -> Moments:
        """Of the features T φ + shift."""
        mean = np.append(T @ self.mean[:-1] + shift, self.mean[-1])
        root = np.column_stack([self.root[:, :-1] @ T.T, self.root[:, -1]])
        return Moments(self.count, mean, root)

    def stand_ins(self) -> Array:
        """A few points, one a column, with this mean and covariance."""
        steps = np.vstack([self.root, -self.root, np.zeros((2, len(self.mean)))])
        return (self.mean + steps * np.sqrt(len(steps) / (2 * self.count))).T

    @property
    def variance(self) -> Array:
        return np.einsum("ij,ij->j", self.root, self.root) / self.count


def _compress(A: Array) -> Array:
    """R with RᵀR = AᵀA. Pivoting on correlations finds the rank whatever the columns' units."""
    if len(A) <= A.shape[1]:
        return A
    scatter = A.T @ A
    scale = np.sqrt(scatter.diagonal())
    divisor = np.where(scale > 0, scale, 1.0)
    R, pivots, rank, _ = lapack.dpstrf(scatter / divisor / divisor[:, None], overwrite_a=True)
    return np.triu(R[:rank])[:, np.argsort(pivots)] * scale
