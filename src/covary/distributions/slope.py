"""The slope of a function that is normal on a warped scale."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import logsumexp, ndtr, ndtri

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.normal import Normal
from covary.numerics import LOG_2PI, Array
from covary.warps import Warp

_DRAWS = 4000  # for the correlations between rows

Stretch = Callable[[Array], Array]


def _rule(count: int) -> tuple[Array, Array]:
    nodes, weights = hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()


_NODES, _WEIGHTS = _rule(40)
_NOISE_RULE = _rule(12)


def through_warp(warp: Warp, noise: Callable[[Array], Array]) -> Stretch:
    """For E[warp.inverse(f + noise(z))], with z a standard normal."""
    shifts, weights = noise(_NOISE_RULE[0]), _NOISE_RULE[1]

    def stretch(level: Array) -> Array:
        total = np.zeros_like(level)
        for shift, weight in zip(shifts, weights, strict=True):
            total += weight * np.exp(-warp.log_slope(warp.inverse(level + shift)))
        return total

    return stretch


def through_response(response: Stretch) -> Stretch:
    """For a likelihood's mean given f, whose f has no unit."""
    return lambda level: (response(level + 1e-4) - response(level - 1e-4)) / 2e-4


class StretchedSlope(Distribution):
    """The slope of a rising function of f, which is f′ times a stretch that depends on f.

    `joint` is of f at each row and then f′ at each row, and `cross` their covariance in a row.
    Given f the slope is normal, so quadrature over f makes it a mixture of normals.
    """

    def __init__(self, joint: Normal, cross: Array, stretch_at: Stretch) -> None:
        self.joint, self.stretch = joint, stretch_at
        (level, slope), (level_std, slope_std) = np.split(joint.mean, 2), np.split(joint.std, 2)
        shared = np.clip(cross / np.maximum(level_std, 1e-100), -slope_std, slope_std)
        stretch = self.stretch(level + np.outer(_NODES, level_std))
        self.centres = stretch * (slope + np.outer(_NODES, shared))
        self.widths = np.maximum(stretch * np.sqrt(slope_std**2 - shared**2), 1e-100)
        self.mean = _WEIGHTS @ self.centres
        self.var = _WEIGHTS @ (self.widths**2 + (self.centres - self.mean) ** 2)

    @property
    def cov(self) -> Array:
        draws = self.sample(_DRAWS)
        draws -= draws.mean(axis=0)
        draws *= self.std / np.maximum(np.linalg.norm(draws, axis=0), 1e-100)
        return draws.T @ draws

    def _cdf(self, y: Array) -> Array:
        return _WEIGHTS @ ndtr((y - self.centres) / self.widths)

    def _log_prob(self, y: Array) -> Array:
        each = -0.5 * (((y - self.centres) / self.widths) ** 2 + LOG_2PI) - np.log(self.widths)
        return logsumexp(each + np.log(_WEIGHTS)[:, None], axis=0)

    def _quantile(self, q: Array) -> Array:
        each = self.centres + self.widths * ndtri(q)
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(50):
            middle = (low + high) / 2
            below = self._cdf(middle) < q
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        level, slope = np.split(self.joint._sample(count, rng), 2, axis=1)
        return self.stretch(level) * slope

    def _linear(self, A: Array) -> Distribution:
        return Empirical.of_linear(self, A)
