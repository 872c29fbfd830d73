"""Dask frames and arrays as partitions, each with its own X, y and facts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import numpy as np

from covary.errors import InputError
from covary.models.on_dask import is_dask
from covary.partitioned.partitions import Partitions
from covary.tables.frames import as_table


class Batch(NamedTuple):
    number: int
    X: Any
    facts: dict[str, Any]  # y, and keywords such as `noise`

    def take(self, rows: np.ndarray) -> Batch:
        def some(values: Any) -> Any:
            return getattr(values, "iloc", values)[rows] if np.ndim(values) else values

        return Batch(self.number, some(self.X), {k: some(v) for k, v in self.facts.items()})


def batches(X: Any, **given: Any) -> Partitions:
    """Of `Batch`es. Rows pair up by their position in each partition."""
    if not is_dask(X):
        raise InputError("Some of the data is a Dask collection, so X must be one too.")
    pieces = _pieces(X, X)
    facts = {name: _each(name, v, X, len(pieces)) for name, v in given.items() if v is not None}
    return Partitions.of(
        [
            dask.delayed(_batch)(k, piece, {name: each[k] for name, each in facts.items()})
            for k, piece in enumerate(pieces)
        ]
    )


def _batch(number: int, X: Any, facts: dict[str, Any]) -> Batch:
    table = as_table(X)
    for name, values in facts.items():
        if np.ndim(values) and len(values) != len(table):
            raise InputError(
                f"Partition {number} has {len(table):,} rows of X and {len(values):,} of {name}. "
                "Take both from one Dask frame, or give them the same chunks."
            )
    return Batch(number, table, facts)


def _pieces(values: Any, X: Any) -> list[Any]:
    """Not optimised: that could merge X's partitions in one way and y's in another."""
    if not hasattr(values, "chunks"):
        return values.to_delayed(optimize_graph=False)
    chunks: dict[int, Any] = dict.fromkeys(range(1, values.ndim), -1)
    if hasattr(X, "chunks") and values.shape[0] == X.shape[0]:  # neither is NaN
        chunks[0] = X.chunks[0]
    if values.numblocks[0] != values.npartitions or 0 in chunks:
        values = values.rechunk(chunks)
    return list(values.to_delayed(optimize_graph=False).ravel())


def _each(name: str, values: Any, X: Any, count: int) -> list[Any]:
    if not is_dask(values):
        if np.ndim(values):
            raise InputError(
                f"X is a Dask collection, so {name} must be one too, with the same partitions."
            )
        return [values] * count
    if len(pieces := _pieces(values, X)) != count:
        raise InputError(
            f"X has {count:,} partitions and {name} has {len(pieces):,}. Take both from one Dask "
            "frame, or give them the same chunks."
        )
    return pieces


def located(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it. A complaint then names the partition, which is the last argument."""
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"In partition {arguments[-1].number}: {error}") from None
