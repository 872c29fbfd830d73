"""Cells of any type as the text that a CSV file would hold."""

import datetime
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from covary.tables.column import stripped

_TEXT = pa.large_string()


def cell_text(cell: object) -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return None if cell != cell else str(cell).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def holds_text(series: pd.Series) -> bool:
    """Whether its type alone says so."""
    return isinstance(series.dtype, pd.StringDtype) or series.dtype.kind == "U"


def to_text(series: pd.Series) -> pa.Array:
    """Any column as stripped text."""
    if holds_text(series):
        text = pa.array(series.array).cast(_TEXT)
        return stripped(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    if series.dtype == object:
        with suppress(pa.ArrowException):
            return stripped(pa.array(series.to_numpy(), _TEXT, from_pandas=True))
        return stripped(pa.array(map(cell_text, series.to_numpy()), _TEXT))
    codes, cells = pd.factorize(series)
    # As a Python float, a float32 0.1 would print with noise in its last digits.
    cells = cells.to_numpy() if series.dtype == np.float32 else cells.tolist()
    return stripped(pa.array(map(cell_text, cells), _TEXT)).take(pa.array(codes, mask=codes < 0))


def text_array(text: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(text.cast(_TEXT))
