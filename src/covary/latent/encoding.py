"""Placing rows on a GPLVM's map, which is held: each row climbs its own term of the bound."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary.latent.gplvm_bound import Positions
from covary.latent.layer import Features, Layer
from covary.numerics import Array, Indices
from covary.numerics.threads import blocks, parallel_map

_STARTS = 3  # for each row, far enough apart to reach different peaks
_APART = 0.3  # in squared length scales
_MOST_STEPS = 60
_STEP = 1e-4  # for slopes by central differences


def slopes(layer: Layer, X: Array) -> Array:
    """Of the outputs' means: by point, output and coordinate."""
    steps = _STEP * np.eye(len(X))[:, :, None]
    changes = [layer.values(X + step) - layer.values(X - step) for step in steps]
    return np.stack(changes, axis=2) / (2 * _STEP)


@dataclass(frozen=True)
class Encoder:
    """`anchors` are the positions of training rows, from which the climbs start."""

    layer: Layer
    noise: float
    anchors: Positions

    @cached_property
    def _at_anchors(self) -> tuple[Array, Array, Array]:
        """The outputs, their expected squared errors against zero, and coordinates."""
        kernel, X = self.layer.basis.kernel, self.anchors.mean
        mean, variance = self.layer.moments(X)
        places = kernel.coordinates(X) / np.sqrt(kernel.diagonal(X).mean())
        return mean, mean**2 + variance, places.T

    def place(
        self, Y: Array, tolerance: float = 1e-9, present: Positions | None = None
    ) -> Positions:
        """The best position found for each row, from its cells that are not NaN.

        If the map was fitted to these rows, `present` is where they were.
        """
        if not len(Y):
            return self.anchors.take(slice(0))

        def block(rows: slice) -> Positions:
            cells = Y[rows]
            starts = [self.anchors.take(chosen) for chosen in self._nearest(cells)]
            starts += [] if present is None else [present.take(rows)]
            found, values = self._climb(
                Positions.joined(starts), np.tile(cells, (len(starts), 1)), tolerance
            )
            values = values.reshape(len(starts), -1)
            if present is not None:
                values += self._without_own_pull(found.mean, present.take(rows).mean, cells)
            best = (values >= values.max(axis=0) - 1e-6).argmax(axis=0)
            return found.take(best * len(cells) + np.arange(len(cells)))

        size = max(256 // self.anchors.nodes, 16)
        return Positions.joined(parallel_map(block, blocks(len(Y), size)))

    def locate(self, Y: Array) -> tuple[Array, Array]:
        """Each row's coordinates and their standard deviations, which for a point are Laplace's."""
        found = self.place(Y)
        if found.std is not None:
            return found.mean.T.copy(), found.std.T.copy()

        def spread(rows: slice) -> Array:
            covariance = np.linalg.inv(self._curvature(found.take(rows).mean, Y[rows]))
            return np.sqrt(np.einsum("iqq->iq", covariance))

        return found.mean.T.copy(), np.vstack(parallel_map(spread, blocks(len(Y), 1024)))

    def _without_own_pull(self, X: Array, present: Array, Y: Array) -> Array:
        """What turns a row's term into its density given the other rows, for rivals X of `present`.

        A misplaced row bends the map towards itself, and would otherwise never leave.
        """
        layer, n, counts = self.layer, len(Y), (~np.isnan(Y)).sum(axis=1)
        V = Features(layer.basis, np.hstack([present, X])).V.reshape(-1, n, len(layer.basis))
        residual, pulled = np.nan_to_num(Y - V @ layer.mean), V - V @ layer.learned[0]
        leverage = np.einsum("kim,kim->ki", pulled, V) / self.noise
        cross = np.einsum("kim,im->ki", pulled[1:], V[0]) / self.noise
        share = cross / np.maximum(1 - leverage[0], 1e-3)
        widening = 1 + np.maximum(leverage[1:] + cross * share, 0)
        left_out = ((residual[1:] + share[..., None] * residual[0]) ** 2).sum(axis=2) / widening
        saved = ((residual[1:] ** 2).sum(axis=2) - left_out) / self.noise
        return 0.5 * (saved + counts * (leverage[1:] - np.log(widening)))

    def _curvature(self, X: Array, Y: Array) -> Array:
        """Gauss and Newton's, for each row."""
        J = slopes(self.layer, X) * ~np.isnan(Y)[:, :, None]
        return np.eye(len(X)) + J.mT @ J / self.noise

    def _nearest(self, Y: Array) -> list[Indices]:
        mean, squares, places = self._at_anchors
        errors = ~np.isnan(Y) @ squares.T - 2 * np.nan_to_num(Y) @ mean.T
        lengths, chosen = (places**2).sum(axis=1), [errors.argmin(axis=1)]
        for _ in range(_STARTS - 1):
            last = chosen[-1]
            errors[lengths - 2 * places[last] @ places.T < _APART - lengths[last, None]] = np.inf
            chosen.append(errors.argmin(axis=1))
        return chosen

    def row_bounds(self, positions: Positions, Y: Array) -> tuple[Array, Array]:
        """Each row's term of the bound, up to a constant, and its gradient for `positions.free`."""
        layer, nodes = self.layer, positions.nodes
        features = Features(layer.basis, positions.points())
        variance, shrunk = layer.variances(features.V, features.prior_variance)
        residual = np.repeat(Y, nodes, axis=0) - features.V @ layer.mean
        empty = np.isnan(residual)
        residual[empty], counts = 0.0, Y.shape[1] - empty.sum(axis=1)
        misfit = np.einsum("ij,ij->i", residual, residual) + counts * variance[:, 0]
        by_V = residual @ layer.mean.T + counts[:, None] * shrunk[0]
        by_points = features.pull_back(by_V, -0.5 * counts)[1] / (self.noise * nodes)
        value, gradient = positions.log_prior()
        value -= 0.5 * positions.average(misfit) / self.noise
        return value, gradient + positions.pull_back(by_points)

    def _climb(self, start: Positions, Y: Array, tolerance: float) -> tuple[Positions, Array]:
        size, curvature = len(start.mean), self._curvature(start.mean, Y)
        H = np.tile(0.5 * np.eye(len(start.free)), (len(Y), 1, 1))
        H[:, :size, :size] = np.linalg.inv(curvature)
        if start.std is not None:
            start = Positions(start.mean, np.einsum("iqq->qi", curvature) ** -0.5)

        def objective(free: Array, rows: Indices) -> tuple[Array, Array]:
            value, gradient = self.row_bounds(start.at(free.T), Y[rows])
            return value, gradient.T

        free, values = climb_each(objective, start.free.T.copy(), H, tolerance)
        return start.at(free.T), values


def climb_each(
    objective: Callable[[Array, Indices], tuple[Array, Array]], x: Array, H: Array, tolerance: float
) -> tuple[Array, Array]:
    """BFGS on many small problems at once, one a row of x. H holds their inverse curvatures."""
    rows = np.arange(len(x))
    value, gradient = objective(x, rows)
    reach = np.ones(len(x))
    for _ in range(_MOST_STEPS):
        step = np.einsum("ijk,ik->ij", H[rows], gradient[rows])
        going = reach[rows] * np.einsum("ij,ij->i", step, gradient[rows]) > tolerance
        if not len(rows := rows[going]):
            break
        step = step[going]
        step *= (reach[rows] / np.maximum(np.abs(step).max(axis=1), 1))[:, None]
        new_value, new_gradient = objective(x[rows] + step, rows)
        change, better = gradient[rows] - new_gradient, new_value > value[rows]
        bend = np.einsum("ij,ij->i", step, change)
        sound = bend > 1e-3 * np.einsum("ij,ij->i", step, gradient[rows])
        s, y = step[sound, :, None], change[sound, None, :] / bend[sound, None, None]
        left = np.eye(x.shape[1]) - s * y
        H[rows[sound]] = left @ H[rows[sound]] @ left.mT + s * s.mT / bend[sound, None, None]
        H[rows[better & ~sound]] *= 2
        moved = rows[better]
        x[moved] += step[better]
        value[moved], gradient[moved] = new_value[better], new_gradient[better]
        reach[rows] = np.where(better, np.minimum(2 * reach[rows], 1), 0.4 * reach[rows])
    return x, value
