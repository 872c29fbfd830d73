"""The rows that a model is judged on, in the form that its `fit` takes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import CovaryWarning, InputError
from covary.numerics import Array, Indices, Mask
from covary.tables.frames import as_table, as_target
from covary.tables.names import find_columns
from covary.tables.schema import Schema, Table


@contextmanager
def quietly() -> Iterator[None]:
    """A refit would repeat what the fit said, and a held-out row is bound to be a surprise."""
    with warnings.catch_warnings(action="ignore", category=CovaryWarning):
        yield


@dataclass(frozen=True)
class Examples:
    X: Table
    y: np.ndarray  # numbers, or labels if `classes`; with several outputs, a column for each
    target: str
    classes: bool
    facts: dict[str, np.ndarray]  # keywords of `fit` with a value a row, such as noise
    labels: pd.Index  # what the user calls each row
    kept: Mask  # which of the rows that were given have a target
    out_of: int = 0  # how many rows the model saw, if these are only a sample

    @classmethod
    def read(cls, X: Any, y: Any, classes: bool, facts: Mapping[str, Any]) -> "Examples":
        table = as_table(X)
        values, name = _as_labels(y, len(table)) if classes else as_target(y, table)
        labels = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        given = {key: _per_row(key, v, len(table)) for key, v in facts.items() if v is not None}
        kept = ~pd.isna(values)
        return cls(table, values, name, classes, given, labels, kept).take(np.flatnonzero(kept))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "Examples":
        X = self.X[rows] if isinstance(self.X, np.ndarray) else self.X.iloc[rows]
        facts = {name: values[rows] for name, values in self.facts.items()}
        return replace(self, X=X, y=self.y[rows], facts=facts, labels=self.labels[rows])

    @cached_property
    def encoded(self) -> tuple[Schema, Array]:
        """The columns, and the rows as numbers: one row an input, with NaN for an empty cell."""
        with quietly():
            return Schema.learn(self.X, mark_gaps=False)

    def aligned(self, name: str, values: Any) -> Any:
        """An argument that names a column or has a value for each row, for the rows in use."""
        if isinstance(values, str):
            schema = self.encoded[0]
            try:
                position = schema.names.index(find_columns(values, schema.names, "The model")[0])
            except InputError as error:
                raise InputError(f"{error} Or give {name} a value for each row.") from None
            values = pd.DataFrame(self.X).iloc[:, position]
        if np.ndim(values) != 1 or len(values) not in (len(self), len(self.kept)):
            raise InputError(
                f"{name} must be a column's name, or hold a value for each of the {len(self):,} "
                f"rows; its shape is {np.shape(values)}. A model does not keep rows without a "
                "target, and a linear one keeps only a sample: pass X and y as well."
            )
        values = pd.Series(values)
        values = values if len(values) == len(self) else values[self.kept]
        if (empty := values.isna().to_numpy()).any():
            raise InputError(f"{name} is empty in row {self.labels[empty.argmax()]}. Fill it in.")
        return values


def _as_labels(y: Any, rows: int) -> tuple[np.ndarray, str]:
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    if np.shape(y) != (rows,):
        raise InputError(f"y must hold a label for each of the {rows:,} rows of X.")
    return np.asarray(y), "y" if getattr(y, "name", None) is None else str(y.name)


def _per_row(name: str, values: Any, rows: int) -> np.ndarray:
    if np.shape(values) not in ((), (rows,)):
        raise InputError(f"{name} must be one value, or one for each of the {rows:,} rows.")
    return np.broadcast_to(values, rows)
