"""All the rows of a table, on the workers, with a sample of them here."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covary.errors import InputError
from covary.inference.process import Rows
from covary.numerics import Array
from covary.partitioned.layout import Layout
from covary.partitioned.partitions import Capacity, Partitions, Sized

if TYPE_CHECKING:
    from covary.partitioned.tiles import Tiling

_HELD_SHARE = 0.2  # of the workers' memory; a larger table is read again at each pass
_PIECES_A_THREAD = 2


def chances(start: int, count: int, seed: int) -> Array:
    """A uniform draw for each of these places in the table, whatever the partitions are."""
    places = np.arange(start, start + count, dtype=np.uint64) + np.uint64(seed << 40)
    return (pd.util.hash_array(places + np.uint64(1), categorize=False) >> np.uint64(11)) / 2.0**53


@dataclass(frozen=True)
class Piece(Sized):
    rows: Rows
    start: int  # the place in the table of its first row


def _joined(pieces: tuple[Piece, ...]) -> Piece:
    return Piece(pieces[0].rows.joined(*(piece.rows for piece in pieces[1:])), pieces[0].start)


def rows_missing() -> InputError:
    return InputError(
        "This needs the training rows, which the file of a model fitted on Dask does not hold. "
        "Give them again: covary.load(path, rows=(X, y)), or --rows FOLDER."
    )


@dataclass
class Whole:
    count: int
    sample: Rows
    seed: int  # of each row's chance, by which the sample was drawn
    source: Partitions | None = None  # of `Piece`s; a model file has none
    size: int = 1  # of the source, in partitions
    layout: Layout | None = None
    tiling: Tiling | None = None
    _pieces: Partitions | None = field(default=None, init=False)

    def require_source(self) -> Partitions:
        if self.source is None:
            raise rows_missing()
        return self.source

    @property
    def pieces(self) -> Partitions:
        """If they fit, a few large ones on each worker, so that a pass sends only a few sums."""
        if self._pieces is None:
            self._pieces, capacity = self.require_source(), Capacity.present()
            size = Piece(self.sample, 0).__sizeof__() * self.count / len(self.sample)
            if size < _HELD_SHARE * capacity.memory:
                groups = self._pieces.grouped(_PIECES_A_THREAD * capacity.threads)
                self._pieces = groups.map(_joined).kept()
        return self._pieces

    def release(self) -> None:
        self._pieces = None
