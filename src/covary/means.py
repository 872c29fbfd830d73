"""The prior mean: a known offset, plus a basis whose coefficients have a flat prior."""

from dataclasses import dataclass

import numpy as np

from covary.errors import InputError
from covary.numerics import Array, Mask


@dataclass(frozen=True)
class Mean:
    """The basis is [1, (x − centre) directions], or empty if there are no `coefficients`.

    Those are the least-squares fit. A flat prior makes the result independent of them, but
    taking them off the target first keeps its digits.
    """

    centre: Array
    directions: Array
    coefficients: Array

    @classmethod
    def known(cls, X: Array) -> Mean:
        return cls(np.zeros(len(X)), np.zeros((len(X), 0)), np.zeros(0))

    @classmethod
    def constant(cls, X: Array, y: Array) -> Mean:
        level = y.mean() if np.ptp(y) else y[0]
        return cls(np.zeros(len(X)), np.zeros((len(X), 0)), np.array([level]))

    @classmethod
    def linear(cls, X: Array, y: Array, numeric: Mask) -> Mean:
        """Linear in the numeric inputs, made uncorrelated so that redundant ones do no harm."""
        used, n = numeric & (np.ptp(X, axis=1) > 0), len(y)
        centre, scale = X.mean(axis=1), X[used].std(axis=1)[:, None]
        Z = (X[used] - centre[used, None]) / scale
        spread, axes = np.linalg.eigh(Z @ Z.T / n)
        kept = spread > 1e-10 * len(Z)
        if kept.sum() + 1 >= n and len(Z):
            raise InputError(
                f"mean='linear' needs more rows than coefficients, and there are {n} rows for "
                f"{len(Z) + 1} coefficients. Use mean='constant' and add Linear() to the kernel."
            )
        directions = np.zeros((len(X), kept.sum()))
        directions[used] = axes[:, kept] / np.sqrt(spread[kept]) / scale
        slopes = directions[used].T @ (Z * scale @ (y - y.mean())) / n
        return cls(centre, directions, np.r_[y.mean(), slopes])

    def basis(self, X: Array) -> Array:
        H = np.ones((X.shape[1], len(self.coefficients)))
        if self.directions.size:
            H[:, 1:] = (X.T - self.centre) @ self.directions
        return H
