"""Scores of any predictive distribution against what was observed, one for each row."""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import erf

from covary.distributions import Distribution, Normal
from covary.numerics import Array

_EDGES = (1e-6, 1e-3, 0.05, 0.3, 0.7, 0.95, 1 - 1e-3, 1 - 1e-6)
_NODES, _WEIGHTS = leggauss(6)
_MOST_COUNTS = 300  # a wider staircase is as good as smooth


def crps(predicted: Distribution, y: Any) -> Array:
    """The continuous ranked probability score, ∫ (F(x) − [x ≥ y])² dx, in the units of y.

    Lower is better. For a prediction without spread it is the absolute error.

    >>> crps(Normal.independent_rows(np.zeros(2), np.array([1.0, 0.0])), [0, 3]).round(4)
    array([0.2337, 3.    ])
    """
    y = np.broadcast_to(np.asarray(y, dtype=float), len(predicted))
    if isinstance(predicted, Normal):  # Gneiting & Raftery (2007), equation 21
        scale = np.maximum(predicted.std, 1e-100)
        z = np.clip((y - predicted.mean) / scale, -40, 40)
        spread = scale * (np.sqrt(2) * np.exp(-z * z / 2) - 1) / np.sqrt(np.pi)
        return (y - predicted.mean) * erf(z / np.sqrt(2)) + spread
    edges = np.array([predicted.quantile(q) for q in _EDGES])
    low, high = edges[0], edges[-1]
    inside = np.clip(y, low, high)
    total = _quadrature(predicted, np.sort([*edges, inside], axis=0), inside)
    if predicted.whole and (narrow := high - low <= _MOST_COUNTS).any():
        steps = range(int((high - low)[narrow].max()))
        counts = (np.minimum(low + step, high) for step in steps)
        exact = sum(_step_area(predicted.cdf(k), inside - k) * (k < high) for k in counts)
        total = np.where(narrow, exact, total)
    return total + np.abs(y - inside)


def _quadrature(predicted: Distribution, edges: Array, y: Array) -> Array:
    """Gauss–Legendre between the edges. y is one of them, so no piece holds the jump."""
    total = np.zeros(len(y))
    for start, width in zip(edges, np.diff(edges, axis=0), strict=False):
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            x = start + width * (node + 1) / 2
            total += weight * width / 2 * (predicted.cdf(x) - (start >= y)) ** 2
    return total


def _step_area(height: Array, offset: Array) -> Array:
    """Over one step of the staircase, which starts `offset` before y."""
    below = np.clip(offset, 0, 1)
    return below * height**2 + (1 - below) * (1 - height) ** 2
