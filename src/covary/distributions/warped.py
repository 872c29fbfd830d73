"""A normal on a warped scale, seen in the user's units."""

import math

import numpy as np
from numpy.polynomial import hermite_e

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.normal import Normal
from covary.numerics import Array
from covary.numerics.threads import blocks, parallel_map
from covary.warps import Log, Warp

NODES, _WEIGHTS = hermite_e.hermegauss(24)
_WEIGHTS /= _WEIGHTS.sum()
_ORDER = 12  # of the Hermite series for covariances


def mehler(base: Normal, values: Array) -> Array:
    """The covariance of a function of each row, from its values at `NODES`, off the diagonal.

    It is Σₖ cₖ cₖᵀ ρᵏ, with c the coefficients in the orthonormal Hermite polynomials.
    """
    norms = np.sqrt([math.factorial(k) for k in range(1, _ORDER + 1)])
    basis = hermite_e.hermevander(NODES, _ORDER)[:, 1:] / norms
    hermite = (values - (values @ _WEIGHTS)[:, None]) @ (_WEIGHTS[:, None] * basis)
    scale = np.maximum(base.std, 1e-100)
    correlation = np.clip(base.cov / scale / scale[:, None], -1, 1)
    covariance = np.zeros_like(correlation)
    for coefficients in hermite.T[::-1]:
        covariance += np.outer(coefficients, coefficients)
        covariance *= correlation
    return covariance


class Warped(Distribution):
    """warp.inverse(w), with w normal. Its moments come from Gauss–Hermite quadrature."""

    def __init__(self, base: Normal, warp: Warp) -> None:
        self.base, self.warp = base, warp
        self.mean, self.var = np.empty(len(base)), np.empty(len(base))

        def integrate(rows: slice) -> None:
            values = self._at_nodes(rows)
            self.mean[rows] = values @ _WEIGHTS
            self.var[rows] = (values - self.mean[rows, None]) ** 2 @ _WEIGHTS

        parallel_map(integrate, blocks(len(base), 2048))

    @classmethod
    def of(cls, base: Normal, warp: Warp) -> Distribution:
        if isinstance(warp, Log):
            return LogNormal(base, warp)
        return cls(base, warp) if warp else base

    def _at_nodes(self, rows: slice) -> Array:
        mean, var = self.base.mean[rows, None], self.base.var[rows, None]
        return self.warp.inverse(mean + np.sqrt(var) * NODES)

    @property
    def cov(self) -> Array:
        covariance = mehler(self.base, self._at_nodes(slice(None)))
        np.fill_diagonal(covariance, self.var)
        return covariance

    def _quantile(self, q: Array) -> Array:
        return self.warp.inverse(self.base._quantile(q))

    def _cdf(self, y: Array) -> Array:
        return self.base._cdf(self.warp.forward(y))

    def _log_prob(self, y: Array) -> Array:
        return self.base._log_prob(self.warp.forward(y)) + self.warp.log_slope(y)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.warp.inverse(self.base._sample(count, rng))

    def _linear(self, A: Array) -> Distribution:
        return Empirical.of_linear(self, A)


class LogNormal(Warped):
    """exp(w). Its moments have a closed form, and quadrature would miss a wide one's tail."""

    def __init__(self, base: Normal, warp: Log) -> None:
        self.base, self.warp = base, warp
        with np.errstate(over="ignore"):
            self.mean = np.exp(base.mean + base.var / 2)
            self.var = np.exp(2 * (base.mean + base.var)) * -np.expm1(-base.var)

    @property
    def cov(self) -> Array:
        return np.outer(self.mean, self.mean) * np.expm1(self.base.cov)
