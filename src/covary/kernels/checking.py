"""The tests that every kernel must pass, for the author of a new one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.errors import InputError
from covary.kernels.base import Kernel
from covary.kernels.columns import Scales, as_points
from covary.kernels.layouts import Band, Diagonal, Layout, Stack
from covary.kernels.pairs import pairs_of
from covary.kernels.text import parse_kernel
from covary.numerics import Array

_ROWS, _FEW = 150, 8
_STEP, _TOLERANCE = 1e-5, 1e-4


def check_kernel(kernel: Kernel | str, X: Any = None) -> None:
    """Raise an `InputError` that names the fault, unless the kernel is sound on the rows of X.

    It checks symmetry, positive semidefiniteness, that every solver gets the same values, the
    gradients for parameters and inputs, the starts and the text form. By default the rows are
    random, in as many of one to three columns as the kernel takes.

    >>> check_kernel("Matern(nu=0.8) * Cosine()")
    """
    kernel = parse_kernel(kernel) if isinstance(kernel, str) else kernel
    if not isinstance(kernel, Kernel):
        raise InputError(f"check_kernel takes a kernel such as RBF(), not {kernel!r}.")
    rng, bound, refusal = np.random.default_rng(0), [], None
    for table in [X] if X is not None else [rng.uniform(0.1, 4, (_ROWS, d)) for d in (1, 2, 3)]:
        try:
            (points,), columns = as_points([table], kernel.table)
            bound.append((kernel.bind(columns), points[:, :_ROWS].copy()))
        except InputError as error:
            refusal = error
    if not bound:
        raise InputError(f"{refusal} Or give check_kernel rows that suit the kernel, as X.")
    for each, points in bound:
        if points.shape[1] < _FEW:
            raise InputError(f"check_kernel needs {_FEW} rows or more.")
        # At 1, a mistake such as ℓ for ℓ² would not show.
        moved = each.with_values(each.values * rng.uniform(0.75, 0.95, len(each.values)))
        for trial in (each, moved):
            _check_values(trial, points)
        _check_gradients(moved, points[:, :_FEW].copy(), rng)
        _check_description(moved, points, rng)


def _require(holds: Any, kernel: Kernel, fault: str) -> None:
    if not holds:
        assert kernel.table
        raise InputError(f"{kernel.settled()!r}, on {len(kernel.table.names)} column(s), {fault}.")


def _layouts(n: int) -> list[Layout]:
    return [Band(1, n, n), Band(1, n - 1, n, triangle=True), Stack(n // 2, 2), Diagonal(n)]


def _check_values(kernel: Kernel, X: Array) -> None:
    given = X.copy()
    K = kernel.matrix(X, X)
    _require(np.array_equal(X, given), kernel, "changes the points that it is given")
    _require(np.isfinite(K).all(), kernel, "gives values that are not finite")
    rounding = 1e-9 * np.abs(K).max()
    _require(np.abs(K - K.T).max() <= rounding, kernel, "is not symmetric")
    lowest = np.linalg.eigvalsh(K)[0]
    _require(lowest >= -rounding, kernel, f"is no covariance: it has the eigenvalue {lowest:.3g}")
    few = X[:, :_FEW].copy()
    for layout in _layouts(_FEW):
        expected = K[pairs_of(layout)[:2]]
        same = np.allclose(kernel.evaluate(few, few, layout)[0], expected, 0, 100 * rounding)
        _require(same, kernel, f"gives other values in {layout} than in a whole matrix")


def _agrees(found: float, function: Callable[[float], float], step: float, size: float) -> bool:
    """Whether `found` is the function's derivative at 0, whose values are of about this size."""
    slopes = [(function(h) - function(-h)) / (2 * h) for h in (step, step / 100)]
    return any(abs(found - s) <= _TOLERANCE * abs(s) + 1e-12 * size / step for s in slopes)


def _check_gradients(kernel: Kernel, X: Array, rng: np.random.Generator) -> None:
    assert kernel.table
    slots = [(o, name) for o, name in kernel.walk() for _ in range(np.size(getattr(o, name)))]
    for layout in _layouts(_FEW):
        adjoint, by_X = rng.standard_normal(layout.size), np.zeros_like(X)
        values, pullback = kernel.evaluate(X, X, layout)
        size, by_values = np.abs(values).sum(), pullback(adjoint.copy(), (by_X, by_X))
        _require(len(by_values) == len(slots), kernel, "gives a gradient of the wrong length")
        alone = np.allclose(pullback(adjoint.copy(), None), by_values, equal_nan=True)
        _require(alone, kernel, "gives another gradient when none is asked for the points")

        def total(kernel: Kernel, X: Array, at: Layout = layout, by: Array = adjoint) -> float:
            return float(by @ kernel.evaluate(X, X, at)[0])

        for (owner, name), unit, found in zip(slots, np.eye(len(slots)), by_values, strict=True):
            scale = owner.domains[name].positive * (unit @ kernel.values) or owner.frame(name)[1]
            right = _agrees(
                found,
                lambda h, u=unit: total(kernel.with_values(kernel.values + h * u), X),  # type: ignore[misc]
                _STEP * float(scale),
                size,
            )
            _require(right, kernel, f"has a wrong gradient for {name}")
        for k in np.flatnonzero(~np.array(kernel.table.categorical) & (np.ptp(X, axis=1) > 0)):
            # Rows with the same value move together, since a kernel may have a cusp between them.
            direction = np.zeros_like(X)
            direction[k] = rng.standard_normal(_FEW)[np.unique(X[k], return_inverse=True)[1]]
            found, step = float(np.vdot(by_X, direction)), _STEP * np.ptp(X[k])
            right = _agrees(found, lambda h, d=direction: total(kernel, X + h * d), step, size)  # type: ignore[misc]
            _require(right, kernel, f"has a wrong gradient for column {kernel.table.names[k]!r}")


def _check_description(kernel: Kernel, X: Array, rng: np.random.Generator) -> None:
    assert kernel.table
    guesses = kernel.guesses(Scales(X, rng.standard_normal(X.shape[1:]), 1.0))
    finite = all(np.isfinite(guess.typical).all() for guess in guesses)
    _require(finite and len(guesses) == len(list(kernel.walk())), kernel, "suggests no sound start")
    _require(np.isfinite(kernel.coordinates(X)).all(), kernel, "has axes that are not finite")
    settled = kernel.settled()
    parsed = parse_kernel(repr(settled)).bind(kernel.table)
    same = np.allclose(parsed.values, kernel.values) and np.allclose(
        parsed.matrix(X, X), kernel.matrix(X, X)
    )
    _require(same, kernel, "is another kernel when its text is read back")
