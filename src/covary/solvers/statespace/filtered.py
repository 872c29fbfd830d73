"""A sorted series after the filter's pass: its evidence, and the gradient by a pass back."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.memory import require_memory
from covary.numerics.threads import parallel_map
from covary.solvers.base import Gradient, Trend
from covary.solvers.dense import JITTERS, not_covariance
from covary.solvers.statespace.filter_loops import GAINS, STATES
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.series_loops import score
from covary.solvers.statespace.sweep import Series, State, Stretch


class Checkpoint(NamedTuple):
    """The filter before a row."""

    row: int
    state: State
    gram: Array
    log_determinant: float


class Filtered:
    def __init__(self, model: Model, series: Series, known: list[Checkpoint] | None = None) -> None:
        """The `known` checkpoints hold for the first of these rows, with no jitter."""
        columns, n = series.Y.shape
        require_memory(
            4 * n**0.5 * model.size**2,
            f"The state-space solver with {model.size:,} states",
            "Use fewer periodic terms, or a greater tolerance.",
        )
        self.model, self.series, self.jitter = model, series, 0.0
        self.variance = model.variance(series.times) or 1.0
        first = Checkpoint(0, State.zero(model, columns), np.zeros((columns, columns)), 0.0)
        for share in JITTERS:
            if share:
                self.jitter, known = share * (self.variance + float(series.noise.mean())), None
                self.series = series._replace(noise=series.noise + self.jitter)
            self.checkpoints = list(known or [first])
            if self._advance():
                break
        else:
            raise not_covariance(model.kernel)
        last = self.checkpoints[-1]
        self.trend = Trend.fit(last.gram, last.log_determinant, n)
        self._later = {len(self.checkpoints) - 1: first.state}

    def _advance(self) -> bool:
        """Add checkpoints up to the last row, unless a forecast's variance is lost to rounding."""
        row, state, gram, log_determinant = self.checkpoints[-1]
        for rows in self.series.stretches(self.model, row):
            part = Stretch(self.model, self.series.cut(rows), state)
            state, gram = part.end, gram.copy()
            log_determinant += score(part.Y, part.forecasts, part.precisions, self.variance, gram)
            if not np.isfinite(log_determinant):
                return False
            self.checkpoints.append(Checkpoint(rows.stop, state, gram, log_determinant))
        return True

    def rows(self, first: int, last: int) -> slice:
        """Those between two checkpoints."""
        return slice(self.checkpoints[first].row, self.checkpoints[last].row)

    def locate(self, times: Array) -> Indices:
        """For each time, the checkpoint before it. A time between two stretches joins the later."""
        ends = self.series.times[[checkpoint.row - 1 for checkpoint in self.checkpoints[1:-1]]]
        return np.searchsorted(ends, times)

    def after(self, checkpoint: int) -> State:
        """What the rows after a checkpoint say. A forecast needs none, so it is found on demand."""
        for k in reversed(range(checkpoint, min(self._later))):
            later, part = self._later[k + 1].copy(), self.series.cut(self.rows(k, k + 1))
            Stretch(self.model, part, self.checkpoints[k].state, GAINS).reverse(later)
            self._later[k] = later
        return self._later[checkpoint]

    def gradient(self, inputs: bool) -> Gradient:
        """For the sorted rows. Its X is for their times."""
        model, times, mixing = self.model, self.series.times, self.trend.mixing.T
        n, later = len(times), State.zero(model, len(mixing))
        by_times = np.zeros(n) if inputs else None
        by = Gradient(np.zeros(len(model.kernel.values)), np.empty(n), np.empty(n), by_times)

        def refilter(k: int) -> Stretch:
            part, state = self.series.cut(self.rows(k, k + 1)), self.checkpoints[k].state
            if len(mixing) > 1:
                part = part._replace(Y=mixing @ part.Y)
                state = state._replace(vectors=mixing @ state.vectors)
            return Stretch(model, part, state, STATES)

        def pull_back(k: int, stretch: Stretch) -> None:
            rows = self.rows(k, k + 1)
            duals, bends, adjoint = stretch.reverse(later)
            np.multiply(bends, 0.5, out=by.noise[rows])
            np.negative(duals[0], out=by.y[rows])
            direct, by_steps = model.pull_back(
                times[rows] - times[0], stretch.steps, stretch.table, adjoint, by.kernel
            )
            if by_times is not None:
                by_times[rows] += direct + by_steps
                by_times[max(rows.start - 1, 0) : rows.stop - 1] -= by_steps[k == 0 :]

        last = len(self.checkpoints) - 2
        stretch = refilter(last)
        for k in range(last, 0, -1):  # a second thread filters one stretch ahead
            jobs: list[Any] = [partial(pull_back, k, stretch), partial(refilter, k - 1)]
            stretch = parallel_map(lambda job: job(), jobs)[1]
        pull_back(0, stretch)
        return by
