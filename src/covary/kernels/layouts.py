"""Which pairs of points a kernel is evaluated on. Its values come as one flat array."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from covary.kernels import pair_loops
from covary.kernels.pair_loops import PRODUCT
from covary.numerics import Array, Indices

PAIRS_A_BAND = 2**16  # a band's few work arrays then stay in cache

PointGradients = tuple[Array, Array]


class Metric(NamedTuple):
    """Σₖ weights[k] · terms[k](a[inputs[k]], b[inputs[k]]), with terms from `pair_loops`."""

    inputs: Indices
    terms: Indices
    weights: Array


class Layout(Protocol):
    @property
    def size(self) -> int: ...

    def __hash__(self) -> int: ...

    def sums(self, A: Array, B: Array, metric: Metric) -> Array:
        """The metric of each pair."""

    def pull_back(
        self, A: Array, B: Array, metric: Metric, adjoint: Array, points: PointGradients | None
    ) -> Array:
        """The gradient of adjoint · sums for the weights. That for A and B is added to `points`."""


@dataclass(frozen=True)
class Band:
    """A's points from `start` to `stop`, each with all `width` points of B.

    In a triangle B is A, and a point is paired only with itself and those after it.
    """

    start: int
    stop: int
    width: int
    triangle: bool = False

    @property
    def size(self) -> int:
        rows = self.stop - self.start
        skipped = rows * (self.start + self.stop - 1) // 2 if self.triangle else 0
        return rows * self.width - skipped

    def sums(self, A: Array, B: Array, metric: Metric) -> Array:
        out = np.empty(self.size)
        pair_loops.band_sums(A, B, *metric, self.start, self.stop, self.triangle, out)
        return out

    def pull_back(
        self, A: Array, B: Array, metric: Metric, adjoint: Array, points: PointGradients | None
    ) -> Array:
        out, band = np.zeros(len(metric.inputs)), (self.start, self.stop, self.triangle)
        pair_loops.band_weight_gradient(A, B, metric.inputs, metric.terms, adjoint, *band, out)
        if points:
            pair_loops.band_point_gradient(A, B, *metric, adjoint, *band, *points)
        return out


@lru_cache(16)
def triangle_bands(n: int) -> tuple[Band, ...]:
    """Bands of nearly equal size that cover a triangle of n points."""
    count = -(-n * (n + 1) // (2 * PAIRS_A_BAND))
    count += count > 1 and count % 2
    edges = sorted({n - round(n * (i / count) ** 0.5) for i in range(count + 1)})
    return tuple(Band(start, stop, n, triangle=True) for start, stop in pairwise(edges))


@dataclass(frozen=True)
class Stack:
    """The triangles of `lanes` small sets of `slots` points each. B is A.

    Point `slot * lanes + lane` belongs to set `lane`. The pairs run diagonal by diagonal, with
    the lanes innermost.
    """

    slots: int
    lanes: int

    @property
    def size(self) -> int:
        return self.slots * (self.slots + 1) // 2 * self.lanes

    def sums(self, A: Array, B: Array, metric: Metric) -> Array:
        out = np.empty(self.size)
        pair_loops.stack_sums(A, *metric, self.lanes, out)
        return out

    def pull_back(
        self, A: Array, B: Array, metric: Metric, adjoint: Array, points: PointGradients | None
    ) -> Array:
        out = np.zeros(len(metric.inputs))
        pair_loops.stack_weight_gradient(A, metric.inputs, metric.terms, adjoint, self.lanes, out)
        if points:
            pair_loops.stack_point_gradient(A, *metric, adjoint, self.lanes, points[0])
        return out


@dataclass(frozen=True)
class Diagonal:
    """Each point of A with itself. B is A."""

    size: int

    def sums(self, A: Array, B: Array, metric: Metric) -> Array:
        products = metric.terms == PRODUCT
        return metric.weights[products] @ A[metric.inputs[products]] ** 2

    def pull_back(
        self, A: Array, B: Array, metric: Metric, adjoint: Array, points: PointGradients | None
    ) -> Array:
        out = np.zeros(len(metric.inputs))
        for k in np.flatnonzero(metric.terms == PRODUCT):
            row = A[metric.inputs[k]]
            out[k] = adjoint @ row**2
            if points:
                points[0][metric.inputs[k]] += 2 * metric.weights[k] * adjoint * row
        return out
