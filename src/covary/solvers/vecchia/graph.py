"""Who conditions on whom."""

from functools import cached_property

import numpy as np

from covary.kernels import Kernel
from covary.kernels.geometry import embed
from covary.numerics import Array, Indices, Mask
from covary.numerics.nearest import NONE, Tree
from covary.numerics.threads import blocks

_THINNING = 5  # each coarser level of neighbours is drawn from this many times fewer rows
_CROWD = 30
_LEAN = 0.37  # how far off the crowd's centre may be, as a share of its reach
MAP_LIKE = 3  # coordinates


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

    @property
    def is_map(self) -> bool:
        return len(embed(self.axes, self.X[:, :1])) <= MAP_LIKE

    def in_gaps(self, X: Array) -> Mask:
        """Which new points of a map are in a gap or at its rim: the nearest row is almost as far
        off as the thirtieth, or the thirty lie mostly to one side."""
        found = np.zeros(X.shape[1], dtype=bool)
        if not self.is_map or len(self) < _CROWD:
            return found
        for part in blocks(len(found), 2**15):
            here = embed(self.axes, X[:, part])
            near, crowd = self.tree.query(here, _CROWD, len(self))
            gaps = embed(self.axes, self.X[:, near.ravel()]).reshape(len(here), -1, _CROWD)
            gaps -= here[:, :, None]
            nearest, lean = (gaps**2).sum(axis=0).min(axis=1), (gaps.mean(axis=2) ** 2).sum(axis=0)
            # Among rows scattered at random, either happens to about one point in 3,000.
            found[part] = (nearest > 0.25 ** (2 / len(here)) * crowd) | (lean > _LEAN**2 * crowd)
        return found

    def cells(self, X: Array, count: int) -> tuple[Array, Indices]:
        """The centres of cells whose points can share `count` neighbours, and each point's cell.

        A cell is as wide as the nearest quarter of the neighbours reach, rounded to a power of 2.
        That depends on the training rows alone, so no prediction depends on its batch.
        """
        here, origin = embed(self.axes, X), self.tree.origin
        # This length scales with the data, and is unlikely to divide a grid's spacing.
        unit = np.ptp(self.tree.boxes[1], axis=0).max() / np.pi or 1.0
        reach = np.sqrt(self.tree.query(here, max(count // 4, 1), len(self))[1]) / unit
        side = unit * 2 ** np.floor(np.log2(np.maximum(reach, 1e-12)))
        centres = origin + (np.floor((here - origin) / side) + 0.5) * side
        return np.unique(centres, axis=1, return_inverse=True)

    def neighbours(self, X: Array, count: int) -> np.ndarray:
        """The rows to predict each new point from, one column for each."""
        return self.about(embed(self.axes, X), count)

    def about(self, anchors: Array, count: int) -> np.ndarray:
        """On a map, the nearest rows to a point in a gap all lie on one side of it. So there,
        some of the neighbours are the nearest of ever sparser samples of the rows."""
        n = len(self)
        if count >= n or not self.is_map:
            return self.tree.query(anchors, min(count, n), n)[0].T
        levels = int(np.clip(np.log(n / count) / np.log(_THINNING), 0, 4))
        each = count // 3 // levels if levels else 0
        near, reach = self.tree.query(anchors, count - levels * each, n)
        found = [near]
        for level in range(1, 1 + levels * bool(each)):
            near, reach = self.tree.query(anchors, each, n // _THINNING**level, beyond=reach)
            found.append(near)
        return np.hstack(found).T

    def others(self, rows: Indices, count: int) -> np.ndarray:
        """The rows to predict each of these from, when it is left out."""
        found = self.neighbours(self.X[:, rows], count)
        return np.where(found == rows, NONE, found)
