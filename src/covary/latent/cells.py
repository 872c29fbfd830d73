"""Estimates as the user's own cells: numbers, dates and labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary.numerics import Array, Indices
from covary.tables.schema import Input, Schema, Table


def _cells(column: Input, values: Array) -> Any:
    if column.kind == "category":
        return np.array(column.levels, dtype=object)[values.astype(int)]
    return column.dates(values) if column.kind == "date" else values


def as_rows(schema: Schema, points: Array, std: Array) -> tuple[Table, Table]:
    """Both as data frames, unless the schema is that of an array of numbers."""
    if not schema.named and all(c.kind in ("number", "unused") for c in schema.inputs):
        return points.T, std.T
    columns = zip(schema.inputs, points, strict=True)
    table = pd.DataFrame({column.name: _cells(column, values) for column, values in columns})
    return table, pd.DataFrame(std.T, columns=table.columns)


def with_gaps_filled(
    schema: Schema, table: Table, points: Array, estimate: Callable[[Indices], tuple[Array, Array]]
) -> tuple[Table, Table]:
    """A copy of the table and the spread of its cells. `estimate` gives both for some points."""
    empty = np.isnan(points)
    for k, column in enumerate(schema.inputs):
        if column.kind == "category":
            empty[k] = _cells(column, points[k]) == ""
    rows = np.flatnonzero(empty.any(axis=0))
    values, std = estimate(rows)
    filled, spread = pd.DataFrame(table).copy(), np.zeros(table.shape)
    for k, position in enumerate(schema._positions(table, "the model")):
        if (gaps := empty[k, rows]).any():
            whole = points[k].copy()
            whole[rows[gaps]], spread[rows[gaps], position] = values[k, gaps], std[k, gaps]
            given = filled.iloc[:, position]
            filled.isetitem(position, _like(given, _cells(schema.inputs[k], whole), empty[k]))
    if isinstance(table, np.ndarray):
        return filled.to_numpy(), spread
    return filled, pd.DataFrame(spread, filled.index, filled.columns)


def _like(given: pd.Series, cells: Any, empty: Any) -> Any:
    """The cells, with the labels or the time zone of the column that they replace."""
    if isinstance(given.dtype, pd.DatetimeTZDtype):
        return cells.tz_localize("UTC").tz_convert(given.dt.tz)
    if cells.dtype != object:
        return cells
    own = dict(zip(cells[~empty], given[~empty], strict=True))  # such as 1 for the label "1"
    labels = given.to_numpy(object, copy=True)
    labels[empty] = [own.get(label, label) for label in cells[empty]]
    if isinstance(given.dtype, pd.CategoricalDtype):
        known = list(dict.fromkeys([*given.cat.categories, *labels]))
        return pd.Categorical(labels, known, given.cat.ordered)
    return labels
