"""Draws that glide as a slider moves, where a model's own `sample` is free to jump."""

import numpy as np
from scipy.linalg import cholesky

from covary.numerics import Array

_ROUNDING = 1e-9  # of the prior variance


def steady_draws(mean: Array, covariance: Array, prior_variance: float, count: int) -> Array:
    """The same normal numbers every time, through a root that is continuous in the covariance."""
    upper = cholesky(covariance + _ROUNDING * prior_variance * np.eye(len(mean)))
    return mean + np.random.default_rng(16).standard_normal((count, len(mean))) @ upper
