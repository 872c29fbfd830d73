"""Maximising a smooth, costly function of few variables, within a box.

This is BFGS in a trust region. Unlike SciPy's optimisers it takes a curvature estimate to start
from, and stops on the gain that is left, in the function's own units. A good estimate cuts the
evaluations of a GP's evidence several times over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from covary.numerics import Array, Mask

_MOST_STEPS = 500
_FIRST_REFRESH = 8  # steps until the curvature is estimated anew; then twice as many, and so on
_WIDEST = 3.0  # of the trust region, in any one variable
_DAMPINGS = np.geomspace(1e-12, 1, 80)
_MANY, _DIRECTIONS = 120, 20  # variables, and the size of the subspace that is then searched


class Peak(NamedTuple):
    x: Array
    value: float
    gradient: Array
    curvature: Array
    converged: bool


def maximise(
    function: Callable[[Array], tuple[float, Array]],
    estimate_curvature: Callable[[Array], Array],
    x: Array,
    bounds: tuple[Array, Array],
    tolerance: float,
    curvature: Array | None = None,
    known: tuple[float, Array] | None = None,
) -> Peak:
    """Climb from x until a Newton step would gain less than `tolerance`.

    The function may return −inf. Its `curvature` and its value and gradient at x may be `known`.
    """
    value, gradient = known or function(x)
    if not np.isfinite(value) or not len(x):
        return Peak(x, value, gradient, np.eye(len(x)), not len(x))
    B = estimate_curvature(x) if curvature is None else curvature
    radius, age, refresh = _WIDEST / 2, 0, _FIRST_REFRESH
    for _ in range(_MOST_STEPS):
        free = ~((x <= bounds[0]) & (gradient < 0) | (x >= bounds[1]) & (gradient > 0))
        step, left = _step(B, gradient, free, radius)
        if left < tolerance or radius < 1e-7:
            return Peak(x, value, gradient, B, True)
        step = np.clip(x + step, *bounds) - x
        expected = gradient @ step - 0.5 * step @ B @ step
        new_value, new_gradient = function(x + step) if expected > 0 else (-np.inf, gradient)
        gain, length = new_value - value, np.abs(step).max()
        if np.isfinite(new_value) and gain > -4 * expected:
            B = _secant_update(B, step, gradient - new_gradient)
        if gain > 0:
            x, value, gradient, age = x + step, new_value, new_gradient, age + 1
            if gain > 0.5 * expected:
                radius = min(max(radius, 2 * length), _WIDEST)
            if age == refresh:
                B, age = estimate_curvature(x), 0
                refresh *= 2
        else:
            radius = 0.4 * length
    return Peak(x, value, gradient, B, False)


def _step(B: Array, gradient: Array, free: Mask, radius: float) -> tuple[Array, float]:
    """The least damped Newton step within the radius, and the gain within the widest radius."""
    step = np.zeros(len(free))
    if not free.any():
        return step, 0.0
    values, vectors = _spectrum(B if free.all() else B[np.ix_(free, free)], gradient[free])
    values, along = np.maximum(values, 0)[:, None], (vectors.T @ gradient[free])[:, None]
    most = np.linalg.norm(along) / radius + 1e-300
    steps = along / (values + most * _DAMPINGS)
    lengths = np.abs(vectors @ steps).max(axis=0)
    gains = (along * steps - 0.5 * values * steps**2).sum(axis=0)
    step[free] = vectors @ steps[:, np.argmax(lengths <= radius * (1 + 1e-9))]
    return step, float(gains[np.argmax(lengths <= _WIDEST * (1 + 1e-9))])


def _spectrum(B: Array, gradient: Array) -> tuple[Array, Array]:
    """B's eigenpairs or, if it is large, those within a subspace that holds the damped steps.

    They run from Newton's step to the gradient, so it is spanned by powers of B and of its inverse.
    """
    if len(B) < _MANY or not gradient.any():
        return np.linalg.eigh(B)
    L, failed = lapack.dpotrf(B.T, lower=True, clean=False)
    if failed:
        return np.linalg.eigh(B)
    basis = [gradient / np.linalg.norm(gradient)]
    for k in range(_DIRECTIONS):
        last, known = basis[max(k - 1, 0)], np.array(basis)
        new = B @ last if k % 2 else lapack.dpotrs(L, last, lower=True)[0]
        size = np.linalg.norm(new)
        for _ in range(2):  # once leaves rounding error along the others
            new -= (known @ new) @ known
        if (left := np.linalg.norm(new)) <= 1e-12 * size:
            break
        basis.append(new / left)
    Q = np.array(basis)
    values, vectors = np.linalg.eigh(Q @ B @ Q.T)
    return values, Q.T @ vectors


def _secant_update(B: Array, step: Array, change: Array) -> Array:
    """BFGS with Powell's damping, which keeps B positive (Nocedal & Wright, procedure 18.2)."""
    predicted = B @ step
    before, seen = step @ predicted, step @ change
    if before <= 0:
        return B + np.outer(change, change) / seen if seen > 0 else B
    if seen < 0.2 * before:
        share = 0.8 * before / (before - seen)
        change, seen = share * change + (1 - share) * predicted, 0.2 * before
    return B - np.outer(predicted, predicted) / before + np.outer(change, change) / seen
