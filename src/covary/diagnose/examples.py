"""The rows that a model is judged on, in the form that its `fit` takes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import InputError, collected_warnings
from covary.numerics import Array, Indices, Mask
from covary.tables.frames import as_fact, as_table, as_target
from covary.tables.labels import Coding
from covary.tables.names import find_columns
from covary.tables.schema import Schema, Table


@contextmanager
def quietly() -> Iterator[None]:
    """A refit would repeat what the fit said, and a held-out row is bound to be a surprise."""
    with collected_warnings():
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
    outputs: tuple[str, ...] = ()  # the columns of y, if it has several
    order: Any = None  # of the classes, if they have one: a categorical type
    out_of: int = 0  # how many rows the model saw, if these are only a sample

    @classmethod
    def read(cls, X: Any, y: Any, classes: bool, facts: Mapping[str, Any]) -> Examples:
        table = as_table(X)
        labels = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
        if not classes and np.ndim(y) == 2 and np.shape(y)[1] > 1:
            return cls._of_outputs(table, y, labels, facts)
        values, name = _as_labels(y, table) if classes else as_target(y, table)
        kept, dtype = ~pd.isna(values), getattr(y, "dtype", None)
        given = {key: as_fact(key, v, table, kept) for key, v in facts.items() if v is not None}
        order = dtype if getattr(dtype, "ordered", False) and classes else None
        every = cls(table, values, name, classes, given, labels, kept, order=order)
        return every.take(np.flatnonzero(kept))

    @classmethod
    def _of_outputs(
        cls, table: Table, y: Any, labels: pd.Index, facts: Mapping[str, Any]
    ) -> Examples:
        if others := [key for key, v in facts.items() if v is not None and key != "noise"]:
            raise InputError(f"{others[0]}= is for a model of one output.")
        frame = pd.DataFrame(y)
        names = tuple(c if isinstance(c, str) else f"y{k}" for k, c in enumerate(frame.columns))
        Y = np.column_stack([as_target(column, table)[0] for _, column in frame.items()])
        try:
            given = {key: np.broadcast_to(v, Y.shape) for key, v in facts.items() if v is not None}
        except ValueError:
            raise InputError(f"noise must broadcast to the shape of y, {Y.shape}.") from None
        kept = np.isfinite(Y).sum(axis=1) > 0
        every = cls(table, Y, ", ".join(names), False, given, labels, kept, names)
        return every.take(np.flatnonzero(kept))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def y_to_fit(self) -> Any:
        if self.outputs:
            return pd.DataFrame(self.y, columns=self.outputs)
        if self.order is not None:
            return pd.Series(self.y, dtype=self.order)
        return self.y

    def output(self, name: str) -> Examples:
        """With that one column of y, which may have empty cells."""
        return replace(
            self, y=self.y[:, self.outputs.index(name)], target=name, facts={}, outputs=()
        )

    def take(self, rows: Indices) -> Examples:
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


def _as_labels(y: Any, table: Table) -> tuple[np.ndarray, str]:
    coding = Coding.learn(y, table)
    codes = coding.read(y, table)
    labels = coding.classes[codes.fillna(0).to_numpy(int)]
    return np.where(codes.isna(), np.array(None), labels) if codes.hasnans else labels, str(
        codes.name
    )
