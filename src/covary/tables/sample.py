"""What kind of thing each cell of a few rows is."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from covary.tables.column import mask
from covary.tables.grid import Grid
from covary.tables.kinds import is_empty, is_value

HEAD = 200  # rows searched for the header


@dataclass(frozen=True)
class Sample:
    filled: np.ndarray
    value: np.ndarray
    word: np.ndarray

    @classmethod
    def of(cls, grid: Grid, rows: np.ndarray, width: int) -> Sample:
        text = grid.take(rows[:, None], np.arange(width))
        value = is_value(text)
        kinds = mask(pc.not_equal(text, "")), value, ~value & ~is_empty(text)
        return cls(*(kind.reshape(len(rows), width) for kind in kinds))

    @property
    def measured(self) -> np.ndarray:
        """The columns of numbers or dates. A word in one of them gives away a header."""
        values = self.value.sum(axis=0)
        return (values > 0) & (2 * values >= self.word.sum(axis=0))
