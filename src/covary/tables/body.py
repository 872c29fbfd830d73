"""The cells under the header, gathered into columns."""

from collections.abc import Callable
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from covary.errors import listing, warn
from covary.tables.grid import Grid
from covary.tables.layout import Layout
from covary.tables.numerals import marks_in_use
from covary.tables.stretches import Stretch
from covary.tables.text import to_text


def from_sheet(grid: Grid, layout: Layout, stored: np.ndarray) -> pd.DataFrame:
    index = pd.Index(grid.lines[layout.rows], name="line")
    cells = stored[np.ix_(layout.rows, list(layout.columns.values()))]
    return pd.DataFrame(cells, index, list(layout.columns), dtype=object).infer_objects()


def from_text(grid: Grid, layout: Layout, stretches: list[Stretch]) -> pd.DataFrame:
    """The body's rows, with each stretch in the place of the rows that stood for it."""
    lines = grid.lines[layout.rows]
    stretches = [stretch for stretch in stretches if stretch.lines[0] in lines]
    ends = [end for stretch in stretches for end in (stretch.lines[0], stretch.lines[-1] + 1)]
    between = np.split(layout.rows, np.searchsorted(lines, ends))[::2]

    def in_order[Part](
        of_rows: Callable[[np.ndarray], Part], of: Callable[[Stretch], Part]
    ) -> list[Part]:
        parts = []
        for rows, stretch in zip_longest(between, stretches):
            parts += [of_rows(rows)] if len(rows) else []
            parts += [of(stretch)] if stretch else []
        return parts

    # Stretches are short enough for 32-bit offsets, which take half the memory.
    kind = pa.string() if stretches and grid.cells.nbytes < 2**31 else pa.large_string()

    def column(at: int) -> pd.arrays.ArrowExtensionArray:
        parts = in_order(lambda rows: grid.take(rows, at), lambda stretch: stretch.columns[at])
        return pd.arrays.ArrowExtensionArray(pa.chunked_array([part.cast(kind) for part in parts]))

    numbers = np.concatenate(in_order(lambda rows: grid.lines[rows], lambda stretch: stretch.lines))
    columns = {name: column(at) for name, at in layout.columns.items()}
    return pd.DataFrame(columns, index=pd.Index(numbers, name="line", copy=False), copy=False)


def without_repeated_header(raw: pd.DataFrame) -> pd.DataFrame:
    """Files that were joined end to end have their header again where they meet."""
    if raw.shape[1] < 2:
        return raw
    again = raw.index
    for name in raw.columns[:0:-1]:  # the first name may be missing, or follow a byte-order mark
        cells = raw[name] if again is raw.index else raw.loc[again, name]
        if not len(again := again[(cells == name).fillna(False).to_numpy(bool)]):
            return raw
    first = to_text(raw.loc[again].iloc[:, 0]).fill_null("").to_pylist()
    again = again[np.isin(first, [raw.columns[0], ""])]
    if len(again) in (0, len(raw)):
        return raw
    warn(f"Line {listing(again)} repeats the header, and is left out.")
    return raw.drop(again)


def decimal_marks(grid: Grid, layout: Layout, stored: np.ndarray | None) -> str:
    """Those that the file may be using."""
    rows, places = layout.rows, np.array(list(layout.columns.values()))
    sample = rows[:: 1 + len(rows) // 200, None]
    typed = grid.take(sample, places)
    if stored is not None:  # a stored number has no decimal mark
        typed = typed.filter([isinstance(cell, str) for cell in stored[sample, places].flat])
    marks = marks_in_use(typed)
    # Semicolons suggest decimal commas, and commas decimal points: then 1.234 needs proof.
    return ".," if (grid.separator, marks) in [(";", ""), (",", ",")] else marks
