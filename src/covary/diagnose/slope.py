"""The slope of a posterior along one input, from its values a very short step to either side.

A difference of two values of a GP is normal, so every solver gives its exact distribution.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from covary.distributions import Distribution, Normal
from covary.distributions.normal import require_joint_memory
from covary.distributions.slope import Stretch, StretchedSlope
from covary.inference.ensemble import Member, Query
from covary.inference.process import Process
from covary.kernels.layouts import Stack
from covary.numerics import Array, Indices
from covary.numerics.linalg import covariance_root
from covary.numerics.threads import blocks, parallel_map
from covary.solvers.base import Posterior
from covary.solvers.vecchia import local
from covary.solvers.vecchia.posterior import VecchiaPosterior

_STEPS = 4.0 ** -np.arange(1, 22)  # as shares of the input's range
_ROUNDING = 1e-9  # the least variance of a difference, as a share of that of a value
_SETTLED = 1e-5  # the relative change in the slope's variance, at which a step is short enough
_PROBES = 16


def shortest_step(process: Process, X: Array, column: int, span: float) -> float | None:
    """A step short enough that the prior variance of the difference quotient has settled, and
    long enough to keep its digits. None if it never settles: the function has no derivative."""
    probes = X[:, :: 1 + X.shape[1] // _PROBES]
    quotients: list[float] = []
    layout = Stack(2, probes.shape[1])
    for step in span * _STEPS:
        ends = np.tile(probes, 2)
        ends[column] += np.repeat([-step, step], layout.lanes)
        width = np.diff(ends[column].reshape(2, -1), axis=0)[0]
        points = process.warps.points(ends)
        low, high, cross = process.kernel.evaluate(points, points, layout)[0].reshape(3, -1)
        difference = low + high - 2 * cross
        if difference.sum() <= _ROUNDING * high.sum() or width.min() <= 0:
            if quotients:
                break
            quotients.append(np.nan)  # a whole number of periods, or a function that is flat
        else:
            quotients.append(np.mean(difference / width**2))
    with np.errstate(invalid="ignore"):
        changes = np.nan_to_num(np.abs(np.diff(quotients)) / quotients[1:], nan=1.0)
    if not len(changes):
        return span * _STEPS[0]
    if changes[-1] > 0.1 and len(changes) > 2:
        return None
    unsettled = np.flatnonzero(changes > _SETTLED)
    return span * _STEPS[min(int(unsettled.max(initial=-1)) + 2, len(changes))]


@dataclass(frozen=True)
class _Exact:
    """Sums of a posterior's values at the `ends`: each row's lower one, then each upper one."""

    posterior: Posterior
    ends: Array
    H: Array
    rows_a_block = 48

    def mean(self) -> Array:
        return self.posterior.moments(self.ends, self.H, variance=False)[0]

    def covariance(self, ends: Indices, A: Array) -> Array:
        return self.posterior.covariance(self.ends.take(ends, axis=1), self.H[ends], A)


@dataclass(frozen=True)
class _Local(_Exact):
    """Both ends must be predicted from the same neighbours, or their difference would jump."""

    posterior: VecchiaPosterior
    rows_a_block = 8

    @cached_property
    def weights(self) -> csr_array:
        data, count = self.posterior.data, self.ends.shape[1]
        near = np.tile(
            self.posterior.graph.neighbours(self.ends[:, : count // 2], self.posterior.reach), 2
        )
        parts = blocks(count, local.batch_size(len(near)))
        weights = parallel_map(
            lambda at: local.regress(
                self.posterior.kernel, data, near[:, at], self.ends[:, at].copy()
            ).weights,
            parts,
        )  # fmt: skip
        cells = np.tile(np.arange(count), len(near)), np.maximum(near, 0).ravel()
        return csr_array((np.hstack(weights).ravel(), cells), shape=(count, len(data)))

    @cached_property
    def with_trend(self) -> tuple[Array, Array]:
        return self.posterior._with_trend(self.weights @ self.posterior.data.Y, self.H)

    def mean(self) -> Array:
        return self.with_trend[0].copy()

    def covariance(self, ends: Indices, A: Array) -> Array:
        """Of the errors, f at the ends less the weighted rows."""
        data, weights = self.posterior.data, self.weights[ends]
        used = np.unique(weights.indices)
        require_joint_memory(int(np.sqrt(len(used) * len(A))))
        W, root = A @ weights[:, used], A @ self.with_trend[1][ends]
        points, M = np.hstack([self.ends[:, ends], data.X[:, used]]), np.hstack([A, -W])
        points = np.ascontiguousarray(points)
        signal = M @ self.posterior.kernel.times(points, points, M.T)
        return signal + (W * data.noise[used]) @ W.T + root @ root.T


@dataclass(frozen=True)
class _Joint:
    """The slopes, after the levels if those are wanted: a `distributions.normal.Shared`."""

    source: _Exact
    widths: Array
    levels: bool

    def among(self, rows: Indices, A: Array | None = None) -> Array:
        slopes = np.diag(1 / self.widths[rows])
        M = np.hstack([-slopes, slopes])
        if self.levels:
            M = np.vstack([np.tile(np.eye(len(rows)) / 2, 2), M])
        ends = np.r_[rows, rows + len(self.widths)]
        return self.source.covariance(ends, M if A is None else A @ M)

    def covariance(self, A: Array | None) -> Array:
        require_joint_memory(2 * len(self.widths))
        return self.among(np.arange(len(self.widths)), A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        covariance = self.covariance(None)
        scale = np.sqrt(np.maximum(covariance.diagonal(), 1e-200))
        root = covariance_root(covariance / np.outer(scale, scale))
        return rng.standard_normal((count, root.shape[1])) @ root.T * scale


def slope(member: Member, ends: Query, column: int, stretch: Stretch | None) -> Distribution:
    """`ends` holds the lower end of each row's step, and then the upper ends. `stretch` is
    the slope of the target's mean in f, unless that is 1."""
    warps, posterior = member.process.warps, member.posterior
    points, warped = warps.points(ends.X), stretch is not None
    kind: type[_Exact] = _Local if isinstance(posterior, VecchiaPosterior) else _Exact
    source = kind(posterior, points, ends.H)
    (low, high), (start, stop) = np.split(source.mean(), 2), np.split(ends.X[column], 2)
    below, above = np.split(ends.offset, 2)
    joint, count = _Joint(source, stop - start, warped), len(low)
    mean = ((high - low) + (above - below)) / joint.widths

    variances, cross = np.zeros((1 + warped, count)), np.zeros(count)
    order = np.argsort(start, kind="stable")  # a series is then smoothed only once

    def fill(block: slice) -> None:
        rows = order[block]
        covariance = joint.among(rows)
        variances[:, rows] = np.maximum(covariance.diagonal(), 0).reshape(len(variances), -1)
        cross[rows] = covariance.diagonal(len(rows) * warped)

    parallel_map(fill, blocks(count, source.rows_a_block) if count else [])
    if stretch is None:
        return Normal(mean, joint, variances[0], np.zeros(count))
    both = np.r_[(low + high + below + above) / 2, mean]
    normal = Normal(both, joint, variances.ravel(), np.zeros(2 * count))
    return StretchedSlope(normal, cross, stretch)
