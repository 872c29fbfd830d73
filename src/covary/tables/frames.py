"""Whatever users pass as X, y or a fact about each row, checked and put in one form."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from covary.errors import InputError, listing
from covary.numerics import Array
from covary.tables.cells import convert_column
from covary.tables.column import row_names
from covary.tables.placeholders import flag_placeholders

MOST_COLUMNS = 5000


def as_table(X: Any) -> pd.DataFrame | Array:
    """A data frame, or a 2-D array if X holds only numbers and has no names."""
    if issparse(X):
        raise InputError("X is a sparse matrix, and covary needs dense data. Pass X.toarray().")
    if hasattr(X, "to_delayed"):  # NumPy would fetch all of it, without the columns' names
        raise InputError(
            "This takes a table in memory, not a Dask collection. Pass X.compute(), or a part of "
            "it such as X.sample(frac=0.01).compute(), with y from the same rows."
        )
    if isinstance(X, pd.Series | pd.Index):
        X = X.to_frame()
    elif hasattr(X, "to_pandas"):  # Polars and Arrow
        X = pd.DataFrame(X.to_pandas())
    elif isinstance(X, dict) or (isinstance(X, list) and X and isinstance(X[0], dict)):
        try:
            X = pd.DataFrame(X)
        except ValueError:
            raise InputError(
                "The columns of X differ in length, or are not lists. For a single row, pass "
                "[{'a': 1, 'b': 2}]."
            ) from None
    if not isinstance(X, pd.DataFrame):
        X = _as_array(X)
    if not 0 < X.shape[1] <= MOST_COLUMNS:
        raise InputError(
            f"X has {X.shape[1]} feature(s) (shape={X.shape}) while a minimum of 1 is required, "
            f"and at most {MOST_COLUMNS:,}."
        )
    if isinstance(X, np.ndarray):
        if X.dtype.kind in "biuf":
            return X
        X = pd.DataFrame(X)
    if any(dtype.kind == "c" for dtype in X.dtypes):
        raise InputError("Complex data not supported: pass real and imaginary parts as columns.")
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique()
        raise InputError(f"X has more than one column called {listing(repeated)}. Rename them.")
    return X


def _as_array(X: Any) -> Any:
    try:
        array = _unmasked(X)
        if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
            array = np.asarray(X, dtype=object)
    except ValueError:
        raise InputError("The rows of X differ in length. Use None for an empty cell.") from None
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim not in (1, 2):
        raise InputError(
            f"X must be a table or one column, not of shape {array.shape}. "
            "For a single row, pass [[a, b, ...]]."
        )
    return array[:, None] if array.ndim == 1 else array


def one_column(y: Any, X: Any, what: str = "number", quiet: bool = False) -> tuple[Any, str]:
    """The target as a series or a 1-D array, and its name."""
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    rule = f"y must hold one {what} for each of the {len(X)} rows of X."
    try:
        y = y if isinstance(y, pd.Series | pd.DataFrame) else _unmasked(y)
    except ValueError:
        raise InputError(rule) from None
    if y.ndim == 2 and y.shape[1] == 1:
        if not quiet:
            from sklearn.exceptions import DataConversionWarning

            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. It is read as one.",
                DataConversionWarning,
                stacklevel=5,
            )
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.ndim != 1 or len(y) != len(X):
        raise InputError(f"{rule} Its shape is {y.shape}.")
    _check_order(y, X, "y")
    return y, "y" if getattr(y, "name", None) is None else str(y.name)


def as_target(y: Any, X: Any) -> tuple[Array, str]:
    """The target as numbers, NaN where it is empty, and its name."""
    y, name = one_column(y, X)
    if y.dtype.kind in "cmM":
        kind = "Complex data not supported" if y.dtype.kind == "c" else "It holds times"
        raise InputError(f"The target {name!r} must be real numbers. {kind}.")
    if isinstance(y, np.ndarray) and y.dtype.kind in "biuf":
        values = y.astype(float)
    elif y.dtype.kind in "biuf":
        values = y.to_numpy(float, na_value=np.nan, copy=True)
    else:
        converted = convert_column(pd.Series(y, name=name))
        if converted.dtype.kind != "f":
            examples = listing(converted.dropna().unique(), 3)
            raise InputError(f"The target {name!r} must be numbers, and it holds {examples}.")
        values = converted.to_numpy(copy=True)
    require_moderate(values, f"The target {name!r}", X)
    span = np.fmax.reduce(values, initial=-np.inf) - np.fmin.reduce(values, initial=np.inf)
    require_workable(span, f"The target {name!r}", 1e70)
    flag_placeholders(values, name, X)
    return values, name


def _unmasked(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values)


def _check_order(y: Any, X: Any, name: str) -> None:
    """Rows pair up by position, so the same labels in another order are a slip."""
    if isinstance(y, pd.Series) and isinstance(X, pd.DataFrame) and not y.index.equals(X.index):
        fresh = pd.RangeIndex(len(y))
        relabelled = y.index.equals(fresh) or X.index.equals(fresh)
        if not relabelled and y.index.is_unique and X.index.isin(y.index).all():
            raise InputError(
                f"X and {name} have the same row labels in different orders. Pass "
                f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() by position."
            )


def require_moderate(values: Array, what: str, table: Any) -> None:
    """Squares of the values, and their ratios, must stay within the range of floats."""
    if (wrong := np.abs(values) > 1e100).any():
        rows = np.flatnonzero(wrong)
        raise InputError(
            f"{what} holds {values[rows[0]]} in {row_names(table, rows)}. Values must be finite "
            "and below 1e100: correct them, or leave the cells empty."
        )


def require_workable(span: float, what: str, largest: float = np.inf) -> None:
    """Variances get squared in a fit, and must stay within the range of floats even so."""
    if 0 < span < 1e-70 or span > largest:
        limit = f"at most {largest:g}" if span > largest else "at least 1e-70"
        raise InputError(f"{what} spans {span:.3g}, and a fit takes {limit}. Use another unit.")


_SIDES = {"right": 1, "true": 1, "left": -1, "none": 0, "false": 0, "": 0}
_FACTS: dict[str, tuple[str, str, Callable[[Array], Any]]] = {
    "noise": ("variance", "a variance of 0 or more", lambda x: x >= 0),
    "exposure": ("number", "an exposure above 0", lambda x: x > 0),
    "trials": ("number", "a whole number from 1", lambda x: (x >= 1) & (x == np.floor(x))),
    "censored": ("value", "0, 1 or 'right', or -1 or 'left'", lambda x: np.isin(x, (-1, 0, 1))),
}


def as_fact(name: str, given: Any, table: Any, needed: Any = True) -> Array:
    """What a keyword such as `noise` or `exposure` says of each row."""
    _check_order(given, table, name)
    noun, rule, allows = _FACTS[name]
    try:
        values = np.asarray(given)
        if name == "censored" and values.dtype.kind in "OU":
            sides = [_SIDES.get(str(cell).strip().lower(), cell) for cell in values.flat]
            values = np.reshape(np.array(sides, dtype=object), values.shape)
        values = values.astype(float)
        values = np.array(np.broadcast_to(values.reshape(values.shape[:1]), len(table)))
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be one {noun}, or one for each of the {len(table)} rows: {rule}."
        ) from None
    if (wrong := needed & ~(np.isfinite(values) & allows(values))).any():
        rows = np.flatnonzero(wrong)
        raise InputError(
            f"{name} is {values[rows[0]]} in {row_names(table, rows)}. Give each row {rule}."
        )
    return values


def as_variances(noise: Any, table: Any, needed: Any = True) -> Array:
    """Known noise, one variance a row."""
    return as_fact("noise", noise, table, needed)
