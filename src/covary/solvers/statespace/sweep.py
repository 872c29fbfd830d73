"""Passes along a sorted series, a stretch of rows at a time.

Only the state between stretches is stored. A pass backwards filters each stretch again, so the
memory does not grow with the product of the rows and the state's size.
"""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from covary.numerics import Array, Indices
from covary.solvers.statespace.filter_loops import GAINS, NOTHING, STATES, backward, forward
from covary.solvers.statespace.model import Model, aligned
from covary.solvers.statespace.series_loops import simulate

MOST_ROWS = 16_000  # of a stretch, whose arrays then stay in cache
_HISTORY = 2**19  # floats that the gradient keeps of a stretch, unless checkpoints would take more


class Series(NamedTuple):
    times: Array
    Y: Array  # one row a column of the observations
    noise: Array
    before: float = -np.inf  # the time of the row before the first

    def cut(self, rows: slice) -> Series:
        before = self.times[rows.start - 1] if rows.start else self.before
        return Series(self.times[rows], self.Y[:, rows], self.noise[rows], before)

    def steps(self) -> Array:
        steps = np.empty(len(self.times))
        steps[0] = self.times[0] - self.before
        np.subtract(self.times[1:], self.times[:-1], out=steps[1:])
        return steps

    def stretches(self, model: Model, start: int = 0) -> list[slice]:
        n, floats_a_row = len(self.times), model.size * (model.size + len(self.Y))
        # An odd length keeps the table's rows out of one set of the cache.
        length = min(max(_HISTORY // floats_a_row, isqrt(n) // 2), MOST_ROWS) | 1
        return [slice(at, min(at + length, n)) for at in range(start, n, length)]


class State(NamedTuple):
    """Filtered means and their covariance or, going backwards, pulls and their curvature."""

    vectors: Array
    matrix: Array

    @classmethod
    def zero(cls, model: Model, columns: int) -> State:
        return cls(np.zeros((columns, model.size)), np.zeros((model.size, model.size)))

    def copy(self) -> State:
        return State(self.vectors.copy(), self.matrix.copy())


class Smoothed(NamedTuple):
    means: Array  # of f
    variances: Array
    duals: Array  # C⁻¹Y
    precisions: Array  # the diagonal of C⁻¹


class Stretch:
    """Some rows, filtered from a state. `keep` says which pass backwards may follow."""

    def __init__(self, model: Model, series: Series, state: State, keep: int = NOTHING) -> None:
        self.model, self.keep, self.end = model, keep, state.copy()
        self.Y, self.steps = np.ascontiguousarray(series.Y), series.steps()
        self.table = model.table(series.times, self.steps)
        (columns, n), size = self.Y.shape, model.size
        self.forecasts, self.precisions = np.empty((columns, n)), np.empty(n)
        past = n + 1 if keep == STATES else 0
        gains = np.empty((n if keep else 0, size))
        history = np.empty((past, columns, size)), aligned(past, size, size)
        self.kept = self.forecasts, self.precisions, gains, *history
        loop, noise = model.loop(forward, keep, self.table), np.ascontiguousarray(series.noise)
        loop(self.end.matrix, self.end.vectors, self.Y, noise, *self.kept)

    def reverse(self, later: State) -> tuple[Array, Array, Array]:
        """Move `later` to before these rows. The results are those of `backward`."""
        duals, bends = np.empty_like(self.Y), np.empty_like(self.precisions)
        out = np.zeros((len(self.table) if self.keep == STATES else 1, len(bends)))
        loop = self.model.loop(backward, self.keep, self.table)
        loop(later.matrix, later.vectors, self.Y, *self.kept, duals, bends, out)
        return duals, bends, out

    def smooth(self, later: State) -> Smoothed:
        duals, bends, variances = self.reverse(later)
        return Smoothed(self.forecasts, variances[0], duals, -bends)


def smooth(
    model: Model, series: Series, start: State | None = None, end: State | None = None
) -> Iterator[tuple[slice, Smoothed]]:
    """Each stretch's posterior, last first.

    For part of a longer series, `start` is the filtered state before it, and `end` has the pulls
    that the rows after it would exert on a filtered mean of zero.
    """
    *early, last = series.stretches(model)
    states = [start or State.zero(model, len(series.Y))]
    for rows in early:
        states.append(Stretch(model, series.cut(rows), states[-1]).end)
    later = end.copy() if end else State.zero(model, len(series.Y))
    for rows in [last, *early[::-1]]:
        stretch = Stretch(model, series.cut(rows), states.pop(), GAINS)
        if end and rows is last:
            later.vectors[:] += stretch.end.vectors @ later.matrix
        yield rows, stretch.smooth(later)


def smooth_at(model: Model, series: Series, at: Indices, *ends: State) -> tuple[Array, Array]:
    """The posterior means and variances of f at these rows, which are in order."""
    means, variances = np.empty((len(series.Y), len(at))), np.empty(len(at))
    for rows, smoothed in smooth(model, series, *ends):
        inside = slice(*np.searchsorted(at, [rows.start, rows.stop]))
        here = at[inside] - rows.start
        means[:, inside], variances[inside] = smoothed.means[:, here], smoothed.variances[here]
    return means, variances


def prior_draws(model: Model, series: Series, count: int, rng: np.random.Generator) -> Array:
    """Draws of f at the series' times, one a row."""
    states, draws = np.zeros((count, model.size)), np.empty((count, len(series.times)))
    for rows in series.stretches(model):
        part = series.cut(rows)
        draws[:, rows] = simulate(model.table(part.times, part.steps()), *model.links, states, rng)
    return draws
