"""Numbers like -9999, which instruments and agencies write where they have no value."""

import re

import numpy as np
import pandas as pd

from covary.errors import warn
from covary.tables.column import option

_SURE = r"-99\.?9[\d.]*"  # nothing is measured as -999 or -99.99 far from all else
_LIKELY = r"-9\.?9+|999[\d.]*"


def without_placeholder(column: pd.Series) -> pd.Series:
    """A run of nines counts if it is the column's extreme, and stands well apart."""
    values = column.to_numpy()
    for extreme in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        shown = f"{extreme:.12g}"
        if shown.strip("-.9") or not re.fullmatch(f"{_SURE}|{_LIKELY}", shown):
            continue
        marked = values == extreme
        others = values[~marked & np.isfinite(values)]
        if len(others) < 2:
            continue
        sure = re.fullmatch(_SURE, shown)
        gap, spread = np.abs(others - extreme).min(), np.ptp(others)
        if not (gap > spread or (sure and (4 * gap > spread or others.min() >= 0))):
            continue
        seen = f"Column {column.name!r} has {shown} on line {column.index[marked.argmax()]}"
        seen += f" and {marked.sum() - 1:,} more" * int(marked.sum() > 1)
        seen += ", far from its other values."
        if sure:
            warn(f"{seen} It is read as an empty cell.")
            return without_placeholder(column.mask(marked))
        warn(f"{seen} If it stands for an empty cell, pass {option('missing', shown)}.")
    return column
