"""What a trial is worth, on the log scale, to one who minimises.

Each function takes the mean and spread of f and the best value so far, and returns the worth and
its derivatives in the mean and the spread. Logarithms keep a slope where the worth itself would
underflow, and let the chances of meeting constraints simply be added.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, log_ndtr

from covary.numerics import LOG_2PI, Array

Worth = tuple[Array, Array, Array]
Acquisition = Callable[[Array, Array, Array], Worth]

_CERTAIN = 8.0  # from here on, Φ(z) is 1 to rounding
_FAR = -1e3  # from here on 1 + z Φ/φ cancels, and its series is exact to rounding
_SHARPENING = 0.35
_CONFIDENCE = 2.0  # standard deviations
_SOFTNESS = 1e-3  # of the outcome's range


def _mills(z: Array) -> Array:
    """Φ(z) / φ(z)."""
    return np.sqrt(np.pi / 2) * erfcx(z * -np.sqrt(0.5))


def log_expected_improvement(mean: Array, std: Array, best: Array) -> Worth:
    """log E max(best − f, 0), which stays accurate far in the tail (Ament et al. 2023).

    >>> round(float(log_expected_improvement(40.0, 1.0, 0.0)[0]), 6)
    -808.298568
    """
    z = np.divide(best - mean, std)
    near, excess = np.minimum(z, _CERTAIN), np.maximum(z / _CERTAIN, 1)
    square, ratio = near * near, _mills(near)
    inverse = 1 / np.maximum(square, 1)
    factor = np.where(near < _FAR, inverse * (1 - 3 * inverse), 1 + near * ratio) * excess * std
    return np.log(factor) - 0.5 * (square + LOG_2PI), -ratio / factor, 1 / factor


def log_chance_below(mean: Array, std: Array, limit: Array) -> Worth:
    """log P(f < limit)."""
    z = (limit - mean) / std
    by_mean = -1 / (std * _mills(np.minimum(z, 30)))
    return log_ndtr(z), by_mean, by_mean * z


def log_chance_above(mean: Array, std: Array, limit: Array) -> Worth:
    chance, by_mean, by_std = log_chance_below(-mean, std, -limit)
    return chance, -by_mean, by_std


def log_chance_of_success(mean: Array, std: Array, limit: Array, noise: float = 0.01) -> Worth:
    """From a model of 1 for failure and 0 for success.

    It is sharper than the model's own chance. Nothing is ever learned of the objective where
    trials fail, so the hope of a gain there would otherwise outweigh any modest risk.
    """
    spread = np.sqrt(std * std + noise)
    chance, by_mean, by_spread = log_chance_below(mean, _SHARPENING * spread, limit)
    return chance, by_mean, by_spread * _SHARPENING * std / spread


def confidence_bound(mean: Array, std: Array, best: Array) -> Worth:
    """How far the optimistic bound is below the best, made positive by a soft maximum with 0."""
    worth, by_bound, _ = log_expected_improvement(
        mean - _CONFIDENCE * std, np.array(_SOFTNESS), best
    )
    return worth, by_bound, -_CONFIDENCE * by_bound


def thompson(mean: Array, std: Array, best: Array) -> Worth:
    """The mean is a drawn function, and is taken at its word."""
    worth, by_mean, _ = confidence_bound(mean, 0 * std, best)
    return worth, by_mean, 0 * by_mean


ACQUISITIONS: dict[str, Acquisition] = {
    "nei": log_expected_improvement,  # averaged over what the best values may truly be
    "ei": log_expected_improvement,
    "ucb": confidence_bound,
    "thompson": thompson,
}


def log_total(terms: Array) -> tuple[Array, Array]:
    """The log of each row's sum of exponentials, and each term's share of it."""
    top = terms.max(axis=1, keepdims=True)
    shares = np.exp(terms - top)
    total = shares.sum(axis=1, keepdims=True)
    return (top + np.log(total))[:, 0], shares / total
