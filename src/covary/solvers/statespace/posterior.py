"""The posterior of a series. A new point is a row with so much noise that it changes nothing."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from covary.distributions.normal import require_joint_memory
from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.numerics.threads import blocks, parallel_map
from covary.solvers.base import Gradient, Observations, Posterior, Solver, Trend
from covary.solvers.dense import JITTERS, ROUNDING, not_covariance
from covary.solvers.statespace.filter_loops import GAINS, STATES
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.series_loops import add_gram
from covary.solvers.statespace.sweep import Series, State, Stretch, prior_draws, smooth

_UNSEEN = 1e60  # a new point's noise, as a multiple of the prior variance
_BATCH = 2**23  # floats in the series that are smoothed together


class Checkpoint(NamedTuple):
    """The filter before a row."""

    row: int
    state: State
    gram: Array
    log_determinant: float


class StateSpacePosterior(Posterior):
    def __init__(
        self,
        kernel: Kernel,
        data: Observations,
        model: Model,
        order: Indices | slice,
        earlier: list[Checkpoint] | None = None,
    ) -> None:
        """`order` sorts the rows. `earlier` has checkpoints that hold for them with no jitter."""
        self.kernel, self.data, self.model, self.order = kernel, data, model, order
        noise, columns = data.noise[order], data.Y.shape[1]
        self.series = Series(data.X[model.column][order], self._sorted(data.Y), noise)
        self.variance = model.variance(self.series.times) or 1.0
        first = Checkpoint(0, State.zero(model, columns), np.zeros((columns, columns)), 0.0)
        for share in JITTERS:
            if share:
                self.jitter, earlier = share * (self.variance + float(noise.mean())), None
                self.series = self.series._replace(noise=noise + self.jitter)
            self.checkpoints = list(earlier or [first])
            if self._filter():
                break
        else:
            raise not_covariance(kernel)
        last = self.checkpoints[-1]
        self.trend = Trend.fit(last.gram, last.log_determinant, len(data))
        self._later = {len(self.checkpoints) - 1: State.zero(model, columns)}

    def _sorted(self, B: Array) -> Array:
        return B.T if isinstance(self.order, slice) else B.T.take(self.order, axis=1)

    def _unsorted(self, values: Array) -> Array:
        if isinstance(self.order, slice):
            return values
        out = np.empty_like(values)
        out[self.order] = values
        return out

    def _filter(self) -> bool:
        """Add checkpoints up to the last row, unless a forecast's variance is lost to rounding."""
        row, state, gram, log_determinant = self.checkpoints[-1]
        for rows in self.series.stretches(self.model, row):
            stretch = Stretch(self.model, self.series.cut(rows), state)
            precisions, state, gram = stretch.precisions, stretch.end, gram.copy()
            if not (precisions.min() > 0 and precisions.max() * self.variance * ROUNDING < 1):
                return False
            add_gram(stretch.Y, stretch.forecasts, precisions, gram)
            log_determinant -= np.log(precisions).sum()
            self.checkpoints.append(Checkpoint(rows.stop, state, gram, log_determinant))
        return True

    def _rows(self, first: int, last: int) -> slice:
        """Those between two checkpoints."""
        return slice(self.checkpoints[first].row, self.checkpoints[last].row)

    def gradient(self, inputs: bool) -> Gradient:
        n, model, mixing = len(self.data), self.model, self.trend.mixing.T
        by_kernel, by_noise, by_y = np.zeros(len(self.kernel.values)), np.empty(n), np.empty(n)
        by_X = np.zeros(self.data.X.shape) if inputs else None
        later, by_next_step = State.zero(model, len(mixing)), 0.0
        for k in reversed(range(len(self.checkpoints) - 1)):
            rows, state = self._rows(k, k + 1), self.checkpoints[k].state
            part = self.series.cut(rows)
            if len(mixing) > 1:
                part = part._replace(Y=mixing @ part.Y)
                state = state._replace(vectors=mixing @ state.vectors)
            stretch = Stretch(model, part, state, STATES)
            duals, bends, adjoint = stretch.reverse(later)
            np.multiply(bends, 0.5, out=by_noise[rows])
            np.negative(duals[0], out=by_y[rows])
            by_times, by_steps = model.pull_back(
                part.times - self.series.times[0], stretch.steps, stretch.table, adjoint, by_kernel
            )
            if by_X is not None:
                by_X[model.column, rows] = by_times - np.diff(by_steps, append=by_next_step)
                by_next_step = by_steps[0]
        if by_X is not None:
            by_X = self._unsorted(by_X.T).T
        return Gradient(by_kernel, self._unsorted(by_noise), self._unsorted(by_y), by_X)

    def solve(self, B: Array) -> Array:
        series = self.series._replace(
            Y=self._sorted(B.reshape(len(B), -1).astype(float, copy=False))
        )
        out = np.empty(series.Y.shape)
        for rows, smoothed in smooth(self.model, series) if out.size else ():
            out[:, rows] = smoothed.duals
        return self._unsorted(out.T).reshape(B.shape)

    def precision_diagonal(self) -> Array:
        out = np.empty(len(self.data))
        for rows, smoothed in smooth(self.model, self.series._replace(Y=self.series.Y[:1])):
            out[rows] = smoothed.precisions
        return self._unsorted(out)

    def _after(self, checkpoint: int) -> State:
        """What the rows after a checkpoint say. A forecast needs none, so it is found on demand."""
        for k in reversed(range(checkpoint, min(self._later))):
            later, part = self._later[k + 1].copy(), self.series.cut(self._rows(k, k + 1))
            Stretch(self.model, part, self.checkpoints[k].state, GAINS).reverse(later)
            self._later[k] = later
        return self._later[checkpoint]

    def _stretch_of(self, times: Array) -> Indices:
        """For each time, the checkpoint before it."""
        ends = self.series.times[[checkpoint.row - 1 for checkpoint in self.checkpoints[1:-1]]]
        return np.searchsorted(ends, times)

    def _merged(self, rows: slice, times: Array) -> tuple[Series, Indices]:
        """These rows with new points at the sorted `times` among them, and where those are."""
        part = self.series.cut(rows)
        at = np.searchsorted(part.times, times)
        merged = Series(
            np.insert(part.times, at, times),
            np.insert(part.Y, at, 0.0, axis=1),
            np.insert(part.noise, at, _UNSEEN * self.variance),
            part.before,
        )
        return merged, at + np.arange(len(at))

    def _smooth_at(
        self, series: Series, new: Indices, start: State | None = None, end: State | None = None
    ) -> tuple[Array, Array]:
        """The posterior means and variances at the `new` rows."""
        means, variances = np.empty((len(series.Y), len(new))), np.empty(len(new))
        for rows, smoothed in smooth(self.model, series, start, end):
            inside = slice(*np.searchsorted(new, [rows.start, rows.stop]))
            at = new[inside] - rows.start
            means[:, inside], variances[inside] = smoothed.means[:, at], smoothed.variances[at]
        return means, variances

    def _in_order(self, X: Array) -> tuple[Array, Indices]:
        order = np.argsort(X[self.model.column], kind="stable")
        return X[self.model.column][order], order

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        times, order = self._in_order(X)
        projected, variances = np.empty((len(times), len(self.series.Y))), np.empty(len(times))
        stretches, starts = np.unique(self._stretch_of(times), return_index=True)

        def predict(job: tuple[int, slice, State]) -> None:
            k, points, (pulls, curvature) = job
            end = State(pulls - self.checkpoints[k + 1].state.vectors @ curvature, curvature)
            series, new = self._merged(self._rows(k, k + 1), times[points])
            means, spread = self._smooth_at(series, new, self.checkpoints[k].state, end)
            projected[order[points]], variances[order[points]] = means.T, spread

        edges = pairwise([*starts, len(times)])
        jobs = [(k, slice(*e), self._after(k + 1)) for k, e in zip(stretches, edges, strict=True)]
        parallel_map(predict, jobs)
        return projected, variances if variance else None

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        """A target of a × noise at the new points moves the mean by their covariance times a."""
        times, order = self._in_order(X)
        count = len(times) if A is None else len(A)
        require_joint_memory(count)
        out = np.zeros((count, count))
        if not len(times):
            return out
        first, last = self._stretch_of(times[[0, -1]]) + np.array([0, 1])
        series, new = self._merged(self._rows(first, last), times)
        matrices = self.checkpoints[first].state.matrix, self._after(last).matrix
        for batch in _batches(count, series):
            Y = np.zeros((batch.stop - batch.start, len(series.times)))
            weights = order == np.arange(count)[batch, None] if A is None else A[batch][:, order]
            Y[:, new] = weights * series.noise[new]
            ends = (State(np.zeros((len(Y), self.model.size)), matrix) for matrix in matrices)
            moved = np.empty((len(Y), len(times)))
            moved[:, order] = self._smooth_at(series._replace(Y=Y), new, *ends)[0]
            out[batch] = moved if A is None else moved @ A.T
        return 0.5 * (out + out.T)

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws from the prior, less their own posterior means (Durbin & Koopman 2002)."""
        times, order = self._in_order(X)
        series, new = self._merged(slice(0, len(self.data)), times)
        scale, out = np.sqrt(series.noise), np.empty((count, len(times)))
        scale[new] = 0.0
        for batch in _batches(count, series):
            Y = prior_draws(self.model, series, batch.stop - batch.start, rng)
            Y += scale * rng.standard_normal(Y.shape)
            out[batch, order] = Y[:, new] - self._smooth_at(series._replace(Y=Y), new)[0]
        return out

    def extended(self, data: Observations, solver: Solver) -> Posterior:
        """Rows that follow the last in time are filtered from the checkpoint before it."""
        old, times = len(self.data), data.X[self.model.column]
        if self.jitter or (times[old:] < self.series.times[-1]).any():
            return solver.condition(self.kernel, data)
        order = self.order
        if not (isinstance(order, slice) and is_sorted(times[old:])):
            order = np.r_[np.arange(old)[order], old + np.argsort(times[old:], kind="stable")]
        return StateSpacePosterior(self.kernel, data, self.model, order, self.checkpoints[:-1])


def is_sorted(times: Array) -> bool:
    return bool((times[1:] >= times[:-1]).all())


def _batches(count: int, series: Series) -> Iterator[slice]:
    return iter(blocks(count, _BATCH // len(series.times)) if count else ())
