"""Quantiles from a distribution function, between ends that are known to hold them."""

import numpy as np

from covary.distributions.base import Distribution
from covary.numerics import Array


def invert(distribution: Distribution, q: Array, low: Array, high: Array) -> Array:
    return (_bisect if distribution.whole else _newton)(distribution, q, low, high)


def _bisect(distribution: Distribution, q: Array, low: Array, high: Array) -> Array:
    """The least whole number whose distribution function reaches q."""
    for _ in range(64):
        if not (low < high).any():
            break
        middle = np.floor((low + high) / 2)
        short = (distribution._cdf(middle) < q) & (low < high)
        low, high = np.where(short, middle + 1, low), np.where(short, high, middle)
    return high


def _newton(distribution: Distribution, q: Array, low: Array, high: Array) -> Array:
    y, last = (low + high) / 2, np.full(len(low), np.inf)
    width = high - low
    for _ in range(100):
        excess = distribution._cdf(y) - q
        low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
        with np.errstate(all="ignore"):
            inverse_density = np.exp(-distribution._log_prob(y))
            newton = y - excess * inverse_density
        tolerance = 1e-9 * np.fmin(width, inverse_density) + 4 * np.spacing(np.abs(y))
        shrinking = np.abs(newton - y) <= np.maximum(0.7 * last, tolerance)
        better = np.where((newton >= low) & (newton <= high) & shrinking, newton, (low + high) / 2)
        y, last = better, np.abs(better - y)
        if (last <= tolerance).all():
            break
    return y
