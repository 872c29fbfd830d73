"""Numbers like -9999, which instruments and agencies write where they have no value."""

import re
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import warn
from covary.numerics import Array, Mask
from covary.tables.column import option, row_names

_SURE = r"-99\.?9[\d.]*"  # nothing is measured as -999 or -99.99 far from all else
_LIKELY = r"-9\.?9+|999[\d.]*"


def without_placeholders(column: pd.Series, lowest_real: float) -> pd.Series:
    """For text and sheets, which often have no other way to say that a number is missing."""
    values = column.to_numpy()
    low = np.fmin.reduce(values, initial=0)
    suspect = low < lowest_real and re.fullmatch(_SURE, f"{low:.12g}")
    if not suspect or (marked := _standing_out(values, low)) is None:
        flag_placeholders(values, column.name, column, lowest_real)
        return column
    warn(
        f"{_seen(column.name, low, column, marked)} It is read as an empty cell. If it was "
        f"measured, pass {option('missing', '')}."
    )
    return without_placeholders(column.mask(marked), lowest_real)


def flag_placeholders(values: Array, name: object, table: Any, lowest_real: float = np.inf) -> None:
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    for extreme in (low, high) if low < lowest_real else (high,):
        if (marked := _standing_out(values, extreme)) is not None:
            from_file = isinstance(table, pd.Series | pd.DataFrame) and table.index.name == "line"
            way = f"pass {option('missing', f'{extreme:.12g}')}" if from_file else "make it NaN"
            warn(f"{_seen(name, extreme, table, marked)} If it stands for an empty cell, {way}.")


def _standing_out(values: Array, extreme: float) -> Mask | None:
    """Where the extreme is, if it is a run of nines that is well apart from the other values."""
    shown = f"{extreme:.12g}"
    if shown.strip("-.9") or not re.fullmatch(f"{_SURE}|{_LIKELY}", shown):
        return None
    marked = values == extreme
    if len(others := values[~marked & np.isfinite(values)]) < 2:
        return None
    gap, spread = np.abs(others - extreme).min(), np.ptp(others)
    if 10 * gap < abs(extreme):  # a longitude of -99.9 beside -97
        return None
    surely = re.fullmatch(_SURE, shown) and (4 * gap > spread or others.min() >= 0)
    return marked if surely or gap > spread else None


def _seen(name: object, value: float, table: Any, marked: Mask) -> str:
    where = row_names(table, np.flatnonzero(marked))
    return f"Column {name!r} has {value:.12g} in {where}, far from its other values."
