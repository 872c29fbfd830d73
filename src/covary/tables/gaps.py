"""Empty numeric cells: a best guess from the row's other cells, and how unsure that guess is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from covary.numerics import Array, Mask
from covary.numerics.threads import blocks

FILLS = 12  # guesses tried for each row with gaps
_MOST_ROWS = 20_000
_MOST_CORRELATED = 300  # columns; past it, each is filled from its own mean


@dataclass(frozen=True)
class Imputer:
    """A normal distribution of the inputs, which is conditioned on the cells that a row has."""

    mean: Array
    scale: Array  # 0 for a category or a constant
    precision: Array  # of the standardised inputs; empty if they are taken as independent
    low: Array
    high: Array

    @classmethod
    def learn(cls, X: Array, numeric: Mask) -> Imputer:
        low, high = np.fmin.reduce(X, axis=1), np.fmax.reduce(X, axis=1)
        sample = X[:, :: 1 + X.shape[1] // _MOST_ROWS]
        mean, scale = sample.mean(axis=1), sample.std(axis=1)
        for k in np.flatnonzero(np.isnan(mean) | (scale == 0)):
            mean[k], scale[k] = np.nanmean(X[k]), np.nanstd(X[k])
        scale *= numeric & (low < high)
        d, precision = len(X), np.zeros((0, 0))
        if d <= _MOST_CORRELATED:
            Z = _standardise(sample, mean, scale)
            # Shrinking the correlations keeps few rows from looking sure of each other.
            correlation = Z @ Z.T / (Z.shape[1] + d)
            np.fill_diagonal(correlation, 1.0)
            precision = np.linalg.inv(correlation)
        return cls(mean, scale, precision, low, high)

    def fits(self, inputs: int) -> bool:
        """Whether it is whole, for that many inputs."""
        return (
            all(np.isfinite(array).all() for array in vars(self).values())
            and {a.shape for a in (self.mean, self.scale, self.low, self.high)} == {(inputs,)}
            and self.precision.shape in ((0, 0), (inputs, inputs))
        )

    def fill(self, X: Array) -> Filled:
        empty = np.isnan(X)
        rows = np.flatnonzero(empty.any(axis=0))
        if not len(rows):
            return Filled(X, rows, np.zeros((len(X), 0)), self)
        Z, empty = _standardise(X[:, rows], self.mean, self.scale), empty[:, rows]
        doubt = empty.astype(float)
        if self.precision.size:
            pull, counts = self.precision @ Z, empty.sum(axis=0)
            for count in np.unique(counts):
                alike = np.flatnonzero(counts == count)
                for block in blocks(len(alike), 2**22 // count**2):
                    at = alike[block, None]
                    gaps = np.nonzero(empty[:, at[:, 0]].T)[1].reshape(-1, count)
                    covariance = np.linalg.inv(self.precision[gaps[:, :, None], gaps[:, None]])
                    Z[gaps, at] = -np.einsum("rij,rj->ri", covariance, pull[gaps, at])
                    doubt[gaps, at] = np.sqrt(np.einsum("rii->ri", covariance))
        filled = X.copy()
        guess = self.within(self.mean[:, None] + self.scale[:, None] * Z)
        filled[:, rows] = np.where(empty, guess, X[:, rows])
        return Filled(filled, rows, doubt * self.scale[:, None], self)

    def within(self, X: Array) -> Array:
        return np.clip(X, self.low[:, None], self.high[:, None])


@dataclass(frozen=True)
class Filled:
    X: Array
    rows: np.ndarray  # those that had gaps
    doubt: Array  # the standard deviation of each of their cells
    imputer: Imputer

    def effect(self, function: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The mean and variance of a function of each row with gaps, over what they could hold."""
        quantiles = ndtri((np.arange(FILLS) + 0.5) / FILLS)
        table = np.tile(quantiles / quantiles.std(), (len(self.X), 1))
        offsets = np.random.default_rng(0).permuted(table, axis=1)  # a Latin hypercube
        centre = self.X[:, self.rows]
        values = [
            function(np.ascontiguousarray(np.where(self.doubt > 0, moved, centre)))
            for offset in offsets.T
            for moved in [self.imputer.within(centre + self.doubt * offset[:, None])]
        ]
        return np.mean(values, axis=0), np.var(values, axis=0)


def _standardise(X: Array, mean: Array, scale: Array) -> Array:
    return np.nan_to_num((X - mean[:, None]) / np.where(scale > 0, scale, np.inf)[:, None])
