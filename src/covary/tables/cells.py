"""One column of cells to numbers, dates or text: all of it, or an error that names the cell."""

import datetime
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import InputError, choices, warn
from covary.tables import clocks, dates, numerals
from covary.tables.categories import read_labels
from covary.tables.column import Column, keep, mask, matches, option
from covary.tables.kinds import Kind, guess_kind, is_empty
from covary.tables.text import cell_text, holds_text, text_array, to_text


def convert_column(
    series: pd.Series,
    kind: Kind | None = None,
    *,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: Iterable[object] = (),
    marks: str = "",
) -> pd.Series:
    """The column as float64, as datetime64 in UTC without a zone, or as stripped text.

    Without `kind`, a column is numbers or dates if half of its cells are, and then all must be.
    `marks` holds the decimal marks seen elsewhere in the file, to settle cells like 1,234.

    >>> convert_column(pd.Series([" 1,5", "n/a", "1.200,25"])).tolist()
    [1.5, nan, 1200.25]
    """
    check_conventions(decimal, date_order)
    missing = [missing] if isinstance(missing, str | int | float) else missing
    missing = [cell_text(marker) or "" for marker in missing]
    values: Any
    guessed = kind is None
    if series.dtype.kind == "m":
        series = series.dt.total_seconds() / 86_400
    elif series.dtype == object and kind != "text":
        series = _unboxed(series)
    if kind in (None, "number") and series.dtype.kind in "iuf":
        values = series.astype(np.float64)  # as a series, it is copied only if written to
        values = _without(values.to_numpy(), missing).copy() if missing else values
    elif kind in (None, "date") and series.dtype.kind == "M":
        try:
            values = series.to_numpy("datetime64[us]", copy=True)
        except OverflowError:
            raise InputError(f"Column {series.name!r} has a date beyond any calendar.") from None
    else:
        text = to_text(series)
        text = keep(text, ~mask(pc.is_in(text, pa.array(["", *missing], text.type))))
        column = Column(text, series.name, series.index)
        kind = kind or guess_kind(text)
        if kind == "number":
            values = _without(_numbers(column, _stored(series), decimal, marks, guessed), missing)
        elif kind == "date":
            _check_half_converted(column, series)
            values = _dates(column, date_order)
        else:
            values = text_array(read_labels(column, merge=guessed))
    result = pd.Series(values, index=series.index, name=series.name, copy=False)
    if guessed and values.dtype.kind == "f" and dates.are_coded(series.name, result):
        numbers, result = result.dropna(), convert_column(result, "date")
        warn(
            f"Column {series.name!r} is read as dates, so {numbers.iloc[0]:.12g} is "
            f"{cell_text(result.dropna().iloc[0])}. To keep it as numbers, give it another name."
        )
    return result


def plain_floats(series: pd.Series, decimal: str | None, marks: str) -> pd.Series:
    """The column as floats if that takes no judgement, or else as it is. Threads may call this."""
    if not holds_text(series) or dates.are_dotted_months(pa.array(series.array[:200])):
        return series
    values = numerals.quick_floats(pa.array(series.array), decimal, marks)
    return (
        series if values is None else pd.Series(values, series.index, name=series.name, copy=False)
    )


def _unboxed(series: pd.Series) -> pd.Series:
    """Python's own numbers or dates need not pass through text."""
    with suppress(TypeError, ValueError, OverflowError):
        held = pd.api.types.infer_dtype(series)
        if held in ("floating", "integer", "mixed-integer-float"):
            return series.astype(np.float64)
        if held in ("date", "datetime"):
            return pd.to_datetime(series, utc=True)
    return series


def echo_column(series: pd.Series, decimal: str | None, marks: str) -> pa.Array:
    """The cells as typed, but with a decimal point and no thousands marks if they are numbers."""
    text = to_text(series).fill_null("")
    marked = f"[,{numerals.GAPS}{'.' * ((decimal or marks) == ',')}]"
    marked_cells = mask(pc.match_substring_regex(text, marked)) & ~_stored(series)
    if marked_cells.any():
        column = _values(Column(text, series.name, series.index), ~_stored(series))
        with suppress(InputError):
            plain, unit = numerals.plain_numbers(column, decimal, marks)
            bare = not unit and not matches(text, f".*(?:{numerals.SYMBOLS}).*").any()
            if bare and plain.null_count == column.text.null_count:
                return pc.coalesce(plain, text)
    return text


