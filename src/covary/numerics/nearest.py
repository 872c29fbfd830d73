"""Nearest neighbours among the points that come earlier in an order.

SciPy's k-d tree cannot restrict a search to earlier points, and crawls past six dimensions.
This one has large leaves, scanned by vector instructions, each sorted by the order. It visits
the nearest leaves first and gives up after a set number of points, so that in many dimensions
a search stays quick and is nearly exact.
"""

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled, inlined
from covary.numerics.threads import blocks, parallel_map

_LEAF = 96
_SCANNED_A_NEIGHBOUR = 150
NONE = -1  # pads the result where there are too few points


class Tree:
    """Over points (one a column) with distinct `ranks`. Node i has the children 2i and 2i + 1."""

    def __init__(self, points: Array, ranks: Indices) -> None:
        n = points.shape[1]
        self.origin = points.mean(axis=1, keepdims=True)
        self.leaves = 2 ** int(np.ceil(np.log2(max(n / _LEAF, 1))))
        self.edges = np.arange(self.leaves + 1) * n // self.leaves
        self.boxes = np.empty((2 * self.leaves, 2, len(points)))
        self.rows = np.arange(n, dtype=np.int32)  # near points are near in this order
        self.points = points - self.origin
        for node in range(1, 2 * self.leaves):
            width = self.leaves >> (node.bit_length() - 1)
            first = node * width - self.leaves
            span = slice(self.edges[first], self.edges[first + width])
            here = self.points[:, span]
            low, high = self.boxes[node] = here.min(axis=1), here.max(axis=1)
            if width == 1:
                order = np.argsort(ranks[self.rows[span]])
            else:
                widest = here[:, :: 1 + here.shape[1] // 256].var(axis=1) * (high > low)
                middle = self.edges[first + width // 2] - span.start
                order = np.argpartition(here[np.argmax(widest)], middle)
            here[:], self.rows[span] = here[:, order], self.rows[span][order]
        self.ranks = ranks[self.rows]

    def query(
        self, points: Array, count: int, before: Indices | int, beyond: Array | float = -1.0
    ) -> tuple[np.ndarray, Array]:
        """For each point, the `count` nearest with a rank below `before` and a squared distance
        above `beyond`, nearest first; and the squared distance of the last of them."""
        size = points.shape[1]
        queries = np.ascontiguousarray((points - self.origin).T)
        limits, floors = np.full(size, before, dtype=np.int64), np.full(size, beyond, dtype=float)
        found, reach = np.empty((size, count), dtype=np.int32), np.empty(size)
        tree = self.points, self.ranks, self.rows, self.boxes, self.edges
        budget = _SCANNED_A_NEIGHBOUR * (count + 20)

        def search(part: slice) -> None:
            _search(
                *tree, queries[part], limits[part], floors[part], budget, found[part], reach[part]
            )

        parallel_map(search, blocks(size, 1 + 16384 // max(count, 1)))
        return found, reach


@inlined
def _sift_down(keys: Array, items: Indices, size: int, key: float, item: int) -> None:
    """Replace the top of a max-heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and keys[child + 1] > keys[child]:
            child += 1
        if keys[child] <= key:
            break
        keys[at], items[at], at = keys[child], items[child], child
    keys[at], items[at] = key, item


@inlined
def _sift_up(keys: Array, items: Indices, at: int, key: float, item: int) -> None:
    """Add to a max-heap of `at` entries."""
    while at and keys[(at - 1) // 2] < key:
        keys[at], items[at], at = keys[(at - 1) // 2], items[(at - 1) // 2], (at - 1) // 2
    keys[at], items[at] = key, item


@inlined
def _box_distance(boxes: Array, node: int, queries: Array, q: int) -> float:
    total = 0.0
    for k in range(queries.shape[1]):
        gap = max(boxes[node, 0, k] - queries[q, k], queries[q, k] - boxes[node, 1, k], 0.0)
        total += gap * gap
    return total


@compiled
def _search(
    points: Array, ranks: Indices, rows: np.ndarray, boxes: Array, edges: Indices, queries: Array,
    before: Indices, beyond: Array, budget: int, found: np.ndarray, reach: Array,
) -> None:  # fmt: skip
    count, leaves = found.shape[1], len(edges) - 1
    best, chosen = np.empty(count), np.empty(count, np.int64)
    nearness, nodes = np.empty(leaves + 1), np.empty(leaves + 1, np.int64)
    squares = np.empty(_LEAF + 1)
    for q in range(len(queries)):
        for j in range(count):
            best[j], chosen[j] = np.inf, NONE
        nearness[0], nodes[0], waiting, scanned = 0.0, 1, 1, 0
        while waiting and -nearness[0] < best[0] and (scanned < budget or best[0] == np.inf):
            node, waiting = nodes[0], waiting - 1
            _sift_down(nearness, nodes, waiting, nearness[waiting], nodes[waiting])
            while node < leaves:
                left = _box_distance(boxes, 2 * node, queries, q)
                right = _box_distance(boxes, 2 * node + 1, queries, q)
                node = 2 * node + (right < left)
                if max(left, right) < best[0]:
                    _sift_up(nearness, nodes, waiting, -max(left, right), node ^ 1)
                    waiting += 1
            start, size = edges[node - leaves], 0
            in_leaf = ranks[start : edges[node - leaves + 1]]
            for j in range(len(in_leaf)):
                size += in_leaf[j] < before[q]
                squares[j] = 0.0
            for k in range(len(points)):
                x, here = points[k, start:], queries[q, k]
                for j in range(size):
                    squares[j] += (x[j] - here) * (x[j] - here)
            for j in range(size):
                if beyond[q] < squares[j] < best[0]:
                    _sift_down(best, chosen, count, squares[j], rows[start + j])
            scanned += size
        reach[q] = best[0]
        for size in range(count - 1, -1, -1):
            found[q, size] = chosen[0]
            _sift_down(best, chosen, size, best[size], chosen[size])
