"""Several values for each row, such as the latent function of each class."""

from collections.abc import Callable, Sequence

import numpy as np

from covary.distributions.base import Distribution
from covary.numerics import Array


class SideBySide(Distribution):
    """Independent `columns`. Every result has one more axis, the last, with an entry for each."""

    def __init__(self, columns: Sequence[Distribution]) -> None:
        self.columns = columns
        self.mean, self.var = self._each(lambda c: c.mean), self._each(lambda c: c.var)

    def _each(self, read: Callable[[Distribution], Array]) -> Array:
        return np.stack([read(column) for column in self.columns], axis=-1)

    @property
    def cov(self) -> Array:
        return self._each(lambda c: c.cov)

    def _at(self, function: Callable[[Array], Array], y: object) -> Array:
        return function(self._per_row(y, "y"))

    def _quantile(self, q: Array) -> Array:
        return self._each(lambda c: c._quantile(q))

    def _cdf(self, y: Array) -> Array:
        return self._each(lambda c: c.cdf(y))

    def _log_prob(self, y: Array) -> Array:
        return self._each(lambda c: c.log_prob(y))

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return self._each(lambda c: c._sample(count, rng))

    def _linear(self, A: Array) -> SideBySide:
        return SideBySide([column._linear(A) for column in self.columns])
