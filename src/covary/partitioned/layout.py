"""Cutting space into boxes of about equal numbers of rows, each with a border.

In Vecchia's random order a late row has near neighbours and an early one far ones. A row whose
chance is u comes after a share u of the rest, so in d coordinates it is a neighbour out to a
distance in proportion to u^(−1/d). A border thins out in just that way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from covary.inference.process import Process
from covary.numerics import Array, Indices
from covary.solvers.vecchia.graph import MAP_LIKE

_LEAST_BORDER = 5000  # rows
_BORDER_ON_A_MAP, _BORDER = 0.3, 1.0  # as shares of a box's own rows


@dataclass(frozen=True)
class Layout:
    process: Process  # whose kernel and warps say what is near
    low: Array  # a row for each box, near boxes together
    high: Array
    reach: Array  # a border holds the rows with log(u × distanceᵈ) below this

    @classmethod
    def of(cls, process: Process, sample: Array, rows: int, most: int) -> Self:
        """At most `most` boxes, judged from a sample of the points."""
        places = coordinates(process, sample)
        everywhere = np.full(len(places), np.inf)
        low, high = map(np.array, zip(*_cut(places, -everywhere, everywhere, most), strict=True))
        share = _BORDER_ON_A_MAP if len(places) <= MAP_LIKE else _BORDER
        wanted = max(share / len(low), _LEAST_BORDER / rows) * places.shape[1]
        reach = [_reach(_remoteness(places, *box), wanted) for box in zip(low, high, strict=True)]
        return cls(process, low, high, np.array(reach))

    def __len__(self) -> int:
        return len(self.low)

    def members(self, X: Array, chances: Array | None = None) -> Iterator[tuple[int, Indices]]:
        """Each box that holds any of these points, and which. With `chances`, borders count."""
        places = coordinates(self.process, X)

        def descend(boxes: range, rows: Indices) -> Iterator[tuple[int, Indices]]:
            span, here = slice(boxes.start, boxes.stop), places[:, rows]
            low, high = self.low[span].min(axis=0), self.high[span].max(axis=0)
            if chances is None:
                rows = rows[((low[:, None] <= here) & (here < high[:, None])).all(axis=0)]
            else:
                rows = rows[_remoteness(here, low, high, chances[rows]) < self.reach[span].max()]
            if len(rows) and len(boxes) == 1:
                yield boxes.start, rows
            elif len(rows):
                yield from descend(boxes[: len(boxes) // 2], rows)
                yield from descend(boxes[len(boxes) // 2 :], rows)

        return descend(range(len(self)), np.arange(X.shape[1]))


def coordinates(process: Process, X: Array) -> Array:
    return process.kernel.coordinates(process.warps.points(X))


def _cut(places: Array, low: Array, high: Array, most: int) -> list[tuple[Array, Array]]:
    """Across the widest coordinate, and between two values, so that no point lies on a cut."""
    axis = places.var(axis=1).argmax()
    values = np.sort(places[axis])
    steps = np.flatnonzero(np.diff(values) > 1e-9 * np.ptp(values)) + 1
    if most == 1 or not len(steps):
        return [(low, high)]
    at = steps[np.abs(steps - len(values) * (most // 2) / most).argmin()]
    cut = (values[at - 1] + values[at]) / 2
    on_axis, below = np.arange(len(low)) == axis, places[axis] < values[at]
    first = int(np.clip(round(most * at / len(values)), 1, most - 1))
    return _cut(places[:, below], low, np.where(on_axis, cut, high), first) + _cut(
        places[:, ~below], np.where(on_axis, cut, low), high, most - first
    )


def _remoteness(places: Array, low: Array, high: Array, chances: Array | float = 1.0) -> Array:
    """log(u × distanceᵈ) from a box, and −∞ inside it."""
    gaps = places - np.clip(places, low[:, None], high[:, None])
    with np.errstate(divide="ignore"):
        return 0.5 * len(places) * np.log(np.einsum("ij,ij->j", gaps, gaps)) + np.log(chances)


def _reach(remoteness: Array, wanted: float) -> float:
    """That at which so many of these points, outside the box, are expected in its border."""
    outside = remoteness[remoteness > -np.inf]
    if len(outside) <= wanted:
        return np.finfo(float).max

    def excess(reach: float) -> float:
        return np.exp(np.minimum(reach - outside, 0)).sum() - wanted

    return brentq(excess, outside.min() + np.log(wanted / len(outside)) - 1, outside.max())
