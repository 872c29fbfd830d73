"""Averages over a normal of a function with one feature, which may be far narrower than it.

Gauss–Hermite nodes step over such a feature. These are the trapezoid rule in t, where
z = centre + width · sinh t: dense at the feature, and ever sparser out to the normal's tails.
"""

from collections.abc import Callable

import numpy as np

from covary.numerics import LOG_2PI, Array

NEAR = 3.5  # standard deviations, within which nodes about a feature also cover the normal's bulk
_REACH = 7.5
_STEPS = np.linspace(0, 1, 44)[:, None]
_ZOOM = np.linspace(0, 1, 17)[:, None]


def nodes(centre: Array, width: Array) -> tuple[Array, Array]:
    """Standard normal nodes along the first axis, and the logarithms of their weights."""
    first = np.arcsinh((np.minimum(centre, 0) - _REACH - centre) / width)
    last = np.arcsinh((np.maximum(centre, 0) + _REACH - centre) / width)
    rising = np.exp(first + (last - first) * _STEPS)
    z = centre + 0.5 * width * (rising - 1 / rising)
    spacing = 0.5 * width * (last - first) / (len(_STEPS) - 1) * (rising + 1 / rising)
    return z, np.log(spacing) - 0.5 * (z * z + LOG_2PI)


def peak(function: Callable[[Array], Array], start: Array, stop: Array, zooms: int = 5) -> Array:
    """Where each row's function is highest between two ends. Each zoom is eight times finer."""
    for _ in range(zooms):
        grid = start + (stop - start) * _ZOOM
        best = np.nan_to_num(function(grid), nan=-np.inf).argmax(axis=0)
        around = np.clip(best + np.array([[-1], [1]]), 0, len(grid) - 1)
        start, stop = np.take_along_axis(grid, around, axis=0)
    return 0.5 * (start + stop)


def normalised(log_weights: Array) -> tuple[Array, Array]:
    """Weights that sum to one along the first axis, and the logarithm of what they summed to."""
    highest = np.maximum(log_weights.max(axis=0), -1e300)
    weights = np.exp(np.maximum(log_weights - highest, -700))
    total = weights.sum(axis=0)
    return weights / total, highest + np.log(total)
