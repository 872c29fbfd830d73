"""Predictions for rows that have been seen before, in a table whose repeats are exact copies."""

import numpy as np

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.normal import Normal
from covary.numerics import Array


class Echo(Distribution):
    """Each row is a `copy` with its own `chance`, and otherwise a `fresh` observation."""

    def __init__(self, fresh: Distribution, copy: Normal, chance: Array) -> None:
        self.fresh, self.copy, self.chance = fresh, copy, chance
        shift = copy.mean - fresh.mean
        self.mean = fresh.mean + chance * shift
        self.var = (1 - chance) * (fresh.var + chance * shift**2) + chance * copy.var

    @property
    def cov(self) -> Array:
        covariance = self.fresh.cov * np.outer(1 - self.chance, 1 - self.chance)
        np.fill_diagonal(covariance, self.var)
        return covariance

    def _cdf(self, y: Array) -> Array:
        return (1 - self.chance) * self.fresh._cdf(y) + self.chance * self.copy._cdf(y)

    def _log_prob(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            copied = np.log(self.chance) + self.copy._log_prob(y)
        return np.logaddexp(np.log1p(-self.chance) + self.fresh._log_prob(y), copied)

    def _quantile(self, q: Array) -> Array:
        """The copy is so narrow that the fresh distribution is flat across it."""
        rest = 1 - self.chance
        share = (q - rest * self.fresh._cdf(self.copy.mean)) / np.maximum(self.chance, 1e-300)
        inside = (share > 0) & (share < 1)
        outside = np.where(inside, 0.5, (q - self.chance * (share >= 1)) / rest)
        copied = self.copy._quantile(np.where(inside, share, 0.5))
        return np.where(inside, copied, self.fresh._quantile(outside))

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        fresh = self.fresh._sample(count, rng)
        return np.where(rng.random(fresh.shape) < self.chance, self.copy._sample(count, rng), fresh)

    def _linear(self, A: Array) -> Distribution:
        return Empirical.of_linear(self, A)
