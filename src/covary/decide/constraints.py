"""Constraints that are known beforehand: testing rows, and moving points until they hold."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from covary.decide.formulas import Comparison, Formula, parse
from covary.decide.space import Space
from covary.errors import InputError, listing
from covary.numerics import Array, Mask
from covary.numerics.memory import require_memory

# As shares of how much a comparison's two sides differ across the space.
_ROUNDING = 1e-12
_MARGIN = 1e-10  # inside an inequality, so that it holds however the user adds it up

_NUDGE = 1e-6
_MOST_STEPS = 30


class Constraints:
    def __init__(self, given: Sequence[Any], space: Space) -> None:
        self.given, self.space = list(given), space
        parts: list[Comparison | Formula] = []
        for item in self.given:
            if not (isinstance(item, str) or callable(item)):
                raise InputError(f"A constraint is text or a function, not {item!r}.")
            parts += parse(item, space) if isinstance(item, str) else [_asking(item, space)]
        self.comparisons = [part for part in parts if isinstance(part, Comparison)]
        self.tests = [part for part in parts if not isinstance(part, Comparison)]
        self.equality = np.array([c.equality for c in self.comparisons], dtype=bool)
        uses = np.array([c.uses for c in self.comparisons], dtype=bool).reshape(-1, len(space))
        self.uses, on_grid = np.asarray(uses.any(axis=0)), ~(uses & ~space.discrete).any(axis=1)
        strict = np.array([c.strict for c in self.comparisons], dtype=bool)
        self.tolerance = _ROUNDING * np.where(strict, -1, self.equality | on_grid)
        self.margin = _MARGIN * ~(self.equality | on_grid & ~strict)
        self.sizes = np.ones(len(uses))
        probes = space.relaxed(np.random.default_rng(0).random((64, len(space))))
        defined = (excess[np.isfinite(excess)] for excess in self._excess(probes).T)
        spreads = [np.ptp(excess) if len(excess) else 0 for excess in defined]
        self.sizes = np.where(spreads, spreads, 1.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constraints, (self.given, self.space)  # the parsed formulas cannot be pickled

    def __bool__(self) -> bool:
        return bool(self.given)

    def _excess(self, rows: Array) -> Array:
        out = np.empty((*rows.shape[:-1], len(self.comparisons)))
        with np.errstate(all="ignore"):
            for k, comparison in enumerate(self.comparisons):
                out[..., k] = comparison.excess(rows)
        return out / self.sizes

    def hold(self, rows: Array, slack: float = 0.0) -> Mask:
        if not self:
            return np.ones(len(rows), dtype=bool)
        excess = self._excess(rows)
        excess = np.where(self.equality, np.abs(excess), excess)
        within = (excess <= self.tolerance + slack) & np.isfinite(excess)
        holds = np.asarray(within.all(axis=1))
        with np.errstate(all="ignore"):
            for test in self.tests:
                holds[holds] = test(rows[holds])
        return holds

    def repaired(self, points: Array, movable: Mask) -> Array:
        """Near points at which the comparisons hold, if any are found, by Gauss–Newton steps.

        A linear constraint takes one step, and one more each time that a setting meets its bound.
        """
        space, points = self.space, points.copy()
        if not len(moving := np.flatnonzero(movable & self.uses)):
            return points
        low, high = (space.points(end)[moving] for end in (space.low, space.high))
        points[:, moving] = np.clip(points[:, moving], low, high)
        count = len(self.comparisons)
        size = 4.0 * len(points) * (len(moving) + count) * max(len(space), count)
        require_memory(size, "Meeting these constraints", "Use fewer, or give them as a function.")
        nudges, identity = _NUDGE * np.eye(len(space))[moving], np.eye(count)
        at = np.arange(len(points))
        for _ in range(_MOST_STEPS):
            excess = self._excess(space.relaxed(points[at])) + self.margin
            wrong = np.where(self.equality, excess, np.maximum(excess, 0))
            open_ = (np.abs(wrong) > np.maximum(0.1 * _ROUNDING, 0.5 * self.margin)).any(axis=1)
            open_ &= np.isfinite(excess).all(axis=1)
            if not open_.any():
                break
            at, excess, wrong = at[open_], excess[open_, None], wrong[open_, :, None]
            x = points[at[:, None], moving]
            slopes = self._excess(space.relaxed(points[at, None] + nudges)) + self.margin - excess
            slopes = np.where(np.isfinite(slopes), slopes / _NUDGE, 0)
            slopes *= self.equality | (excess > -_MARGIN)
            free = np.ones(x.shape, dtype=bool)
            for _ in range(3):  # hold the settings that the step would push through their bounds
                J = slopes * free[:, :, None]
                gram = J.transpose(0, 2, 1) @ J + 1e-12 * identity
                gram *= 1 + 1e-10 * identity
                step = -(J @ np.linalg.solve(gram, wrong))[:, :, 0]
                if not (stuck := (x <= low) & (step < 0) | (x >= high) & (step > 0)).any():
                    break
                free &= ~stuck
            points[at[:, None], moving] = np.clip(x + step, low, high)
        return points

    def placed(self, points: Array) -> Array:
        """Allowed rows near these points. Those that lead to none are dropped."""
        space = self.space
        movable = space.ordered.copy()
        stepped = np.flatnonzero(self.uses & space.discrete)
        # Round one at a time, the coarsest first, and let the rest make up for it.
        for k in sorted(
            stepped, key=lambda k: -(getattr(space.dimensions[k], "step", None) or np.inf)
        ):
            points = self.repaired(points, movable)
            points[:, k], movable[k] = space.points(space.rows(points))[:, k], False
        rows = space.rows(self.repaired(points, movable))
        return rows[self.hold(rows)]


def _asking(function: Callable[..., Any], space: Space) -> Formula:
    """The function takes the settings that it names, or else one dict of them all."""
    parameters = inspect.signature(function).parameters.values()
    named = [p.name for p in parameters if p.name in space.names]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        named = space.names
    others = [
        p.name
        for p in parameters
        if p.name not in named and p.default is p.empty and p.kind is not p.VAR_KEYWORD
    ]
    if len(others) > (not named):
        raise InputError(
            f"A constraint's function asks for {listing(others)}, and the settings are "
            f"{listing(space.names)}."
        )

    def ask(row: Array) -> bool:
        params = space.params(row)
        answer = function(params) if others else function(**{n: params[n] for n in named})
        if not isinstance(answer, bool | np.bool_):
            raise InputError(
                f"A constraint's function must return True where the settings are allowed and "
                f"False elsewhere, not {answer!r}."
            )
        return bool(answer)

    return lambda rows: np.array([ask(row) for row in rows], dtype=bool)
