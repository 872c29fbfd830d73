"""A forecaster's inputs: a column of times, then any regressors."""

from contextlib import suppress
from datetime import timezone
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import InputError, listing, warn
from covary.numerics import Array
from covary.tables.features import Features
from covary.tables.frames import as_table, row_names
from covary.tables.schema import Schema, Table

OFFSET = r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)\s*$"
_CODE = "%Y%m%d%H%M%S"
_CODED_YEARS = range(1900, 2200)
_STACKED = 1.8  # rows a time


def joined(t: Any, regressors: Any, time: str | None = None) -> pd.DataFrame:
    """One table. Alone, `t` may be a table already: its times, then the regressors."""
    if np.ndim(t) == 0 and not isinstance(t, dict):
        t = [t]
    if isinstance(t, list | tuple | range) and not (len(t) and np.ndim(t[0])):
        t = pd.Series(t, dtype=None if len(t) else float)
    names = [getattr(t, "name", None)] if np.ndim(t) == 1 else list(getattr(t, "columns", []))
    table = pd.DataFrame(as_table(t))
    if table.shape[1] == 1:
        named = names and isinstance(names[0], str)
        table = table.set_axis([time or (names[0] if named else "time")], axis=1)
    elif regressors is not None:
        raise InputError(f"t must be one column of dates or numbers, and it has {table.shape[1]}.")
    elif not all(isinstance(name, str) for name in table.columns):
        table = table.set_axis(
            [time or "time", *(f"x{k}" for k in range(table.shape[1] - 1))], axis=1
        )
    if regressors is None:
        return table
    more = pd.DataFrame(as_table(regressors))
    if len(more) != len(table):
        raise InputError(
            f"regressors must have a row for each of the {len(table):,} times, and it has "
            f"{len(more):,}."
        )
    more = more.set_axis([n if isinstance(n, str) else f"x{n}" for n in more.columns], axis=1)
    if not isinstance(t, pd.Series) and isinstance(regressors, pd.Series | pd.DataFrame):
        table = table.set_axis(more.index)
    return as_table(pd.concat([table, more.set_axis(table.index)], axis=1))


def decoded(times: pd.Series, weekly: bool | None = None) -> pd.Series:
    """Numbers such as 20240131 and 202401 as the dates that they spell. Taken as numbers, they
    would leap at the end of each month or year. Six digits are a month if all can be, or else a
    week, unless `weekly` says which."""
    if times.dtype.kind not in "iuf" or (known := times.dropna()).empty or (known % 1 != 0).any():
        return times
    first, last = str(int(known.min())), str(int(known.max()))
    if len(first) != len(last) or len(first) not in range(6, 15, 2):
        return times
    if int(first[:4]) not in _CODED_YEARS or int(last[:4]) not in _CODED_YEARS:
        return times
    spellings = [] if weekly and len(first) == 6 else [("", _CODE[: len(first) - 2])]
    if len(first) == 6 and (first[:4] != last[:4] if weekly is None else weekly):
        spellings.append(("1", "%G%V%u"))  # the Monday of an ISO week
    text = times.astype("Int64").astype("string")
    for ending, spelling in spellings:
        with suppress(ValueError):
            return pd.to_datetime(text + ending, format=spelling)
    return times


def warn_if_stacked(name: str, points: Array) -> None:
    """A table of several shops' sales would pass for one series with much noise."""
    if (each := points.shape[1] / len(pd.unique(points[0]))) >= _STACKED and len(points) == 1:
        warn(
            f"Each time in column {name!r} has {each:.3g} rows on average. They count as repeated "
            "measurements, so the forecast is of one such row. For totals, add them up first. If "
            "they are separate series, forecast each by itself."
        )


def zone_of(times: pd.Series) -> str | None:
    """A name for the column's time zone that pandas can read back."""
    zone = getattr(times.dtype, "tz", None)
    if zone is None or isinstance(zone, timezone):
        return zone and str(timezone(zone.utcoffset(None)))
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if path := getattr(zone, "_filename", None):  # dateutil's
        name = "dateutil/" + path.rpartition("zoneinfo/")[2]
    return name or str(timezone(times.dropna().iloc[-1].utcoffset()))


def has_zone(times: pd.Series) -> bool:
    """Whether these dates, or the texts that spell them, say which zone they are in."""
    if times.dtype.kind == "M":
        return getattr(times.dtype, "tz", None) is not None
    return bool(times.head(100).astype(str).str.contains(OFFSET).any())


def in_zone(times: pd.Series, zone: str) -> pd.Series:
    """Dates that have no zone, read on this one's wall clock. A repeated hour is taken in order."""
    return times.dt.tz_localize(zone, ~times.duplicated().to_numpy(), nonexistent="shift_forward")


def require_times(schema: Schema, times: Array, table: Table) -> None:
    column = schema.inputs[0]
    if column.kind not in ("number", "date"):
        raise InputError(
            f"The times in column {column.name!r} must be dates, such as 2024-01-31, or numbers."
        )
    if np.isnan(times).any():
        where = row_names(table, np.flatnonzero(np.isnan(times)))
        raise InputError(
            f"Column {column.name!r} has no time in {where}. Fill it in, or drop the row."
        )


def features(schema: Schema) -> Features:
    return Features(schema.inputs[1:], 1)


def groups(schema: Schema) -> dict[str, list[int]]:
    """The features of each regressor that is used."""
    made = features(schema)
    rows = {k: [at] for at, k in enumerate(made.numbers)} | {k: [*s] for k, s in made.spans.items()}
    return {made.inputs[k].name: rows[k] for k in sorted(rows)}


def regressor_rows(schema: Schema, points: Array, table: Table, grown: Schema) -> Array:
    """The features. A forecast is no place to guess a regressor, or a new label's effect."""
    for column, after, values in zip(schema.inputs[1:], grown.inputs[1:], points[1:], strict=True):
        if np.isnan(values).any():
            where = row_names(table, np.flatnonzero(np.isnan(values)))
            raise InputError(f"The regressor {column.name!r} is empty in {where}. Fill it in.")
        if new := after.levels[len(column.levels) :]:
            raise InputError(
                f"The regressor {column.name!r} has {listing(new)}, whose effect the fit never "
                f"saw. Use one of {listing(column.levels)}."
            )
    return features(schema)(points[1:])
