"""Rows of text cells, of any length, before it is known which of them are the table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.tables.column import mask, stripped
from covary.tables.limits import check_size

ROWS = pa.large_list(pa.large_string())
# Columns aligned by any run of spaces, or by two or more so that a cell may hold one.
ALIGNED = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}


@dataclass(frozen=True)
class Grid:
    cells: pa.Array  # stripped, row after row
    widths: np.ndarray
    lines: np.ndarray  # where each row starts in the file, from 1
    separator: str | None  # None for a sheet

    @classmethod
    def of(cls, rows: pa.Array, lines: np.ndarray, separator: str | None = None) -> Grid:
        widths = pc.list_value_length(rows).to_numpy().astype(np.int64)
        check_size(widths.max(initial=0), "columns")
        return cls(stripped(rows.flatten()), widths, lines, separator)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def extents(self) -> np.ndarray:
        """Each row's width without the empty cells at its end."""
        extents, rows = self.widths.copy(), np.flatnonzero(self.widths)
        while len(rows):
            rows = rows[mask(pc.equal(self.take(rows, extents[rows] - 1), ""))]
            extents[rows] -= 1
            rows = rows[extents[rows] > 0]
        return extents

    def fits(self, rows: np.ndarray, width: int) -> np.ndarray:
        return (self.extents[rows] <= width) & (width <= self.widths[rows])

    def row(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.extents[row]).to_pylist()

    def take(self, rows: np.ndarray, columns: np.ndarray | int) -> pa.Array:
        """The cells at these places, which broadcast, row after row. Null past a row's end."""
        beyond = columns >= self.widths[rows]
        return self.cells.take(pa.array((self.starts[rows] + columns).ravel(), mask=beyond.ravel()))
