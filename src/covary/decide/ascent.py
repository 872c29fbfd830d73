"""BFGS from many starts at once, so that each step costs one call of the kernel."""

from collections.abc import Callable

import numpy as np

from covary.numerics import Array

_MOST_STEPS = 40
_ENOUGH = 2e-3  # of the function, which is a logarithm


def ascend(
    function: Callable[[Array], tuple[Array, Array]],
    x: Array,
    low: Array,
    high: Array,
    reach: Array,
    project: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """The peaks above the rows of x within a box, and their heights.

    `reach` is about how far the first step may go in each coordinate, or 0 to hold it. `project`
    takes points into the allowed region, or to NaN.
    """

    def evaluate(x: Array) -> tuple[Array, Array]:
        value, gradient = function(x)
        if project:  # only the part of the gradient that can be followed
            nudge = 1e-5 / (np.abs(gradient).max(axis=1, keepdims=True) + 1e-300)
            along = (project(np.clip(x + nudge * gradient * (reach > 0), low, high)) - x) / nudge
            gradient = np.where(np.isnan(along), gradient, along)
        blocked = np.where(gradient > 0, x >= high, x <= low) | (reach == 0)
        return value, np.where(blocked, 0.0, gradient)

    x = x.copy()
    value, gradient = evaluate(x)
    metric = (reach > 0) * reach.max() if project else reach
    size = np.maximum(np.sqrt(((gradient * metric) ** 2).sum(axis=1)), 1e-3)
    H = np.diag(metric**2) / size[:, None, None]  # estimates the inverse curvature
    length, fresh = np.ones(len(x)), np.ones(len(x), dtype=bool)
    for count in range(_MOST_STEPS):
        direction = (H @ gradient[:, :, None])[:, :, 0] * (gradient != 0)
        hope = length * np.einsum("ij,ij->i", direction, gradient)
        # A start is given up once it cannot expect to catch up with the leader.
        if count > 2 and ((hope < _ENOUGH) | (value + 8 * hope < value.max())).all():
            break
        new = np.minimum(np.maximum(x + length[:, None] * direction, low), high)
        if project:
            new = project(new)
            new = np.where(np.isnan(new), x, new)
        new_value, new_gradient = evaluate(new)
        step, gain = new - x, new_value - value
        change = (gradient - new_gradient) * (step != 0)
        bend, better = np.einsum("ij,ij->i", step, change), gain > 0
        curved = better & (bend > 1e-12)
        H = _updated(H, step, change, np.where(curved, bend, np.inf), fresh & curved)
        fresh &= ~curved
        # After a fall, go to the top of the parabola through what is known. On a convex slope, run.
        shorter = np.clip(0.5 * hope / (hope - np.minimum(gain, 0) + 1e-300), 0.1, 0.5)
        length = np.where(curved, 1.0, length * np.where(better, 2.5, shorter))
        x[better], value[better] = new[better], new_value[better]
        gradient[better] = new_gradient[better]
    return x, value


def _updated(H: Array, step: Array, change: Array, bend: Array, fresh: np.ndarray) -> Array:
    """Nocedal & Wright, eq. 6.17, after eq. 6.20 for a first step. An infinite bend skips it."""
    moved = (H @ change[:, :, None])[:, :, 0]
    size = np.einsum("ij,ij->i", moved, change)
    if fresh.any():
        scale = np.divide(bend, size, where=fresh, out=np.ones(len(H)))
        H, moved, size = H * scale[:, None, None], moved * scale[:, None], size * scale
    scaled = step / bend[:, None]
    half = scaled[:, :, None] * (0.5 * (step + size[:, None] * scaled) - moved)[:, None, :]
    return H + half + half.transpose(0, 2, 1)
