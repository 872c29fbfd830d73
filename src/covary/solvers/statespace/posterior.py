"""The posterior of a series. A new point is a row with so much noise that it changes nothing."""

from itertools import pairwise

import numpy as np

from covary.distributions.normal import require_joint_memory
from covary.numerics import Array, Indices
from covary.numerics.threads import blocks, parallel_map
from covary.solvers.base import Gradient, Observations, Posterior, Solver
from covary.solvers.statespace.filtered import Checkpoint, Filtered
from covary.solvers.statespace.model import Model, PartialModel
from covary.solvers.statespace.ordering import Order
from covary.solvers.statespace.sweep import Series, State, prior_draws, smooth, smooth_at

_UNSEEN = 1e60  # a new point's noise, as a multiple of the prior variance
_BATCH = 2**23  # floats in the series that are smoothed together


class StateSpacePosterior(Posterior):
    def __init__(
        self, model: Model, data: Observations, order: Order, known: list[Checkpoint] | None = None
    ) -> None:
        self.kernel, self.data, self.model = model.kernel, data, model
        self.order, times = order.of(data.X[model.column])
        Y, noise = self.order.sort(data.Y.T), self.order.sort(data.noise)
        self.filtered = filtered = Filtered(model, Series(times, Y, noise), known)
        self.series, self.trend, self.jitter = filtered.series, filtered.trend, filtered.jitter

    def gradient(self, inputs: bool) -> Gradient:
        by, restore, by_X = self.filtered.gradient(inputs), self.order.restore, None
        if by.X is not None:
            by_X = np.zeros(self.data.X.shape)
            by_X[self.model.column] = restore(by.X)
        return Gradient(by.kernel, restore(by.noise), restore(by.y), by_X)

    def solve(self, B: Array) -> Array:
        Y = self.order.sort(np.atleast_2d(np.asarray(B, dtype=float).T))
        out = np.empty(Y.shape)
        for rows, smoothed in smooth(self.model, self.series._replace(Y=Y)):
            out[:, rows] = smoothed.duals
        return self.order.restore(out).T.reshape(B.shape)

    def precision_diagonal(self) -> Array:
        out = np.empty(len(self.data))
        for rows, smoothed in smooth(self.model, self.series._replace(Y=self.series.Y[:0])):
            out[rows] = smoothed.precisions
        return self.order.restore(out)

    def _in_order(self, X: Array) -> tuple[Array, Order]:
        order, times = Order().of(X[self.model.column])
        return times, order

    def _merged(self, rows: slice, times: Array) -> tuple[Series, Indices]:
        """These rows with new points at the sorted `times` among them, and where those are."""
        part = self.series.cut(rows)
        at = np.searchsorted(part.times, times)
        merged = Series(
            np.insert(part.times, at, times),
            np.insert(part.Y, at, 0.0, axis=1),
            np.insert(part.noise, at, _UNSEEN * self.filtered.variance),
            part.before,
        )
        return merged, at + np.arange(len(at))

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        means, variances = self._project(X, self.model)
        return means, variances if variance else None

    def moments_of(self, terms: list[int], X: Array, H: Array) -> tuple[Array, Array]:
        """The mean and variance of H β plus these terms of the kernel, multiplied out."""
        projected, conditional = np.zeros((len(H), len(self.series.Y))), np.zeros(len(H))
        if terms and len(H):
            # The model tells new points from rows by their times, so a tie moves by one digit.
            X = X.copy()
            times = X[self.model.column]
            while (tied := np.isin(times, self.series.times)).any():
                times[tied] = np.nextafter(times[tied], -np.inf)
            projected, conditional = self._project(
                X, PartialModel(self.model, terms, np.sort(times))
            )
        mean, root = self._with_trend(projected, H)
        return mean, np.maximum(conditional, 0) + np.einsum("ij,ij->i", root, root)

    def _project(self, X: Array, model: Model) -> tuple[Array, Array]:
        """Only the stretches that hold new points are smoothed."""
        (times, order), filtered = self._in_order(X), self.filtered
        means, variances = np.empty((len(self.series.Y), len(times))), np.empty(len(times))

        def predict(job: tuple[int, slice, State]) -> None:
            k, points, (pulls, curvature) = job
            start, stop = (checkpoint.state for checkpoint in filtered.checkpoints[k : k + 2])
            end = State(pulls - stop.vectors @ curvature, curvature)
            merged = self._merged(filtered.rows(k, k + 1), times[points])
            means[:, points], variances[points] = smooth_at(model, *merged, start, end)

        stretches, starts = np.unique(filtered.locate(times), return_index=True)
        groups = zip(stretches, pairwise([*starts, len(times)]), strict=True)
        parallel_map(predict, [(k, slice(*ends), filtered.after(k + 1)) for k, ends in groups])
        return order.restore(means).T, order.restore(variances)

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        """Targets of a × noise at the new points move their mean by their covariance times a."""
        (times, order), filtered = self._in_order(X), self.filtered
        count = len(times) if A is None else len(A)
        require_joint_memory(count)
        out = np.zeros((count, count))
        if not len(times):
            return out
        first, last = filtered.locate(times[[0, -1]]) + np.array([0, 1])
        series, new = self._merged(filtered.rows(first, last), times)
        matrices = filtered.checkpoints[first].state.matrix, filtered.after(last).matrix

        def fill(batch: slice) -> None:
            Y = np.zeros((batch.stop - batch.start, len(series.times)))
            weights = np.eye(len(Y), count, batch.start) if A is None else A[batch]
            Y[:, new] = order.sort(weights) * series.noise[new]
            ends = (State(np.zeros((len(Y), self.model.size)), matrix) for matrix in matrices)
            moved = order.restore(smooth_at(self.model, series._replace(Y=Y), new, *ends)[0])
            out[batch] = moved if A is None else moved @ A.T

        parallel_map(fill, blocks(count, _BATCH // len(series.times)))
        return 0.5 * (out + out.T)

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws from the prior, less their own posterior means (Durbin & Koopman 2002)."""
        times, order = self._in_order(X)
        series, new = self._merged(slice(0, len(self.data)), times)
        scale, out = np.sqrt(series.noise), np.empty((count, len(times)))
        scale[new] = 0.0

        def fill(job: tuple[slice, np.random.Generator]) -> None:
            batch, source = job
            Y = prior_draws(self.model, series, batch.stop - batch.start, source)
            Y += scale * source.standard_normal(Y.shape)
            means = smooth_at(self.model, series._replace(Y=Y), new)[0]
            out[batch] = order.restore(Y[:, new] - means)

        batches = blocks(count, _BATCH // len(series.times))
        seeds = rng.integers(2**63, size=len(batches))
        parallel_map(fill, list(zip(batches, map(np.random.default_rng, seeds), strict=True)))
        return out

    def extended(self, data: Observations, solver: Solver) -> Posterior:
        """The filter resumes from the last checkpoint that no new row precedes."""
        earliest = data.X[self.model.column, len(self.data) :].min(initial=np.inf)
        kept = 0 if self.jitter else int(self.filtered.locate(np.array([earliest]))[0])
        order = getattr(solver, "order", self.order)
        return StateSpacePosterior(self.model, data, order, self.filtered.checkpoints[: kept + 1])
