"""An equal mixture: one component for each draw of the hyperparameters."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from covary.distributions.base import Distribution
from covary.distributions.inversion import invert
from covary.distributions.normal import Normal
from covary.distributions.side_by_side import SideBySide
from covary.numerics import Array

_MOST_STACKED = 2**15  # values; past that the interpreter's share of the time is slight


class Mixture(Distribution):
    def __init__(self, components: Sequence[Distribution]) -> None:
        self.components, self.whole = components, components[0].whole
        self._stacked = _stacked(components)
        self.mean = self._by_row(lambda c: c.mean)
        self.var = self._by_row(lambda c: c.var + (c.mean - self.mean) ** 2)

    def _average(self, read: Callable[[Distribution], Array]) -> Array:
        return reduce(np.add, map(read, self.components)) / len(self.components)

    def _by_row(self, read: Callable[[Distribution], Array]) -> Array:
        """The average of what each row tells by itself."""
        if self._stacked is None:
            return self._average(read)
        return read(self._stacked).sum(axis=0) / len(self.components)

    def _each(self, read: Callable[[Distribution], Array]) -> Array:
        """The same of each component, on a new first axis."""
        if self._stacked is None:
            return np.array([read(component) for component in self.components])
        return read(self._stacked)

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
        return self._by_row(lambda c: c._cdf(y))

    def _log_prob(self, y: Array) -> Array:
        each = self._each(lambda c: c._log_prob(y))
        top = np.where(np.isfinite(top := each.max(axis=0)), top, 0.0)
        with np.errstate(divide="ignore"):  # SciPy's logsumexp takes five times as long
            return top + np.log(np.exp(each - top).mean(axis=0))

    def _bracket(self, q: Array) -> Array:
        ends = self._each(lambda c: np.stack(list(c._bracket(q)), axis=-1))
        return np.array([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])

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


def _stacked(components: Sequence[Distribution]) -> Normal | None:
    """Normals of few rows as one, whose arrays have a first axis for the components."""
    small = len(components) * len(components[0]) <= _MOST_STACKED
    if not (small and all(type(component) is Normal for component in components)):
        return None
    means, variances = np.array([c.mean for c in components]), np.array([c.var for c in components])
    return Normal.independent_rows(means, variances)
