"""Columns that only number a table's rows, and say nothing about them."""

import re

import numpy as np
import pandas as pd

_NAMES = (
    r"(run|trial|exp|experiment|sample|row|index|id|no|nr|#|column_1|unnamed: 0)"
    r"[ _.]*(id|no|nr|number|#)?"
)
_FEWEST_TO_JUDGE = 5  # rows


def saved_index(table: pd.DataFrame) -> str | None:
    """The first column, if it is the unnamed row numbers that R and pandas write by default."""
    first, *others = table.columns
    unnamed = first in ("column_1", "Unnamed: 0") and table[first].dtype.kind == "f"
    if not unnamed or not others or any(re.fullmatch(r"column_\d+", name) for name in others):
        return None
    return first if numbers_rows(table[first]) and table[first].min() < 1000 else None  # not years


def numbers_rows(column: pd.Series) -> bool:
    """Whether it counts, as 1001, 1002, 1003, … do, or is called like "run" and never repeats."""
    values = column.dropna()
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        return False
    if re.fullmatch(_NAMES, str(column.name), re.IGNORECASE):
        return len(values) > 0 and values.is_unique
    enough = values.dtype.kind == "f" and len(values) >= _FEWEST_TO_JUDGE
    return enough and bool((np.diff(values) == 1).all())
