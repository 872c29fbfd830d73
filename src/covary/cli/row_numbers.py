"""Columns that only number a table's rows, and say nothing about them."""

import re

import numpy as np
import pandas as pd

_NAMES = (
    r"(run|trial|exp|experiment|sample|row|index|id|no|nr|#|column_1|unnamed: 0)"
    r"[ _.]*(id|no|nr|number|#)?"
)
_FEWEST_TO_JUDGE = 5  # rows


def numbers_rows(column: pd.Series) -> bool:
    """Whether it counts, as 1001, 1002, 1003, … do, or is called like "run" and never repeats."""
    values = column.dropna()
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        return False
    if re.fullmatch(_NAMES, str(column.name), re.IGNORECASE):
        return len(values) > 0 and values.is_unique
    enough = values.dtype.kind == "f" and len(values) >= _FEWEST_TO_JUDGE
    return enough and bool((np.diff(values) == 1).all())
