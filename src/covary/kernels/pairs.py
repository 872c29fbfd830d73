"""A layout's pairs as indices, for kernels that are no function of one metric."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from covary.kernels.layouts import Band, Layout, PointGradients, Stack
from covary.numerics import Array, Indices


class Pairs(NamedTuple):
    """The positions in A and in B of each pair's points."""

    first: Indices
    second: Indices
    one_set: bool  # B is A, and only A takes gradients

    def sums(self, by_first: Array, by_second: Array, A: Array, B: Array) -> tuple[Any, Any]:
        """Gradients for each pair's two ends, as gradients for each point of A and of B."""
        return (
            np.bincount(self.first, by_first, A.shape[1]),
            np.bincount(self.second, by_second, B.shape[1]),
        )

    def add(self, points: PointGradients, column: int, by_A: Array, by_B: Array) -> None:
        points[0][column] += by_A
        points[0 if self.one_set else 1][column] += by_B


@lru_cache(32)
def pairs_of(layout: Layout) -> Pairs:
    if isinstance(layout, Band):
        rows = np.arange(layout.start, layout.stop)
        starts = rows * layout.triangle
        lengths = layout.width - starts
        return Pairs(np.repeat(rows, lengths), _runs(starts, lengths), one_set=False)
    if isinstance(layout, Stack):
        shifts = np.arange(layout.slots) * layout.lanes
        lengths = layout.slots * layout.lanes - shifts
        return Pairs(_runs(0 * shifts, lengths), _runs(shifts, lengths), one_set=True)
    return Pairs(np.arange(layout.size), np.arange(layout.size), one_set=True)


def _runs(starts: Indices, lengths: Indices) -> Indices:
    """Runs of consecutive numbers, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts + lengths - lengths.cumsum(), lengths)
