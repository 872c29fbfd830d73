"""Two objectives, both minimised: their front, and what a trial may add to the area behind it."""

import numpy as np

from covary.decide.acquisitions import log_expected_improvement, log_total
from covary.numerics import Array, Indices


def front(losses: Array) -> Indices:
    """The rows that no other beats on both, from the best in the first to the best in the second.

    >>> front(np.array([[2.0, 2.0], [3.0, 1.0], [1.0, 2.0]]))
    array([2, 1])
    """
    order = np.lexsort(losses.T[::-1])
    second = losses[order, -1]
    return order[second < np.minimum.accumulate(np.append(np.inf, second))[:-1]]


def reference(losses: Array) -> Array:
    """The corner from which area is counted: somewhat worse than the front's two ends."""
    best = losses[front(losses)]
    return best.max(axis=0) + 0.1 * np.ptp(best, axis=0) + 0.05 * np.ptp(losses, axis=0) + 1e-6


def log_expected_area(
    means: list[Array], stds: list[Array], corners: Array, worst: Array
) -> tuple[Array, list[Array], list[Array]]:
    """The log expected hypervolume improvement over a front, and its derivatives.

    What the front leaves open is a row of strips, strip i from uᵢ₋₁ to uᵢ and below vᵢ. With
    ψ(t) = E max(t − f, 0), independent objectives gain Σ (ψ₁(uᵢ) − ψ₁(uᵢ₋₁)) ψ₂(vᵢ)
    (Emmerich et al. 2011).
    """
    u, v = np.append(corners[:, 0], worst[0]), np.append(worst[1], corners[:, 1])
    left, *by_left = log_expected_improvement(means[0], stds[0], u)
    below, *by_below = log_expected_improvement(means[1], stds[1], v)
    ratio = np.exp(np.minimum(-np.diff(left, axis=1, prepend=-np.inf), -1e-15))
    total, shares = log_total(left + np.log1p(-ratio) + below)
    weights = shares / (1 - ratio)
    weights[:, :-1] -= (weights * ratio)[:, 1:]
    by_mean, by_std = (
        [(weights * first).sum(axis=1, keepdims=True), (shares * second).sum(axis=1, keepdims=True)]
        for first, second in zip(by_left, by_below, strict=True)
    )
    return total, by_mean, by_std
