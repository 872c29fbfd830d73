"""Simple models to beat, each predicting every row from all the others in closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import svd
from scipy.special import betaln, stdtr

from covary.numerics import Array, Mask

_MOST_INDICATORS = 300  # the rarer levels share the intercept
_PENALTIES = np.logspace(-8, 3, 23)  # for each row


@dataclass(frozen=True)
class Outcomes:
    """How the prediction of each row turned out."""

    error: Array
    log_density: Array
    rank: Array  # the probability that it gave to values below the one observed

    def take(self, rows: np.ndarray) -> Outcomes:
        return Outcomes(self.error[rows], self.log_density[rows], self.rank[rows])


def mean_baseline(y: Array) -> Outcomes:
    return _ridge(np.zeros((len(y), 0)), y)


def linear_baseline(X: Array, categorical: Mask, y: Array, size: Array | None = None) -> Outcomes:
    """An input's effect is in proportion to the row's `size`, if it has one."""
    Z = design(X, categorical)
    return _ridge(Z if size is None else (Z - Z.mean(axis=0)) * (size / size.mean())[:, None], y)


def design(X: Array, categorical: Mask) -> Array:
    """The standardised numbers and indicators of the categories, with a row for each point."""
    numbers = X[~categorical & (np.ptp(X, axis=1) > 0)]
    numbers = numbers - numbers.mean(axis=1, keepdims=True)
    numbers /= numbers.std(axis=1, keepdims=True)
    return np.vstack([numbers, *_indicators(X[categorical])]).T


def _indicators(labels: Array) -> list[Mask]:
    levels = [
        (count, k, level)
        for k, row in enumerate(labels)
        for level, count in zip(*np.unique(row, return_counts=True), strict=True)
        if 1 < count < len(row)
    ]
    return [labels[k] == level for _, k, level in sorted(levels)[-_MOST_INDICATORS:]]


def _ridge(Z: Array, y: Array) -> Outcomes:
    """With a free intercept, the penalty of the greatest evidence, and Student's t errors."""
    n, y = len(y), y - y.mean()
    U, s = svd(Z - Z.mean(axis=0), full_matrices=False)[:2] if Z.size else (Z, np.zeros(0))
    along = U.T @ y
    shares = s**2 / (s**2 + n * _PENALTIES[:, None])
    floor = 1e-14 * (y @ y)  # rounding, where the fit is exact
    misfits = np.maximum(y @ y - shares @ along**2, floor)
    best = np.argmax(np.log1p(-shares).sum(axis=1) - (n - 1) * np.log(misfits))
    slack = np.maximum(1 - 1 / n - U**2 @ shares[best], 1e-14)  # one less the leverage
    error = (y - U @ (shares[best] * along)) / slack
    freedom = n - 2
    scale = np.sqrt(np.maximum(misfits[best] - error**2 * slack, floor) / (freedom * slack))
    t = error / scale
    constant = betaln(0.5, freedom / 2) + np.log(scale * np.sqrt(freedom))
    log_density = -(freedom + 1) / 2 * np.log1p(t**2 / freedom) - constant
    return Outcomes(error, log_density, stdtr(freedom, t))
