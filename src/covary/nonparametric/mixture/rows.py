"""A table's columns as the mixture sees them: standardised numbers, and codes for labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covary.errors import InputError
from covary.numerics import Array, Indices
from covary.tables.schema import Input

MOST_NUMBERS = 300
_FEWEST_FOR_FLAG = 10
_MOST_INSPECTED = 20_000
_LEAST_BLUR = 1e-4  # of the interquartile range


class Rows(NamedTuple):
    numbers: Array  # rows × columns, NaN where empty
    codes: Indices  # rows × columns: places in one list of all columns' levels, −1 where empty

    @property
    def size(self) -> int:
        return len(self.numbers)

    def take(self, which: Any) -> Rows:
        return Rows(self.numbers[which], self.codes[which])


@dataclass(frozen=True)
class Coding:
    """Which inputs are modelled, and how. Centre, scale and blur have an entry for every input."""

    numbers: Indices
    labelled: Indices  # categories, and numbers that take only two values
    flags: np.ndarray  # which of `labelled` are such numbers
    blanks: Indices  # the level of each that stands for an empty cell, or −1
    edges: Indices  # where each one's levels start, then their total
    centre: Array
    scale: Array
    blur: Array

    @classmethod
    def learn(cls, points: Array, inputs: Sequence[Input]) -> Coding:
        centre, scale, blur = np.zeros(len(inputs)), np.ones(len(inputs)), np.zeros(len(inputs))
        numbers, labelled = [], []
        for k, (column, values) in enumerate(zip(inputs, points, strict=True)):
            if len(set(column.levels) - {""}) > 1:
                blank = column.levels.index("") if "" in column.levels else -1
                labelled.append((k, False, blank, len(column.levels)))
            elif column.kind in ("number", "date") and column.low < column.high:
                values = values[~np.isnan(values)]
                ends = (values == column.low) | (values == column.high)
                if len(values) >= _FEWEST_FOR_FLAG and ends.all():
                    centre[k] = (column.low + column.high) / 2
                    labelled.append((k, True, -1, 2))
                else:
                    sample = np.append(_thinned(values), [column.low, column.high])
                    centre[k], scale[k] = np.median(sample), values.std()
                    blur[k] = _blur(sample) / scale[k]
                    numbers.append(k)
        if len(numbers) > MOST_NUMBERS:
            raise InputError(
                f"The table has {len(numbers):,} numeric columns, and a mixture takes at most "
                f"{MOST_NUMBERS}. Choose fewer, or reduce them first with PCA or GPLVM."
            )
        kept = _independent(points, np.array(numbers, dtype=np.int64))
        places, flags, blanks, sizes = np.array(labelled, dtype=np.int64).reshape(-1, 4).T
        return cls(kept, places, flags > 0, blanks, np.r_[0, sizes.cumsum()], centre, scale, blur)

    def read(self, points: Array) -> Rows:
        """A label that the fit never saw counts as empty."""
        numbers = np.empty((points.shape[1], len(self.numbers)))
        for column, k in zip(numbers.T, self.numbers, strict=True):  # no copy of a long table
            column[:] = (points[k] - self.centre[k]) / self.scale[k]
        values = points[self.labelled].T
        codes = np.where(self.flags, values > self.centre[self.labelled], values)
        empty = np.isnan(values) | (codes == self.blanks) | (codes >= np.diff(self.edges))
        codes = np.where(empty, -1, codes + self.edges[:-1]).astype(np.int64, order="C")
        return Rows(numbers, codes)

    def blurred(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """Undo rounding. Otherwise each repeated value would be a cluster of no width."""
        numbers = rng.standard_normal(rows.numbers.shape)
        numbers *= self.blur[self.numbers]
        numbers += rows.numbers
        return Rows(numbers, rows.codes)

    def log_jacobian(self, rows: Rows) -> Array:
        return ~np.isnan(rows.numbers) @ -np.log(self.scale[self.numbers])


def _thinned(values: Array) -> Array:
    return values[..., :: 1 + values.shape[-1] // _MOST_INSPECTED]


def _blur(values: Array) -> float:
    """Half the step of rounding: the least at which normal bumps a step apart sum to a plateau."""
    distinct = np.unique(values)
    least = _LEAST_BLUR * np.ptp(np.quantile(distinct, [0.25, 0.75]))
    if len(distinct) == len(values) - 2:  # only the two ends, which were added, repeat
        return float(least)
    return float(max(np.quantile(np.diff(distinct), 0.25, method="lower") / 2, least))


def _independent(points: Array, numbers: Indices) -> Indices:
    """Without the columns that earlier ones determine, such as a total: they have no density."""
    X = _thinned(points)[numbers]
    empty = np.isnan(X)
    complete = X[:, ~empty.any(axis=0)]
    if not len(X) or complete.shape[1] < 2 * len(X) + _FEWEST_FOR_FLAG:
        return numbers
    # Rows of length 1, so that one wild row cannot make all columns look alike.
    complete = complete - complete[:, :1]
    typical = np.median(np.abs(complete), axis=1, keepdims=True)
    complete /= np.where(typical > 0, typical, np.nanstd(X, axis=1, keepdims=True) + 1e-300)
    complete /= np.linalg.norm(complete, axis=0) + 1e-300
    left = np.abs(np.diag(np.linalg.qr(complete.T, mode="r")))
    # A column with its own pattern of gaps still tells what the others cannot.
    fills_gaps = (~empty & (np.cumsum(empty, axis=0) > 0)).any(axis=1)
    return numbers[(left >= 1e-7 * np.linalg.norm(complete, axis=1)) | fills_gaps]
