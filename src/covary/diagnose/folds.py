"""Which rows to hold out together."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from covary.diagnose.examples import Examples
from covary.errors import InputError
from covary.numerics import Array, Indices
from covary.tables.copies import fingerprints, has_copies
from covary.tables.schema import Input

FEWEST_ROWS = 8
_USUAL_COUNT = 5
_STRETCHES_A_FOLD = 4

Split = tuple[Indices, Indices]  # the rows to learn from, and those to predict


@dataclass(frozen=True)
class Folds:
    kind: Literal["random", "group", "rolling", "given"]
    splits: list[Split]
    units: (
        Indices  # for each row. Rows of one unit err together, and count once in a standard error
    )


def make_folds(
    examples: Examples, cv: Any, groups: Any, time: Any, rng: np.random.Generator
) -> Folds:
    if len(examples) < FEWEST_ROWS:
        raise InputError(
            f"Holding rows out takes {FEWEST_ROWS} or more with a target, not {len(examples)}."
        )
    units = None if groups is None else pd.factorize(examples.aligned("groups", groups))[0]
    rolling = isinstance(cv, str) and cv == "rolling"
    if not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv)):
        if time is not None:
            raise InputError("time= makes its own folds, so cv must be their number.")
        return _given(examples, cv, units)
    count = _USUAL_COUNT if rolling else cv
    if not isinstance(count, Integral) or count < 2:
        raise InputError(f"cv must be 2 or more, 'rolling', or a splitter, not {cv!r}.")
    if rolling or time is not None:
        if units is not None:
            raise InputError("Hold out by groups or by time, not both.")
        return _rolling(_times(examples, time), int(count))
    if units is None:
        return at_random(examples, int(count), rng)
    if not units.any():
        raise InputError("groups has the same value in every row. It needs two or more.")
    return by_group(units, int(count), rng)


def at_random(examples: Examples, count: int, rng: np.random.Generator) -> Folds:
    """Classes are dealt out evenly. Exact copies of a row stay with it, or they would leak."""
    points, y = examples.encoded[1], examples.y
    if not (examples.classes or examples.outputs) and has_copies(points, y):
        units = pd.factorize(fingerprints(np.vstack([points, y])))[0]
        return Folds("random", by_group(units, count, rng).splits, units)
    order = rng.permutation(len(y))
    if examples.classes:
        order = order[np.argsort(pd.factorize(y)[0][order], kind="stable")]
    return Folds("random", _splits(np.argsort(order) % count), np.arange(len(y)))


def by_group(units: Indices, count: int, rng: np.random.Generator) -> Folds:
    """Groups are dealt out from the largest, back and forth, so that folds are of like size."""
    sizes = np.bincount(units)
    turn = np.argsort(np.lexsort([rng.random(len(sizes)), -sizes])) % (2 * count)
    return Folds("group", _splits(np.minimum(turn, 2 * count - 1 - turn)[units]), units)


def _splits(fold: Indices) -> list[Split]:
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def _times(examples: Examples, time: Any) -> Array:
    """As given, or else the table's one column of dates, or else the order of the rows."""
    if time is None:
        schema = examples.encoded[0]
        dates = [column.name for column in schema.inputs if column.kind == "date"]
        if len(dates) != 1:
            return np.arange(len(examples), dtype=float)
        time = dates[0]
    values = examples.aligned("time", time)
    if (column := Input.learn("time", values)).kind not in ("number", "date"):
        raise InputError(f"time must hold numbers or dates, not {values.iloc[0]!r}.")
    return column.read(values)[0]


def _rolling(times: Array, count: int) -> Folds:
    """The later half of the times, in stretches, each predicted from all that came before."""
    moments, step = np.unique(times, return_inverse=True)
    if len(moments) < 2:
        raise InputError("time has the same value in every row. It needs two or more.")
    first, order = len(moments) // 2, np.argsort(step, kind="stable")
    units = (step - first) * count * _STRETCHES_A_FOLD // (len(moments) - first)
    fold = units[order] // _STRETCHES_A_FOLD
    splits = [(order[fold < k], order[fold == k]) for k in np.unique(fold[fold >= 0])]
    return Folds("rolling", splits, np.maximum(units, 0))


def _given(examples: Examples, cv: Any, units: Indices | None) -> Folds:
    every = np.arange(len(examples))
    try:
        pairs = cv.split(examples.X, examples.y, units) if hasattr(cv, "split") else cv
        splits = [(every[train], every[test]) for train, test in pairs]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv must give pairs of training and test rows: {error}") from None
    if not splits or any(
        not (train.size and test.size) or np.isin(test, train).any() for train, test in splits
    ):
        raise InputError("Each split of cv needs training rows, and other rows to test on.")
    return Folds("given", splits, every if units is None else units)
