"""What a kernel knows of the columns that it acts on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary.errors import InputError, choices
from covary.numerics import Array


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    categorical: tuple[bool, ...]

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
        """Of each input. A constant one has only its own size to go by."""
        size = np.abs(self.X[:, 0])
        return np.where(np.ptp(self.X, axis=1) > 0, self.X.std(axis=1), np.where(size, size, 1.0))


def as_points(tables: list[Any], known: Columns | None) -> tuple[list[Array], Columns]:
    """The arguments of a direct call as points, with their categories coded alike."""
    import pandas as pd

    frames = [pd.DataFrame(np.atleast_1d(t) if np.isscalar(t) else t) for t in tables]
    named = [all(isinstance(name, str) for name in frame.columns) for frame in frames]
    order = list(known.names if known else frames[0].columns)
    for i, frame in enumerate(frames):
        if named[i] and set(order) <= set(frame.columns):
            frames[i] = frame = frame[order]
        if frame.shape[1] != len(order):
            raise InputError(f"The kernel needs {len(order)} columns, and got {frame.shape[1]}.")
        frames[i] = frame.set_axis(range(len(order)), axis=1)
    both = pd.concat(frames, ignore_index=True).infer_objects()
    rows, categorical = [], []
    for _, column in both.items():
        categorical.append(column.dtype.kind not in "biufM")
        if categorical[-1]:
            column = pd.factorize(column)[0]
        elif column.dtype.kind == "M":
            column = (column - column.min()) / pd.Timedelta(days=1)
        rows.append(np.asarray(column, dtype=float))
    points = np.array(rows).reshape(len(order), len(both))
    if not np.isfinite(points).all():
        raise InputError("A kernel needs finite inputs. Fill or drop the empty cells.")
    names = [name if isinstance(name, str) else f"x{name}" for name in order]
    pieces = np.split(points, np.cumsum([len(frame) for frame in frames])[:-1], axis=1)
    return [piece.copy() for piece in pieces], known or Columns(tuple(names), tuple(categorical))
