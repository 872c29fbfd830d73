"""What a model remembers of its input columns, so that it reads new rows as it did the old."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from covary.errors import InputError, listing, warn
from covary.kernels.columns import Columns
from covary.numerics import Array, Indices, Mask
from covary.numerics.threads import blocks, parallel_map
from covary.tables.frames import require_workable, row_names
from covary.tables.inputs import FEW, Input, Kind
from covary.tables.names import match_names
from covary.tables.placeholders import flag_placeholders

FAR = 0.5  # of a column's range: how far outside it a value is flagged
_FEWEST_TO_MARK = 5

type Table = pd.DataFrame | Array


@dataclass(frozen=True)
class Schema:
    """Points have a row for each input, then a 0/1 row for each `marked` input: is it empty?"""

    inputs: tuple[Input, ...]
    named: bool
    marked: tuple[int, ...] = ()

    @classmethod
    def learn(cls, table: Table, mark_gaps: bool) -> tuple[Schema, Array]:
        named, table = _has_names(table), _by_columns(table)
        names = list(table.columns) if named else [f"x{k}" for k in range(table.shape[1])]  # type: ignore[union-attr]
        inputs = tuple(Input.learn(str(name), _column(table, k)) for k, name in enumerate(names))
        points, schema = cls(inputs, named).read(table)
        for column, values in zip(schema.inputs, points, strict=True):
            require_workable(column.high - column.low, f"Column {column.name!r}")
            if column.kind == "number" and (column.low <= -9.9 or column.high >= 999):
                flag_placeholders(values, column.name, table)
        empty = np.isnan(points).sum(axis=1)
        marked = np.flatnonzero(
            mark_gaps & (np.minimum(empty, len(table) - empty) >= _FEWEST_TO_MARK)
        )
        schema = replace(schema, marked=tuple(marked.tolist()))
        return schema, schema._with_marks(points)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @cached_property
    def columns(self) -> Columns:
        marks = [f"{self.inputs[k].name} is empty" for k in self.marked]
        categorical = [column.kind in ("category", "unused") for column in self.inputs]
        origins = tuple(column.origin for column in self.inputs)
        ranges = [(0, len(c.levels) - 1) if c.levels else (c.low, c.high) for c in self.inputs]
        categorical, ranges = categorical + [True] * len(marks), ranges + [(0, 1)] * len(marks)
        levels = tuple(column.levels for column in self.inputs)
        return Columns((*self.names, *marks), tuple(categorical), origins, tuple(ranges), levels)

    @property
    def numeric(self) -> Mask:
        return ~np.array(self.columns.categorical)

    def read(self, table: Table, reader: str = "the model") -> tuple[Array, Schema]:
        """Points, with NaN for an empty number, and the schema with these rows added."""
        table, inputs = _by_columns(table), list(self.inputs)
        positions = np.array(self._positions(table, reader))
        points, done = np.zeros((len(inputs), len(table))), np.zeros(len(inputs), bool)
        if len(table) <= FEW:
            done = self._read_familiar(table, positions, points)
        for k in np.flatnonzero(~done):
            if inputs[k].kind != "unused":
                points[k], inputs[k] = inputs[k].read(_column(table, positions[k]))
        return self._with_marks(points), replace(self, inputs=tuple(inputs))

    @cached_property
    def _numbers(self) -> tuple[Indices, Array, Array]:
        """Which inputs are plain numbers, and their lowest and highest values."""
        places = np.flatnonzero([column.kind == "number" for column in self.inputs])
        low, high = np.array([(column.low, column.high) for column in self.inputs])[places].T
        return places, low[:, None], high[:, None]

    def _read_familiar(self, table: Table, positions: Indices, points: Array) -> Mask:
        """Fill in all the numbers at once, and say which columns stay within what was seen."""
        places, low, high = self._numbers
        done = np.zeros(len(points), bool)
        if isinstance(table, pd.DataFrame):
            plain = [isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in table.dtypes]
            if not np.array(plain)[positions[places]].all():
                return done
            table = table.to_numpy(float if all(plain) else object)
        points[places] = table[:, positions[places]].T
        done[places] = ~((points[places] < low) | (points[places] > high)).any(axis=1)
        return done

    def write(self, points: Array) -> Table:
        """Undoes `read`: a table in the user's terms, of the kind that the fit was given."""
        columns = [column.write(row) for column, row in zip(self.inputs, points, strict=False)]
        if not self.named and all(isinstance(column, np.ndarray) for column in columns):
            return np.column_stack(columns)
        names = self.names if self.named else range(len(columns))
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def ordered(self, table: Table) -> Table:
        """The table's own columns in the order of the fit."""
        positions = [k for k in self._positions(table, "the model") if k >= 0]
        return table if isinstance(table, np.ndarray) else table.iloc[:, positions]

    def _with_marks(self, points: Array) -> Array:
        return np.vstack([points, np.isnan(points[list(self.marked)])]) if self.marked else points

    def _positions(self, table: Table, reader: str) -> list[int]:
        if not (self.named and _has_names(table)):
            if table.shape[1] != len(self.inputs):
                raise InputError(
                    f"X has {table.shape[1]} features, but {reader} is expecting "
                    f"{len(self.inputs)} features as input: {listing(self.names)}. "
                    "Reshape your data to [[a, b, ...]] if it is a single row."
                )
            return list(range(len(self.inputs)))
        available = {name: k for k, name in enumerate(table.columns)}  # type: ignore[union-attr]
        found = match_names(self.names, available)
        pairs = zip(self.inputs, found, strict=True)
        if absent := [c.name for c, match in pairs if match is None and c.kind != "unused"]:
            raise InputError(
                f"The model needs {listing(absent)}, and the table has only {listing(available)}. "
                "Add the column, even if its cells are empty."
            )
        return [available.get(match, -1) for match in found]

    def flag_surprises(self, points: Array, grown: Schema, table: Table) -> None:
        """Warn of categories that the fit never saw, and of values far outside its range."""
        for old, new, values in zip(self.inputs, grown.inputs, points, strict=False):
            if new is old:
                continue
            span = old.high - old.low
            if old.kind == "category":
                rows = np.flatnonzero(values >= len(old.levels))
                reason = "which the fit never saw. It is treated as a new category"
            else:
                margin = FAR * span
                rows = np.flatnonzero((values < old.low - margin) | (values > old.high + margin))
                seen = " to ".join(old.show_roughly(end, span) for end in (old.low, old.high))
                reason = f"far outside the {seen} of the fit. Predictions there are extrapolations"
            if len(rows):
                example = new.show_roughly(values[rows[0]], span)
                where = row_names(table, rows)
                warn(f"Column {old.name!r} has {example}, {reason} ({where}).")

    def describe(self) -> dict[str, Any]:
        """For the model file."""
        inputs = [
            {key: value for key, value in asdict(column).items() if value not in (np.inf, -np.inf)}
            for column in self.inputs
        ]
        return {"inputs": inputs, "named": self.named, "marked": self.marked}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Schema:
        inputs = [Input(**{**item, "levels": tuple(item["levels"])}) for item in stored["inputs"]]
        if any(column.kind not in get_args(Kind) for column in inputs):
            raise ValueError("a column is of no known kind")
        return cls(tuple(inputs), bool(stored["named"]), tuple(stored["marked"]))


def _has_names(table: Table) -> bool:
    return isinstance(table, pd.DataFrame) and all(isinstance(c, str) for c in table.columns)


def _by_columns(table: Table) -> Table:
    """A long array with each column contiguous. Turning it in blocks keeps it in cache."""
    if not isinstance(table, np.ndarray) or table.flags.f_contiguous or len(table) < 4096:
        return table
    turned = np.empty(table.shape, order="F")
    parallel_map(lambda rows: np.copyto(turned[rows], table[rows]), blocks(len(table), 2048))
    return turned


def _column(table: Table, position: int) -> Any:
    return table[:, position] if isinstance(table, np.ndarray) else table[table.columns[position]]
