"""Draws of the hyperparameters from the Laplace approximation to their posterior."""

import numpy as np

from covary.inference.ensemble import Member
from covary.inference.objective import Mode
from covary.numerics import Array
from covary.solvers.base import NotCovariance

_TOLERATED = 2.0  # how many times the expected fall in log posterior a draw may show


def _count(rows: int) -> int:
    """Averaging matters less, and costs more, with each row."""
    if rows > 1000:
        return 0
    return 16 if rows <= 150 else 8 if rows <= 600 else 4


def draw(mode: Mode, rng: np.random.Generator) -> list[Member]:
    """Antithetic pairs along orthogonal directions, so that few draws have the right moments."""
    objective, size = mode.objective, len(mode.theta)
    count = _count(objective.evidence.work)
    if objective.beliefs.method != "average" or not count or not size:
        return []
    spreads, axes = np.linalg.eigh(mode.curvature)
    root = (
        axes / np.sqrt(np.maximum(spreads, 1 / 9)) @ axes.T
    )  # a flat direction gets a spread of 3
    left, _, right = np.linalg.svd(rng.standard_normal((count // 2, size)), full_matrices=False)
    half = left @ right * np.sqrt(max(size, count // 2))

    def visit(z: Array) -> Member:
        """Where the surface falls off far faster than a normal's, step back towards the mode."""
        allowed, step = _TOLERATED * 0.5 * z @ z + 1, root @ z
        for _ in range(3):
            theta = objective.beliefs.clip(mode.theta + step)
            try:
                posterior = objective.evidence.posterior(theta)
            except NotCovariance:
                break
            value = (
                objective.evidence.value(theta, posterior) + objective.beliefs.log_prior(theta)[0]
            )
            if mode.value - value <= allowed:
                return Member(theta, objective.evidence.space.process(theta), posterior)
            step = step * np.maximum(0.9 * np.sqrt(allowed / (mode.value - value)), 0.3)
        return Member.at(mode)

    return objective.evidence.each(visit, [*half, *-half])
