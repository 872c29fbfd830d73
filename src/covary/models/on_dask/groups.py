"""Fitting each group of a Dask frame on the worker that a shuffle brings its rows to."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from covary.errors import InputError
from covary.models import groups
from covary.numerics.jobs import as_a_job
from covary.tables.schema import Input

# Columns of our own. No header has this character.
_PARTITION, _PLACE, _BUCKET = "\0partition", "\0place", "\0bucket"
_BUCKETS = 128  # at least, so that the groups of a few large partitions are fitted side by side


def fit_groups(
    model: Any, by: Sequence[Input], X: Any, given: dict[str, Any]
) -> list[groups.Outcome]:
    """`given` holds y and the keywords of `fit`."""
    columns = {name: value for name, value in given.items() if name == "y" or np.ndim(value)}
    for name, value in {"X": X, **columns}.items():
        if not isinstance(value, dd.DataFrame | dd.Series) or value.npartitions != X.npartitions:
            raise InputError(
                f"{name} must be columns of the same Dask frame as the other arguments of fit."
            )
    # Optimising could merge the partitions of X in one way, and those of y in another.
    parts = [value.to_delayed(optimize_graph=False) for value in (X, *columns.values())]
    keys = dask.compute(*(dask.delayed(_keys)(part, by) for part in parts[0]))
    every = sorted(set().union(*keys))
    groups.require_few(len(every), by)
    count = min(max(len(every), 1), max(X.npartitions, _BUCKETS))
    buckets = {key: number % count for number, key in enumerate(every)}

    examples = {name: value._meta for name, value in {"X": X, **columns}.items()}
    join = partial(_joined, by, buckets)
    joined = [dask.delayed(join)(k, *each) for k, each in enumerate(zip(*parts, strict=True))]
    with dask.config.set({"dataframe.convert-string": False}):
        table = dd.from_delayed(joined, join(0, *examples.values()), verify_meta=False)
        shuffled = table.shuffle(_BUCKET, npartitions=count).to_delayed()
    constants = {name: value for name, value in given.items() if name not in columns}
    fit = partial(_fit_those_in, model, by, examples, constants)
    return [each for some in dask.compute(*map(dask.delayed(fit), shuffled)) for each in some]


def _keys(X: pd.DataFrame, by: Sequence[Input]) -> set[groups.Key]:
    found = set(groups.members(groups.labels(X, by)))
    groups.require_few(len(found), by)
    return found


def _joined(
    by: Sequence[Input], buckets: dict[groups.Key, int], number: int, X: pd.DataFrame, *rest: Any
) -> pd.DataFrame:
    """One frame, whose columns go by their positions, and which remembers the rows' order."""
    if any(len(each) != len(X) for each in rest):
        raise InputError(f"X and y or a keyword differ in length, in partition {number}.")
    table = pd.concat([each.set_axis(X.index) for each in (X, *rest)], axis=1)
    bucket = np.zeros(len(X), dtype=np.int64)
    for key, rows in groups.members(groups.labels(X, by)).items():
        bucket[rows] = buckets[key]
    ours = {_PARTITION: np.full(len(X), number), _PLACE: np.arange(len(X)), _BUCKET: bucket}
    return table.set_axis(list(map(str, range(table.shape[1]))), axis=1).assign(**ours)


def _fit_those_in(
    model: Any,
    by: Sequence[Input],
    examples: dict[str, Any],
    constants: dict[str, Any],
    table: pd.DataFrame,
) -> list[groups.Outcome]:
    table, given, start = table.sort_values([_PARTITION, _PLACE]), dict(constants), 0
    for name, example in examples.items():
        if example.ndim == 1:
            given[name], start = table.iloc[:, start].rename(example.name), start + 1
        else:
            part = table.iloc[:, start : (start := start + example.shape[1])]
            given[name] = part.set_axis(example.columns, axis=1)
    return [as_a_job(job)[1] for job in groups.fitting_jobs(model, by, given.pop("X"), given)]
