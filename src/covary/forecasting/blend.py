"""A weighted mixture, and the heavy tails that a forecast's own record calls for."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.empirical import Empirical
from covary.distributions.normal import Factor, Shared
from covary.distributions.warped import Warped
from covary.numerics import Array
from covary.numerics.linalg import covariance_root
from covary.warps import Warp

_NODES = np.array([-(3**0.5), 0.0, 3**0.5])  # Gauss–Hermite
_WEIGHTS = np.array([1 / 6, 2 / 3, 1 / 6])
_DOUBTS = np.array([0.55, 0.75, 1.0])
_FEWEST_RECENT = 12
_PLAIN = Warp()


class _Stack(Warped):
    """For `_cdf` and `_log_prob`, which broadcast."""

    def __init__(self, normals: Sequence[Normal], warp: Warp) -> None:
        mean, var = np.array([[n.mean, n.var] for n in normals]).swapaxes(0, 1)
        self.base, self.warp = Normal(mean, normals[0].shared, var, np.zeros(1)), warp


class Blend(Mixture):
    def __init__(
        self, components: Sequence[Distribution], weights: Array, floor: float = -np.inf
    ) -> None:
        self.weights, self.floor = weights / weights.sum(), floor
        super().__init__(components)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """No value is below the `floor`, so an interval holds as many without that part."""
        lower, upper = super().interval(level)
        return np.maximum(lower, np.minimum(self.floor, self.mean)), upper

    def _average(self, read: Callable[[Distribution], Array]) -> Array:
        return reduce(
            np.add, map(np.multiply, self.weights, map(read, self.components), strict=True)
        )

    _by_row = _average  # a plain mixture's shortcut weighs every component alike

    @property
    def cov(self) -> Array:
        return self._average(lambda c: c.cov + np.outer(c.mean - self.mean, c.mean - self.mean))

    @cached_property
    def _stacks(self) -> list[tuple[Array, Distribution]]:
        """Normals under one warp are evaluated as one array, with a component in each row."""
        groups: dict[Warp, list[tuple[float, Normal]]] = defaultdict(list)
        stacks: list[tuple[Array, Distribution]] = []
        for weight, component in zip(self.weights, self.components, strict=True):
            if isinstance(base := getattr(component, "base", component), Normal):
                groups[getattr(component, "warp", _PLAIN)].append((weight, base))
            else:
                stacks.append((np.array([weight]), component))
        for warp, group in groups.items():
            weights, normals = zip(*group, strict=True)
            stacks.append((np.array(weights), _Stack(normals, warp)))
        return stacks

    def _cdf(self, y: Array) -> Array:
        return reduce(np.add, (w @ np.atleast_2d(stack._cdf(y)) for w, stack in self._stacks))

    def _log_prob(self, y: Array) -> Array:
        each = [np.log(w)[:, None] + stack._log_prob(y) for w, stack in self._stacks]
        return np.logaddexp.reduce(np.vstack(each), axis=0)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        counts = zip(self.components, rng.multinomial(count, self.weights), strict=True)
        return rng.permutation(np.vstack([c._sample(int(k), rng) for c, k in counts if k]))

    def _linear(self, A: Array) -> Distribution:
        if not all(isinstance(c, Normal) for c in self.components):
            return Empirical.of_linear(self, A)  # one set of draws serves every component
        return Blend([c._linear(A) for c in self.components], self.weights)


@dataclass(frozen=True)
class Factored:
    """A `Shared` scatter of few rows. Its own draws would run along the whole history."""

    shared: Shared

    @cached_property
    def _factor(self) -> Factor:
        return Factor(covariance_root(self.shared.covariance(None)))

    def covariance(self, A: Array | None) -> Array:
        return self._factor.covariance(A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return self._factor.deviations(count, rng)


@dataclass(frozen=True)
class Scaled:
    """A `Shared` scatter, times a factor."""

    shared: Shared
    factor: float

    def covariance(self, A: Array | None) -> Array:
        return self.factor**2 * self.shared.covariance(A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return self.factor * self.shared.deviations(count, rng)


@dataclass(frozen=True)
class Tails:
    """The future may be calmer or wilder than the past: its variance is the model's times a
    log-normal factor. And a row may be an outlier, as often as past rows were."""

    factor: float = 1.0  # the median
    doubt: float = 0.0  # the standard deviation of its logarithm
    outlier_share: float = 0.0
    outlier_excess: float = 0.0

    @classmethod
    def learn(cls, surprises: Array, excess: Array) -> Tails:
        """From standardised errors one step ahead. The later ones count for more."""
        outlying = excess > 0
        squares = surprises[~outlying] ** 2
        age = np.arange(len(squares))[::-1] / max(len(squares) / 5, _FEWEST_RECENT)
        recent = np.exp(-age) @ squares / np.exp(-age).sum()
        factor = float(np.sqrt(np.clip(recent / (squares.mean() or 1.0), 0.1, 10)))
        factor *= 1 + 3 / len(squares)  # few errors understate the next
        variances = (squares.mean() or 1.0) * np.exp(np.outer(_DOUBTS, _NODES))
        variances /= (np.exp(np.outer(_DOUBTS, _NODES)) @ _WEIGHTS)[:, None]
        density = np.exp(-0.5 * squares[-5000:, None, None] / variances) / np.sqrt(variances)
        doubt = float(_DOUBTS[np.log(density @ _WEIGHTS + 1e-300).sum(axis=0).argmax()])
        size = float(excess[outlying].mean()) if outlying.any() else 0.0
        return cls(factor * float(np.exp(-0.5 * doubt**2)), doubt, float(outlying.mean()), size)

    def cases(self) -> list[tuple[float, float, float]]:
        """Each as its weight, its factor on the variance, and its excess noise."""
        factors, weights = self.factor * np.exp(self.doubt * _NODES), _WEIGHTS
        cases = [
            (w * (1 - self.outlier_share), f, 0.0) for w, f in zip(weights, factors, strict=True)
        ]
        return cases + [(self.outlier_share, self.factor, self.outlier_excess)] * bool(
            self.outlier_share
        )
