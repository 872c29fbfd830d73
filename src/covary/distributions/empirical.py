"""A distribution known through draws, for sums that have no closed form."""

import numpy as np
from scipy.special import logsumexp

from covary.distributions.base import Distribution
from covary.numerics import LOG_2PI, Array

_DRAWS = 4000


class Empirical(Distribution):
    def __init__(self, draws: Array, mean: Array, covariance: Array) -> None:
        self.draws, self.mean, self._covariance = draws, mean, covariance
        self.var = np.maximum(covariance.diagonal(), 0)

    @classmethod
    def of_linear(cls, source: Distribution, A: Array) -> Empirical:
        """Of A @ y. Only the shape comes from draws, since the moments are known."""
        mean, covariance = A @ source.mean, A @ source.cov @ A.T
        draws = source.sample(_DRAWS) @ A.T
        if source.whole and (np.round(A) == A).all():  # rescaling would spoil the whole numbers
            total = cls(draws, mean, covariance)
            total.whole = True
            return total
        shape = (draws - draws.mean(axis=0)) / np.maximum(draws.std(axis=0), 1e-100)
        return cls(mean + shape * np.sqrt(np.maximum(covariance.diagonal(), 0)), mean, covariance)

    @property
    def cov(self) -> Array:
        return self._covariance.copy()

    def _quantile(self, q: Array) -> Array:
        ordered = np.broadcast_to(np.sort(self.draws, axis=0), (len(self.draws), len(q)))
        return ordered[(q * len(ordered)).astype(int), np.arange(len(q))]

    def _cdf(self, y: Array) -> Array:
        return (self.draws <= y).mean(axis=0)

    def _log_prob(self, y: Array) -> Array:
        """A kernel density estimate, with Silverman's bandwidth."""
        count = len(self.draws)
        if self.whole:
            return np.log(((self.draws == y).sum(axis=0) + 0.1) / count)
        quartiles = np.quantile(self.draws, [0.25, 0.75], axis=0)
        spread = np.minimum(self.std, (quartiles[1] - quartiles[0]) / 1.34)
        width = np.maximum(0.9 * spread * count**-0.2, 1e-100)
        squares = ((y - self.draws) / width) ** 2
        return logsumexp(-0.5 * (squares + LOG_2PI), axis=0) - np.log(width * count)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.choice(self.draws, count, replace=count > _DRAWS)

    def _linear(self, A: Array) -> Empirical:
        return self.of_linear(self, A)
