"""Whether cells are numbers, dates, words or nothing."""

from typing import Literal

import numpy as np
import pyarrow as pa

from covary.tables import clocks, dates, numerals
from covary.tables.categories import ENUMERATED, NEVER_A_LABEL
from covary.tables.column import mask, matches

Kind = Literal["number", "date", "text"]

# These could be labels, so are missing only among values.
_NOT_A_VALUE = (
    NEVER_A_LABEL + r"|n\.?a\.?|-?na[nt]|null|none|nil|missing|[-–—?.*:…]+|-?1\.#(?:ind|qnan)0*"
)
_SAMPLE = 1000  # cells that decide what kind of column this is


def is_value(text: pa.Array) -> np.ndarray:
    value = matches(text, r"[-+]?\d+[.,]?\d*")  # the full patterns are slow to compile
    if (rest := ~value & matches(text, r".*\d.*|[-+]?inf(?:inity)?")).any():
        unsure = text.filter(rest)
        value[rest] = numerals.looks_numeric(unsure) | dates.spelled_as_date(unsure)
    return value


def is_empty(text: pa.Array) -> np.ndarray:
    """Which cells would be missing in a column of numbers or dates."""
    return matches(text, f"|{_NOT_A_VALUE}") | mask(text.is_null())


def guess_kind(text: pa.Array) -> Kind:
    cells = text.drop_null()
    if len(cells) > _SAMPLE:
        cells = cells.take(np.random.default_rng(0).integers(len(cells), size=_SAMPLE))
    if numerals.quick_floats(cells, ".", "") is not None:
        return "date" if dates.are_dotted_months(cells) else "number"
    if dates.quick_dates(cells) is not None:
        return "date"
    cells = cells.filter(~is_empty(cells))
    if not len(cells):  # the sample may have missed the few cells that say something
        cells = text.filter(~is_empty(text))
    if not len(cells):
        return "number"
    if not matches(cells, r".*[\d０-９].*").any():
        return "text"
    if 2 * dates.spelled_as_date(cells).sum() >= len(cells):
        return "text" if dates.are_seasons(cells) else "date"
    bare = numerals.undress(cells)[0]
    if matches(bare, ENUMERATED).all():
        return "text"
    numeric = numerals.looks_numeric(bare) | clocks.looks_like_time(cells)
    # Where most cells say "ND", the variety of the rest still shows a measurement.
    varied = 2 * len(cells.filter(numeric).unique()) > len(cells.unique())
    return "number" if varied or 2 * numeric.sum() >= len(cells) else "text"
