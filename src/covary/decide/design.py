"""The first trials, which spread out because nothing is known yet."""

import numpy as np

from covary.decide.space import Space
from covary.numerics import Array

_MOST_TRIED = 200


def first_trials(space: Space) -> int:
    """How many results come before the model is trusted."""
    return min(5 + len(space) // 2, 10)


def least_crowded(space: Space, candidates: Array, tried: Array) -> int:
    """The middle, and then whatever shares least with earlier points in any of its coordinates.

    This is the maximum projection criterion (Joseph, Gul & Ba 2015), taken greedily. Ranges are
    closed into circles, or every point would be pushed to their ends.
    """
    if not len(tried):
        return int((((candidates - 0.5) * space.ordered) ** 2).sum(axis=1).argmin())
    gaps = np.abs(candidates[:, None] - tried[-_MOST_TRIED:]) % 1
    gaps = np.where(space.ordered, np.minimum(gaps, 1 - gaps), 0.5 * (gaps > 0))
    softness = np.array([1e-3 + (0.5 / d.count) ** 2 for d in space.dimensions])
    return int(np.exp(-2 * np.log(gaps**2 + softness).mean(axis=2)).sum(axis=1).argmin())
