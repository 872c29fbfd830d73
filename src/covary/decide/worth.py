"""The worth of a trial at any point: its expected gain, times the chance that it counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary.decide.acquisitions import Acquisition, log_total
from covary.decide.belief import Belief
from covary.decide.pareto import log_expected_area
from covary.numerics import Array
from covary.numerics.threads import blocks

# The log of one factor at some points, and a function that gives its gradient there.
Factor = Callable[[Array], tuple[Array, Callable[[], Array]]]

_POINTS_A_BLOCK = 1024


@dataclass(frozen=True)
class Worth:
    factors: list[Factor]

    def __call__(self, points: Array) -> Array:
        out = np.zeros(len(points))
        for rows in blocks(len(points), _POINTS_A_BLOCK):
            for factor in self.factors:
                out[rows] += factor(points[rows])[0]
        return out

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        value, gradient = np.zeros(len(points)), np.zeros(points.shape)
        for factor in self.factors:
            part, slope = factor(points)
            value += part
            gradient += slope()
        return value, gradient


def averaged(acquisition: Acquisition, belief: Belief, best: Array) -> Factor:
    """The acquisition's mean over the belief's scenarios, each with its own best value."""

    def factor(points: Array) -> tuple[Array, Callable[[], Array]]:
        mean, std, pullback = belief.moments(points)
        worth, by_mean, by_std = acquisition(mean, std, best)
        if worth.shape[1] == 1:
            return worth[:, 0], lambda: pullback(by_mean, by_std)
        total, shares = log_total(worth)
        return total - np.log(worth.shape[1]), lambda: pullback(
            shares * by_mean, (shares * by_std).sum(axis=1, keepdims=True)
        )

    return factor


def area(beliefs: list[Belief], corners: Array, worst: Array) -> Factor:
    """The area that two objectives are expected to add to their front."""

    def factor(points: Array) -> tuple[Array, Callable[[], Array]]:
        means, stds, pullbacks = zip(*(belief.moments(points) for belief in beliefs), strict=True)
        total, by_means, by_stds = log_expected_area(list(means), list(stds), corners, worst)
        return total, lambda: np.add(*(pullbacks[k](by_means[k], by_stds[k]) for k in (0, 1)))

    return factor
