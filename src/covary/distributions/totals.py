"""Draws of a few weighted totals of many rows, without a factor of their whole covariance."""

from typing import Any

import numpy as np

from covary.distributions.base import Distribution
from covary.distributions.mixture import Mixture
from covary.distributions.normal import Normal
from covary.distributions.warped import Warped
from covary.numerics import Array
from covary.numerics.threads import own_threads, parallel_map

# The change in a warp's log slope over ±2 standard deviations. Taking such a warp as straight
# moves the ends of a 95% interval by 0.07 of one, which is half the error of 400 draws.
_SLIGHT_BEND = 0.2


@own_threads
def draw_totals(source: Distribution, A: Array, count: int, rng: np.random.Generator) -> Array:
    """Of A y, one a row."""
    parts = source.components if type(source) is Mixture else [source]
    if not (2 * len(A) <= len(source) and all(map(_is_nearly_normal, parts))):
        return source.sample(count, rng) @ A.T
    return Mixture.of(parallel_map(lambda part: _as_normal(part, A), parts)).sample(count, rng)


def _is_nearly_normal(part: Distribution) -> bool:
    if not isinstance(part, Warped):
        return type(part) is Normal
    ends = part.warp.inverse(part.base.mean + np.outer([-2, 2], part.base.std))
    return bool(np.abs(np.subtract(*part.warp.log_slope(ends))).mean() < _SLIGHT_BEND)


def _as_normal(part: Any, A: Array) -> Distribution:
    """A warped row keeps its mean and variance, and the correlations from before the warp."""
    if not isinstance(part, Warped):
        return part._linear(A)
    total = part.base._linear(A * (part.std / np.maximum(part.base.std, 1e-100)))
    return total.shifted(A @ part.mean - total.mean)
