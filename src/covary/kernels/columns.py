"""What a kernel knows of the columns that it acts on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary.errors import InputError, choices, listing
from covary.numerics import Array


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    categorical: tuple[bool, ...]
    origins: tuple[int, ...] = ()  # day 0 of each date column, in microseconds since 1970
    ranges: tuple[tuple[float, float], ...] = ()  # of each column in the fit
    levels: tuple[tuple[str, ...], ...] = ()  # of each category, in the order of their codes

    def range(self, position: int) -> tuple[float, float]:
        """From 0 to 1 where there are no data to go by, and never of zero width."""
        low, high = self.ranges[position] if self.ranges else (0.0, 1.0)
        if not low <= high:
            return 0.0, 1.0
        return (low, high) if low < high else (low - 0.5, high + 0.5)

    def position(self, column: str | int) -> int:
        if isinstance(column, int):
            if not -len(self.names) <= column < len(self.names):
                raise InputError(
                    f"The kernel asks for column {column}, but there are {len(self.names)} "
                    "columns, counted from 0."
                )
            return column % len(self.names)
        if column in self.names:
            return self.names.index(column)
        alike = [name.casefold().strip() for name in self.names]
        if alike.count(column.casefold().strip()) == 1:
            return alike.index(column.casefold().strip())
        raise InputError(
            f"The kernel asks for column {column!r}, which is not an input. "
            + choices(column, self.names)
        )


@dataclass(frozen=True)
class Scales:
    """The training data, as a source of starting values."""

    X: Array  # one row an input
    y: Array  # less its mean function
    variance: float  # the part of y's variance that this kernel should explain
    spread: float = 2.0  # the doubt about that part, on the log scale

    @cached_property
    def std(self) -> Array:
        """Of each input, as a few wild cells would not have it. A constant one has only its own
        size to go by."""
        size, std = np.abs(self.X[:, 0]), self.X.std(axis=1)
        low, high = np.quantile(self.X[:, :: 1 + self.X.shape[1] // 5000], [0.05, 0.95], axis=1)
        std = np.where(high > low, np.minimum(std, high - low), std)
        return np.where(np.ptp(self.X, axis=1) > 0, std, np.where(size, size, 1.0))


def as_points(tables: list[Any], known: Columns | None) -> tuple[list[Array], Columns]:
    """The arguments of a direct call as points, with their categories coded alike."""
    import pandas as pd

    try:
        frames = [pd.DataFrame([t] if np.isscalar(t) else t) for t in tables]
    except ValueError as error:
        raise InputError(f"A kernel takes a table or one column: {error}") from None
    order = list(known.names if known else frames[0].columns)
    names = [name if isinstance(name, str) else f"x{name}" for name in order]
    named = names != [f"x{k}" for k in range(len(names))]
    for i, frame in enumerate(frames):
        if all(isinstance(name, str) for name in frame.columns):
            if not (absent := [name for name in order if name not in frame.columns]):
                frame = frame[order]
            elif named:
                raise InputError(f"The kernel needs {listing(absent)}, which this table lacks.")
        if frame.shape[1] != len(order):
            raise InputError(f"The kernel needs {len(order)} columns, and got {frame.shape[1]}.")
        frames[i] = frame.set_axis(range(len(order)), axis=1)
    both = pd.concat(frames, ignore_index=True).infer_objects()
    points, categorical = np.empty(both.shape[::-1]), []
    for k, (_, column) in enumerate(both.items()):
        kind = column.dtype.kind
        if kind == "c":
            raise InputError("A kernel needs real numbers, and these are complex.")
        if kind == "M":
            column = pd.to_datetime(column, utc=True).dt.tz_localize(None)
            column -= (
                np.datetime64(known.origins[k], "us") if known and known.origins else column.min()
            )
        if kind in "mM":
            points[k] = column.to_numpy() / np.timedelta64(1, "D")
        elif kind in "biuf":
            points[k] = column.astype(float)
        else:
            seen = known.levels[k] if known and k < len(known.levels) else ()
            codes, labels = pd.factorize(column.astype(str).fillna(""), sort=True)
            place = {label: i for i, label in enumerate(dict.fromkeys([*seen, *labels]))}
            points[k] = np.where(column.isna(), -1, np.array([place[x] for x in labels])[codes])
        categorical.append(kind not in "biufmM")
    if not np.isfinite(points).all():
        raise InputError("A kernel needs finite inputs. Fill or drop the empty cells.")
    pieces = np.split(points, np.cumsum([len(frame) for frame in frames])[:-1], axis=1)
    return [piece.copy() for piece in pieces], known or Columns(tuple(names), tuple(categorical))
