"""An equal mixture: one component for each draw of the hyperparameters."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from covary.distributions.base import Distribution
from covary.numerics import Array


class Mixture(Distribution):
    def __init__(self, components: Sequence[Distribution]) -> None:
        self.components = components
        self.mean = self._average(lambda c: c.mean)
        self.var = self._average(lambda c: c.var + (c.mean - self.mean) ** 2)

    def _average(self, read: Callable[[Distribution], Array]) -> Array:
        return reduce(np.add, map(read, self.components)) / len(self.components)

    @classmethod
    def of(cls, components: Sequence[Distribution]) -> Distribution:
        return components[0] if len(components) == 1 else cls(components)

    @property
    def cov(self) -> Array:
        offsets = np.array([c.mean - self.mean for c in self.components])
        return self._average(lambda c: c.cov) + offsets.T @ offsets / len(offsets)

    def _cdf(self, y: Array) -> Array:
        return self._average(lambda c: c._cdf(y))

    def _log_prob(self, y: Array) -> Array:
        each = [c._log_prob(y) for c in self.components]
        return logsumexp(each, axis=0) - np.log(len(each))

    def _quantile(self, q: Array) -> Array:
        """Newton's method, kept between the lowest and highest of the components' quantiles."""
        each = np.array([c._quantile(q) for c in self.components])
        low, y, high = each.min(axis=0), each.mean(axis=0), each.max(axis=0)
        tolerance = 1e-9 * (high - low) + 4 * np.spacing(np.abs(y))
        last = np.full(len(y), np.inf)
        for _ in range(100):
            excess = self._cdf(y) - q
            low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
            with np.errstate(all="ignore"):
                newton = y - excess * np.exp(-self._log_prob(y))
            shrinking = np.abs(newton - y) <= np.maximum(0.7 * last, tolerance)
            better = np.where(
                (newton >= low) & (newton <= high) & shrinking, newton, (low + high) / 2
            )
            y, last = better, np.abs(better - y)
            if (last <= tolerance).all():
                break
        return y

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        owner = rng.integers(len(self.components), size=count)
        draws = np.empty((count, len(self)))
        for k in np.unique(owner):
            draws[owner == k] = self.components[k]._sample(int((owner == k).sum()), rng)
        return draws

    def _linear(self, A: Array) -> "Mixture":
        return Mixture([c._linear(A) for c in self.components])
