"""One column of cells to numbers, dates or text: all of it, or an error that names the cell."""

import datetime
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import InputError, choices, warn
from covary.tables import dates, numerals
from covary.tables.column import SPACE, Column, keep, mask, matches, option

Kind = Literal["number", "date", "text"]

# These are missing anywhere. The others could be labels, so are missing only among values.
NEVER_A_LABEL = r"n/a|<na>|(?-i:NaN|nan|NULL|NaT|\\N)|#(?:n/a|(?:div/0|value|ref|num|null)!|name\?)"
NOT_A_VALUE = NEVER_A_LABEL + r"|n\.?a\.?|-?na[nt]|null|none|nil|missing|[-–—?.*]+"
SAMPLE = 1000  # cells that decide what kind of column this is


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
    values: np.ndarray | pd.api.extensions.ExtensionArray
    if kind in (None, "number") and series.dtype.kind in "iuf":
        values = _without(series.to_numpy(np.float64, na_value=np.nan), missing)
    elif kind in (None, "date") and series.dtype.kind == "M":
        values = pd.to_datetime(series, utc=True).to_numpy("datetime64[us]")
    else:
        text = to_text(series)
        text = keep(text, ~mask(pc.is_in(text, pa.array(["", *missing], text.type))))
        column = Column(text, series.name, series.index)
        kind = kind or _guess(text)
        if kind == "number":
            values = _without(_numbers(column, _stored(series), decimal, marks), missing)
        elif kind == "date":
            values = _dates(column, date_order)
        else:
            values = text_array(_labels(text))
    return pd.Series(values, index=series.index, name=series.name)


def echo_column(series: pd.Series, decimal: str | None, marks: str) -> pa.Array:
    """The cells as typed, but with a decimal point and no thousands marks if they are numbers."""
    text = to_text(series).fill_null("")
    marked = f"[,{numerals.GAPS}{'.' * ((decimal or marks) == ',')}]"
    marked_cells = mask(pc.match_substring_regex(text, marked)) & ~_stored(series)
    if marked_cells.any():
        column = _values(Column(text, series.name, series.index), ~_stored(series))
        with suppress(InputError):
            plain, unit = numerals.plain_numbers(column, decimal, marks)
            bare = not unit and not matches(text, f".*[{numerals.SYMBOLS}].*").any()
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


def cell_text(cell: object) -> str | None:
    """A Python value as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return None if cell != cell else str(cell).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def to_text(series: pd.Series) -> pa.Array:
    """Any column as stripped text."""
    if isinstance(series.dtype, pd.StringDtype):
        text = pa.array(series.array, pa.large_string())
    else:
        # As a Python float, a float32 0.1 would print with noise in its last digits.
        cells = series.array if series.dtype == np.float32 else series.tolist()
        text = pa.array([cell_text(cell) for cell in cells], pa.large_string())
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return pc.utf8_trim_whitespace(text)


def text_array(text: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(text.cast(pa.large_string()))


def is_value(text: pa.Array) -> np.ndarray:
    value = matches(text, r"[-+]?\d+[.,]?\d*")  # the full patterns are slow to compile
    if (rest := ~value & matches(text, r".*\d.*|[-+]?inf(?:inity)?")).any():
        unsure = text.filter(rest)
        value[rest] = numerals.looks_numeric(unsure) | dates.looks_like_date(unsure)
    return value


def is_empty(text: pa.Array) -> np.ndarray:
    """Which cells would be missing in a column of numbers or dates."""
    return matches(text, f"|{NOT_A_VALUE}") | mask(text.is_null())


def _guess(text: pa.Array) -> Kind:
    cells = text.drop_null()
    if len(cells) > SAMPLE:
        cells = cells.take(np.random.default_rng(0).integers(len(cells), size=SAMPLE))
    if numerals.quick_floats(cells, ".", "") is not None:
        return "number"
    if dates.quick_dates(cells) is not None:
        return "date"
    cells = cells.filter(~is_empty(cells))
    if not len(cells):  # the sample may have missed the few cells that say something
        cells = text.filter(~is_empty(text))
    if not len(cells):
        return "number"
    if not matches(cells, r".*\d.*").any():
        return "text"
    if 2 * (dates.looks_like_date(cells) & ~matches(cells, r"\d+")).sum() >= len(cells):
        return "date"
    numeric = numerals.looks_numeric(numerals.undress(cells)[0])
    return "number" if 2 * numeric.sum() >= len(cells) else "text"


def _stored(series: pd.Series) -> np.ndarray:
    """Which cells are held as numbers. No decimal mark or option bears on those."""
    if series.dtype != object:
        return np.full(len(series), series.dtype.kind in "iuf")
    kinds = (float, int, np.number, Decimal)
    return np.array([isinstance(c, kinds) and not isinstance(c, bool) for c in series.values], bool)


def _values(column: Column, where: np.ndarray | bool = True) -> Column:
    return replace(column, text=keep(column.text, where & ~is_empty(column.text)))


def _numbers(column: Column, stored: np.ndarray, decimal: str | None, marks: str) -> np.ndarray:
    if stored.any():
        typed = _numbers(_values(column, ~stored), np.array(False), decimal, marks)
        return np.where(stored, numerals.to_floats(keep(column.text, stored)), typed)
    if (values := numerals.quick_floats(column.text, decimal, marks)) is not None:
        return values
    column = _values(column)
    if (values := numerals.quick_floats(column.text, decimal, marks)) is not None:
        return values
    plain, unit = numerals.plain_numbers(column, decimal, marks)
    values = numerals.to_floats(plain)
    if (wrong := column.filled & np.isnan(values)).any():
        other_mark = matches(pa.array([column.cell(wrong)]), numerals.ANY_NUMBER)[0]
        raise _stray(
            column, wrong, "a number" + " with this column's decimal mark" * int(other_mark)
        )
    if unit:
        warn(f"Column {column.name!r} is read as numbers, without the {unit!r} after each.")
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
        other_order = dates.looks_like_date(pa.array([column.cell(wrong)]))[0]
        raise _stray(column, wrong, "a date" + " in this column's day order" * int(other_order))
    return values


def _stray(column: Column, wrong: np.ndarray, expected: str) -> InputError:
    others = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
    return column.error(
        wrong,
        f"which is not {expected}{others}. Correct it, or pass "
        f"{option('missing', column.cell(wrong)[:60])} to leave it empty, or "
        f"{option('category', column.name)} if the column holds labels",
    )


def _labels(text: pa.Array) -> pa.Array:
    coded = text.dictionary_encode()
    labels = coded.dictionary
    if not mask(pc.string_is_ascii(labels)).all():
        labels = pa.array([unicodedata.normalize("NFC", label) for label in labels.to_pylist()])
        labels = pc.replace_substring_regex(labels, SPACE, " ")
    empty = matches(labels, NEVER_A_LABEL)
    # R writes NA for a missing label, but among codes like EU and APAC it is a place.
    codes = matches(labels, "(?-i:[A-Z]{2,5})") & ~matches(labels, "yes|true|false|male|low")
    if not (codes | empty).all():
        empty |= mask(pc.equal(labels, "NA"))
    return keep(labels, ~empty).take(coded.indices)
