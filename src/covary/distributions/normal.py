"""The multivariate normal, whose covariance is worked out only when something needs it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from covary.distributions.base import Distribution
from covary.numerics import LOG_2PI, Array
from covary.numerics.linalg import covariance_root
from covary.numerics.memory import require_memory
from covary.numerics.threads import own_threads


class Shared(Protocol):
    """The part of a normal's scatter that ties its rows together."""

    def covariance(self, A: Array | None) -> Array:
        """Of this part, or of A times it."""

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        """Draws of it, one a row."""


@dataclass(frozen=True)
class Factor:
    """The covariance R Rᵀ."""

    R: Array

    def covariance(self, A: Array | None) -> Array:
        R = self.R if A is None else A @ self.R
        require_joint_memory(len(R))
        return R @ R.T

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, self.R.shape[1])) @ self.R.T


def require_joint_memory(rows: int) -> None:
    require_memory(
        4.0 * rows**2,
        f"The joint covariance of {rows:,} rows",
        "Ask for fewer rows at once; means and intervals have no such limit.",
    )


class Normal(Distribution):
    """A `shared` part of variance `shared_var`, plus an `independent` variance for each row."""

    def __init__(self, mean: Array, shared: Shared, shared_var: Array, independent: Array) -> None:
        self.mean, self.var = mean, shared_var + independent
        self.shared, self.independent = shared, independent

    @classmethod
    def from_root(cls, mean: Array, R: Array, independent: Array | float = 0.0) -> Normal:
        return cls(mean, Factor(R), np.einsum("ij,ij->i", R, R), independent + np.zeros(len(R)))

    @classmethod
    def independent_rows(cls, mean: Array, var: Array) -> Normal:
        zeros = np.zeros(mean.shape)
        return cls(mean, Factor(np.zeros((len(mean), 0))), zeros, var + zeros)

    def shifted(self, by: Array) -> Normal:
        return Normal(self.mean + by, self.shared, self.var - self.independent, self.independent)

    @property
    def cov(self) -> Array:
        with own_threads:
            covariance = self.shared.covariance(None)
        np.fill_diagonal(covariance, self.var)
        return covariance

    @property
    def _scale(self) -> Array:
        return np.maximum(self.std, 1e-100)  # a value known exactly still has a density

    def _quantile(self, q: Array) -> Array:
        return self.mean + self.std * ndtri(q)

    def _cdf(self, y: Array) -> Array:
        return ndtr((y - self.mean) / self._scale)

    def _log_prob(self, y: Array) -> Array:
        scale = self._scale
        return -0.5 * (((y - self.mean) / scale) ** 2 + LOG_2PI) - np.log(scale)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        draws = self.mean + self.shared.deviations(count, rng)
        return draws + np.sqrt(self.independent) * rng.standard_normal(draws.shape)

    def _linear(self, A: Array) -> Normal:
        covariance = self.shared.covariance(A) + (A * self.independent) @ A.T
        return Normal.from_root(A @ self.mean, covariance_root(covariance))
