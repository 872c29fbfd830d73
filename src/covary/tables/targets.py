"""A target of several columns, which may have empty cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import InputError, listing, warn
from covary.kernels.coregion import MOST_OUTPUTS
from covary.numerics import Array
from covary.tables.frames import as_table, as_target, as_variances, row_names
from covary.tables.names import match_names
from covary.tables.schema import Table


def has_several_columns(y: Any) -> bool:
    try:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    except ValueError:
        return False
    return len(shape) == 2 and shape[1] > 1


@dataclass(frozen=True)
class Targets:
    """The rows that have any target."""

    table: Table
    Y: Array  # NaN where a cell is empty
    noise: Array | None  # known variances, shaped like Y
    names: tuple[str, ...]
    dropped: int

    @classmethod
    def read(cls, X: Any, y: Any, noise: Any, known: tuple[str, ...] = ()) -> Targets:
        """`known` are the outputs of a fit, which a data frame's columns are matched to."""
        table, frame = as_table(X), _as_frame(y, known)
        columns = [as_target(frame[name], table)[0] for name in frame.columns]
        Y = np.column_stack(columns)
        kept = (~np.isnan(Y)).sum(axis=1) > 0
        empty = frame.columns[np.isnan(Y).all(axis=0)]
        if not kept.any() or (len(empty) and not known):
            raise InputError(f"No row has a value for {listing(empty)}. Leave that out of y.")
        if noise is not None:
            noise = variances(noise, table, Y.shape[1], ~np.isnan(Y))[kept]
        if dropped := int((~kept).sum()):
            where = row_names(table, np.flatnonzero(~kept))
            warn(f"Left out {dropped:,} of {len(kept):,} rows, which have no target: {where}.")
            table = table[kept]
        return cls(table, Y[kept], noise, tuple(frame.columns), dropped)


def variances(noise: Any, table: Table, outputs: int, needed: Any = True) -> Array:
    """Known noise, one variance a cell."""
    shape = len(table), outputs
    try:
        values = np.broadcast_to(np.asarray(noise, dtype=float), shape)
    except TypeError, ValueError:
        raise InputError(
            f"noise must be one variance, one for each output, or of shape {shape}."
        ) from None
    needed = np.broadcast_to(needed, shape)
    return np.array([as_variances(values[:, j], table, needed[:, j]) for j in range(outputs)]).T


def _as_frame(y: Any, known: tuple[str, ...]) -> pd.DataFrame:
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    if not isinstance(y, pd.DataFrame) and not has_several_columns(y):
        raise InputError(f"y must have a column for each of {listing(known)}.")
    frame = pd.DataFrame(y if isinstance(y, pd.DataFrame | np.ndarray) else np.asarray(y))
    named = all(isinstance(name, str) for name in frame.columns)
    if frame.shape[1] > MOST_OUTPUTS or frame.columns.has_duplicates:
        raise InputError(f"y may have up to {MOST_OUTPUTS} columns, each with a name of its own.")
    if named and known:
        found = match_names(known, list(frame.columns))
        if None not in found:
            return frame[found].set_axis(known, axis=1)
    if known and (frame.shape[1] != len(known) or (named and known != _unnamed(len(known)))):
        raise InputError(f"y must have a column for each of {listing(known)}, even if it is empty.")
    return (
        frame if named and not known else frame.set_axis(known or _unnamed(frame.shape[1]), axis=1)
    )


def _unnamed(count: int) -> tuple[str, ...]:
    return tuple(f"y{j}" for j in range(count))
