"""An equal mixture: one component for each draw of the hyperparameters."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from covary.distributions.base import Distribution
from covary.distributions.inversion import invert
from covary.distributions.side_by_side import SideBySide
from covary.numerics import Array


class Mixture(Distribution):
    def __init__(self, components: Sequence[Distribution]) -> None:
        self.components, self.whole = components, components[0].whole
        self.mean = self._average(lambda c: c.mean)
        self.var = self._average(lambda c: c.var + (c.mean - self.mean) ** 2)

    def _average(self, read: Callable[[Distribution], Array]) -> Array:
        return reduce(np.add, map(read, self.components)) / len(self.components)

    @classmethod
    def of(cls, components: Sequence[Distribution]) -> Distribution:
        if isinstance(components[0], SideBySide):
            columns = zip(*(c.columns for c in components), strict=True)  # type: ignore[attr-defined]
            return SideBySide([cls.of(column) for column in columns])
        return components[0] if len(components) == 1 else cls(components)

    @property
    def probabilities(self) -> Array:
        """Of each class, if the components are `Classes`."""
        return self._average(lambda c: c.probabilities)  # type: ignore[attr-defined]

    @property
    def cov(self) -> Array:
        offsets = np.array([c.mean - self.mean for c in self.components])
        return self._average(lambda c: c.cov) + offsets.T @ offsets / len(offsets)

    def _cdf(self, y: Array) -> Array:
        return self._average(lambda c: c._cdf(y))

    def _log_prob(self, y: Array) -> Array:
        each = [c._log_prob(y) for c in self.components]
        return logsumexp(each, axis=0) - np.log(len(each))

    def _bracket(self, q: Array) -> Array:
        low, high = np.swapaxes([c._bracket(q) for c in self.components], 0, 1)
        return np.array([low.min(axis=0), high.max(axis=0)])

    def _quantile(self, q: Array) -> Array:
        return invert(self, q, *self._bracket(q))

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        owner = rng.integers(len(self.components), size=count)
        draws = np.empty((count, len(self)))
        for k in np.unique(owner):
            draws[owner == k] = self.components[k]._sample(int((owner == k).sum()), rng)
        return draws

    def _linear(self, A: Array) -> Distribution:
        return Mixture([c._linear(A) for c in self.components])
