"""Fitted features, and which of them a row has."""

import itertools
from dataclasses import dataclass

import numpy as np

from covary.numerics import Array, Mask
from covary.numerics.threads import blocks, parallel_map

_AT_ONCE = 8  # features, all of whose combinations are tried
_ROUNDS = 4


@dataclass(frozen=True)
class Dishes:
    """A row is the offset, plus the weights of each feature that it has, plus noise."""

    weights: Array
    offset: Array
    noise: Array  # variances
    shares: Array  # of rows that have each

    def flipped(self, which: Mask) -> Dishes:
        """The same model, with having and lacking swapped for some features."""
        weights = np.where(which[:, None], -self.weights, self.weights)
        shares = np.where(which, 1 - self.shares, self.shares)
        return Dishes(weights, self.offset + which @ self.weights, self.noise, shares)

    def likeliest(self, X: Array) -> Array:
        """Each row's features, as 0 and 1, given its filled cells. Exact for up to 8 features."""
        pieces = blocks(len(X), 2**18 // (2**_AT_ONCE + X.shape[1]))
        return np.vstack(parallel_map(lambda rows: self._ascend(X[rows]), pieces))

    def _ascend(self, X: Array) -> Array:
        std = np.sqrt(np.where(self.noise > 0, self.noise, np.inf))
        seen, count = ~np.isnan(X), len(self.shares)
        A, odds = self.weights / std, np.log(self.shares / (1 - self.shares))
        residuals = np.nan_to_num((X - self.offset) / std - self.shares @ A)
        # From the best linear guess, settle a group of features at a time, holding the rest.
        prior = np.diag(1 / (self.shares * (1 - self.shares)))
        step = residuals @ np.linalg.solve(A @ A.T + prior, A).T
        Z, residuals = self.shares + step, residuals - step @ A
        for group in _groups(count):
            options = np.array(list(itertools.product((0.0, 1.0), repeat=len(group))))
            sums = options @ A[group]
            residuals += Z[:, group] @ A[group]
            fit = (residuals * seen) @ sums.T - seen @ (sums**2).T / 2 + options @ odds[group]
            Z[:, group] = options[fit.argmax(axis=1)]
            residuals -= Z[:, group] @ A[group]
        return Z


def _groups(count: int) -> list[np.ndarray]:
    if count <= _AT_ONCE:
        return [np.arange(count)] if count else []
    rng = np.random.default_rng(0)
    orders = [rng.permutation(count) for _ in range(_ROUNDS)]
    return [order[part] for order in orders for part in blocks(count, _AT_ONCE)]
