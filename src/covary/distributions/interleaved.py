"""Rows that were predicted by different, independent models."""

from collections.abc import Callable, Sequence

import numpy as np

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.normal import require_joint_memory
from covary.numerics import Array, Indices


class Interleaved(Distribution):
    """Each part is the distribution of the rows beside it."""

    def __init__(self, parts: Sequence[tuple[Indices, Distribution]]) -> None:
        self.parts, self.whole = parts, all(part.whole for _, part in parts)
        self._order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        self.mean = self._each(lambda _, part: part.mean)
        self.var = self._each(lambda _, part: part.var)

    def _each(self, read: Callable[[Indices, Distribution], Array]) -> Array:
        return np.concatenate([read(*each) for each in self.parts], axis=-1)[..., self._order]

    @property
    def cov(self) -> Array:
        require_joint_memory(len(self))
        covariance = np.zeros((len(self), len(self)))
        for rows, part in self.parts:
            covariance[np.ix_(rows, rows)] = part.cov
        return covariance

    def _quantile(self, q: Array) -> Array:
        return self._each(lambda rows, part: part.quantile(q[rows]))

    def _cdf(self, y: Array) -> Array:
        return self._each(lambda rows, part: part.cdf(y[rows]))

    def _log_prob(self, y: Array) -> Array:
        return self._each(lambda rows, part: part.log_prob(y[rows]))

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return self._each(lambda _, part: part._sample(count, rng))

    def _linear(self, A: Array) -> Distribution:
        return Empirical.of_linear(self, A)
