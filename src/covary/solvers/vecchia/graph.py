"""Who conditions on whom."""

from functools import cached_property

import numpy as np

from covary.kernels import Kernel
from covary.kernels.geometry import embed
from covary.numerics import Array, Indices
from covary.numerics.nearest import NONE, Tree
from covary.numerics.threads import blocks

_THINNING = 5  # each coarser level of neighbours is drawn from this many times fewer rows
_MAP_LIKE = 3  # coordinates


class Graph:
    """The first `shuffled` points come in a fixed random order, and the rest as they stand.

    A random order is nearly as good as a maximin one (Guinness 2018): early points are far
    apart, so their neighbours carry the long-range structure.
    """

    def __init__(self, kernel: Kernel, X: Array, shuffled: int) -> None:
        self.axes, self.X = kernel.axes(), X
        first = np.random.default_rng(0).permutation(shuffled)
        self.ranks = np.concatenate([first, np.arange(shuffled, X.shape[1])])

    def __len__(self) -> int:
        return len(self.ranks)

    def suits(self, kernel: Kernel, X: Array) -> bool:
        return self.axes == kernel.axes() and np.array_equal(self.X, X)

    @cached_property
    def tree(self) -> Tree:
        return Tree(embed(self.axes, self.X), self.ranks)

    def parents(self, rows: Indices, count: int) -> np.ndarray:
        """Each of these rows' nearest earlier rows, one column for each."""
        count = min(count, len(self) - 1)
        found = np.empty((count, len(rows)), dtype=np.int32)
        for part in blocks(len(rows), 2**16):
            here = embed(self.axes, self.X[:, rows[part]])
            found[:, part] = self.tree.query(here, count, self.ranks[rows[part]])[0].T
        return found

    def neighbours(self, X: Array, count: int) -> np.ndarray:
        """The rows to predict each new point from, one column for each.

        On a map, the nearest rows to a point in a gap all lie on one side of it. So there, half
        of the neighbours are the nearest of ever sparser samples of the rows.
        """
        here, n = embed(self.axes, X), len(self)
        if count >= n or len(here) > _MAP_LIKE:
            return self.tree.query(here, min(count, n), n)[0].T
        levels = int(np.clip(np.log(n / count) / np.log(_THINNING), 0, 4))
        each = count // 2 // levels if levels else 0
        near, reach = self.tree.query(here, count - levels * each, n)
        found = [near]
        for level in range(1, levels + 1):
            near, reach = self.tree.query(here, each, n // _THINNING**level, beyond=reach)
            found.append(near)
        return np.hstack(found).T

    def others(self, rows: Indices, count: int) -> np.ndarray:
        """The rows to predict each of these from, when it is left out."""
        found = self.neighbours(self.X[:, rows], count)
        return np.where(found == rows, NONE, found)
