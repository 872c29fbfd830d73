"""The regression of each of some points on its own neighbours."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from covary.kernels import Kernel
from covary.kernels.layouts import PAIRS_A_BAND, Stack
from covary.numerics import Array
from covary.numerics.linalg import solve_triangle
from covary.numerics.nearest import NONE
from covary.solvers import dense
from covary.solvers.base import Observations
from covary.solvers.vecchia import lane_loops
from covary.solvers.vecchia.lane_loops import LANES

MOST_IN_LANES = 128  # neighbours; with more, LAPACK on one set at a time is faster
_IGNORED = 1e200  # the noise of a slot that holds no neighbour


def batch_size(neighbours: int) -> int:
    """How many points to treat in one call."""
    if neighbours > MOST_IN_LANES:
        return 32 if neighbours < 600 else 160  # that many are usually shared
    return LANES * int(np.clip(2 * PAIRS_A_BAND // (LANES * (neighbours + 1) ** 2), 1, 16))


@dataclass(frozen=True)
class Local:
    """Arrays have a row for each neighbour and a column for each point."""

    weights: Array  # the point's mean is weights · the neighbours' values
    variance: Array  # what they leave unexplained
    solved: Array  # for each column of Y, the neighbours' C⁻¹Y
    jitter: float


def gather(X: Array, neighbours: np.ndarray, points: Array) -> tuple[Array, Stack]:
    """Each point after its neighbours, padded to whole groups of lanes."""
    count, size = neighbours.shape
    layout = Stack(count + 1, -(-size // LANES) * LANES)
    sets = np.empty((len(X), layout.slots, layout.lanes))
    sets[:, :-1, :size], sets[:, -1, :size] = X.take(neighbours, axis=1), points
    sets[:, :, size:] = sets[:, :, :1]
    return sets.reshape(len(X), -1), layout


def regress(
    kernel: Kernel,
    data: Observations,
    neighbours: np.ndarray,
    points: Array,
    own_noise: Array | float = 0.0,
    solve: bool = False,
) -> Local:
    """`neighbours` holds rows of the data, or NONE. Only if asked to `solve` is `solved` filled."""
    noise = np.where(neighbours == NONE, _IGNORED, data.noise[neighbours])
    count, size = neighbours.shape
    if count > MOST_IN_LANES and not solve:
        return _regress_by_runs(kernel, data, neighbours, points, noise, own_noise)
    sets, layout = gather(data.X, neighbours, points)
    values = kernel.evaluate(sets, sets, layout)[0]
    scale = values[count * layout.lanes :][:size].mean()
    padded = np.full((layout.slots, layout.lanes), _IGNORED)
    weights, variance = np.empty((count, layout.lanes)), np.empty(layout.lanes)
    solved = np.zeros((data.Y.shape[1] * solve, count, layout.lanes))

    def grouped(array: Array) -> Array:
        return array.reshape(*array.shape[:-1], layout.lanes // LANES, LANES)

    for share in dense.JITTERS:
        jitter = share * scale
        padded[:-1, :size], padded[-1, :size] = noise + jitter, own_noise
        solved[:, :, :size] = data.Y.T[: len(solved)].take(neighbours, axis=1)
        arrays = map(grouped, (values.reshape(-1, layout.lanes), padded))
        if lane_loops.regress(*arrays, dense.ROUNDING, *map(grouped, (weights, variance, solved))):
            weights = np.where(neighbours == NONE, 0.0, weights[:, :size])
            floor = jitter or dense.ROUNDING * scale
            return Local(weights, np.maximum(variance[:size], floor), solved[:, :, :size], jitter)
    raise dense.not_covariance(kernel)


def _regress_by_runs(
    kernel: Kernel,
    data: Observations,
    neighbours: np.ndarray,
    points: Array,
    noise: Array,
    own_noise: Array | float,
) -> Local:
    """One factorisation for each run of points that have the same neighbours."""
    weights, jitter = np.zeros(neighbours.shape), 0.0
    prior = kernel.diagonal(points)
    variance = prior + own_noise
    changes = np.flatnonzero((neighbours[:, 1:] != neighbours[:, :-1]).any(axis=0)) + 1
    for start, stop in pairwise([0, *changes, len(prior)]):
        real = neighbours[:, start] != NONE
        if real.any():
            X, run = data.X.take(neighbours[real, start], axis=1), slice(start, stop)
            L, added, _ = dense.factor(kernel, X, noise[real, start])
            half = solve_triangle(L, kernel.matrix(points[:, run].copy(), X).T, overwrite=True)
            variance[run] -= np.einsum("ij,ij->j", half, half)
            weights[real, run] = solve_triangle(L, half, transpose=True, overwrite=True)
            jitter = max(jitter, added)
    return Local(weights, np.maximum(variance, dense.ROUNDING * prior), np.empty(0), jitter)