def check_conventions(decimal: str | None, date_order: str | None) -> None:
    for name, value, known in [
        ("decimal mark", decimal, numerals.NUMBER),
        ("date order", date_order, dates.ORDERS),
    ]:
        if value is not None and value not in known:
            raise InputError(f"{value!r} is not a {name}. {choices('', known)}")


def _stored(series: pd.Series) -> np.ndarray:
    """Which cells are held as numbers. No decimal mark or option bears on those."""
    if series.dtype != object:
        return np.full(len(series), series.dtype.kind in "iuf")
    kinds = (float, int, np.number, Decimal)
    return np.array([isinstance(c, kinds) and not isinstance(c, bool) for c in series.values], bool)


def _values(column: Column, where: np.ndarray | bool = True) -> Column:
    return replace(column, text=keep(column.text, where & ~is_empty(column.text)))


def _numbers(
    column: Column, stored: np.ndarray, decimal: str | None, marks: str, guessed: bool
) -> np.ndarray:
    if stored.any():
        typed = _numbers(_values(column, ~stored), np.array(False), decimal, marks, guessed)
        return np.where(stored, numerals.to_floats(keep(column.text, stored)), typed)
    if (values := numerals.quick_floats(column.text, decimal, marks)) is not None:
        return values
    column = _values(column)
    if (values := numerals.quick_floats(column.text, decimal, marks)) is not None:
        return values
    if 2 * matches(column.text, r".*\d:\d.*").sum() > column.filled.sum():
        return _times(column, guessed)
    plain, unit = numerals.plain_numbers(column, decimal, marks)
    values = numerals.to_floats(plain)
    if (wrong := column.filled & np.isnan(values)).any():
        other_mark = matches(pa.array([column.cell(wrong)]), numerals.ANY_NUMBER)[0]
        detail = " with this column's decimal mark" if other_mark else ""
        if column.cell(wrong).endswith("%"):
            detail = " unless all the others have % too"
        raise _stray(column, wrong, f"a number{detail}")
    if unit:
        warn(f"Column {column.name!r} is read as numbers, without the {unit!r} after each.")
    return values


def _times(column: Column, guessed: bool) -> np.ndarray:
    values = clocks.to_days(column.text)
    if (wrong := column.filled & np.isnan(values)).any():
        raise _stray(column, wrong, "a number" if wrong.sum() == column.filled.sum() else "a time")
    if guessed:
        warn(
            f"Column {column.name!r} is read as days, so {column.cell(column.filled)!r} is "
            f"{values[column.filled][0]:.4g}. If it holds labels, {column.as_labels}."
        )
    return values


def _without(values: np.ndarray, missing: list[str]) -> np.ndarray:
    """The marker -99.9 also stands for -99.90 and -99,9."""
    for marker in missing:
        with suppress(ValueError):
            values = np.where(values == float(marker.replace(",", ".")), np.nan, values)
    return values


def _dates(column: Column, order: str | None) -> np.ndarray:
    if (values := dates.quick_dates(column.text)) is not None:
        return values
    column = _values(column)
    values = dates.to_dates(column, order)
    if (wrong := column.filled & np.isnat(values)).any():
        other_order = dates.spelled_as_date(pa.array([column.cell(wrong)]))[0]
        raise _stray(column, wrong, "a date" + " in this column's day order" * int(other_order))
    return values


def _check_half_converted(column: Column, series: pd.Series) -> None:
    """A spreadsheet that expects the other order misreads 02/01, and leaves 13/01 as text."""
    if series.dtype != object:
        return
    stored = np.array([isinstance(cell, datetime.date) for cell in series.to_numpy()], bool)
    stored &= column.filled
    if not stored.any() or not (typed := column.filled & ~stored).any():
        return
    days = {cell.day for cell in series.to_numpy()[stored]}
    late = r"(?:1[3-9]|[23]\d)"
    left = matches(column.text.filter(typed), rf"(?:{late}[-/.]\d\d?|\d\d?[-/.]{late})[-/.]\d.*")
    if left.all() and max(days) <= 12 and stored.sum() > 2:
        raise column.error(
            typed,
            "as text, among dates whose days are all 12 or less. The spreadsheet has probably "
            "swapped their day and month. Read the file that it was made from",
        )


def _stray(column: Column, wrong: np.ndarray, expected: str) -> InputError:
    others = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
    empty = f"pass {option('missing', column.cell(wrong)[:60])} to leave it empty"
    return column.error(
        wrong,
        f"which is not {expected}{others}. Correct it, or "
        f"{empty if column.from_file else 'replace it with None'}, or "
        f"{column.as_labels} if the column holds labels",
    )
