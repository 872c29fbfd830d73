"""Vecchia's evidence by tiles: each has the rows of one box, and a border to condition them on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary.inference.process import Process, Rows
from covary.numerics import Array, Mask
from covary.partitioned.layout import Layout
from covary.partitioned.partitions import Partitions, Sized
from covary.partitioned.whole import Piece, chances
from covary.solvers.base import Trend
from covary.solvers.vecchia import solver as vecchia
from covary.solvers.vecchia.graph import Graph
from covary.solvers.vecchia.terms import Conditionals, Terms, term_weights
from covary.tables.copies import Copies, has_copies

_FEWEST_SAMPLED = 1000  # terms in a tile: fewer would save nothing beside a task's own cost


@dataclass(frozen=True)
class Tile(Sized):
    rows: Rows
    chances: Array  # which give the rows' order
    own: Mask  # or else the row is of the border

    def take(self, rows: Any) -> Tile:
        return Tile(self.rows.take(rows), self.chances[rows], self.own[rows])


@dataclass(frozen=True)
class Tiling:
    layout: Layout
    tiles: Partitions

    @classmethod
    def of(cls, layout: Layout, pieces: Partitions, seed: int, copies_once: bool) -> Tiling:
        parcels = pieces.map(_deal, layout, seed).exchanged(len(layout))
        return cls(layout, parcels.map(_tile, copies_once).kept())


def _deal(layout: Layout, seed: int, piece: Piece) -> dict[int, Tile]:
    rows, boxes = piece.rows, np.empty(len(piece.rows), dtype=int)
    for box, members in layout.members(rows.X):
        boxes[members] = box
    luck = chances(piece.start, len(rows), seed)
    return {
        box: Tile(rows.take(members), luck[members], boxes[members] == box)
        for box, members in layout.members(rows.X, luck)
    }


def _tile(copies_once: bool, parcels: list[Tile]) -> Tile:
    tile = Tile(
        Rows.joined(*(parcel.rows for parcel in parcels)),
        np.concatenate([parcel.chances for parcel in parcels]),
        np.concatenate([parcel.own for parcel in parcels]),
    )
    tile = tile.take(np.argsort(tile.chances))
    X, y = tile.rows.X, tile.rows.y
    return tile.take(Copies.find(X, y).distinct) if copies_once and has_copies(X, y) else tile


@dataclass(frozen=True)
class Indexed:
    """A tile, with the tree that finds its neighbours."""

    tile: Tile
    graph: Graph

    @classmethod
    def of(cls, process: Process, tile: Tile) -> Indexed:
        graph = Graph(process.kernel, process.warps.points(tile.rows.X), 0)
        _ = graph.tree
        return cls(tile, graph)

    def __sizeof__(self) -> int:
        return self.tile.__sizeof__() + 2 * self.graph.tree.points.nbytes


@dataclass(frozen=True)
class TileTerms(Conditionals, Sized):
    """The terms of a tile's own rows, with only the rows that those read."""

    rows: Rows
    block: np.ndarray  # a column for each term: its parents, then its row
    weights: Array

    @classmethod
    def of(cls, neighbours: int, sampled: int | None, indexed: Indexed) -> TileTerms:
        tile, graph = indexed.tile, indexed.graph
        weights = np.zeros(len(tile.own))
        weights[tile.own] = term_weights(int(tile.own.sum()), sampled)
        chosen = graph.tree.rows[weights[graph.tree.rows] > 0].astype(np.int64)
        block = np.vstack([graph.parents(chosen, neighbours), chosen], dtype=np.int32)
        if sampled is None:
            return cls(tile.rows, block, weights[chosen])
        used = np.unique(block[block >= 0])
        block = np.where(block >= 0, np.searchsorted(used, block), block).astype(block.dtype)
        return cls(tile.rows.take(used), block, weights[chosen])

    @property
    def chosen(self) -> tuple[np.ndarray, Array]:
        return self.block[-1], self.weights

    @property
    def parents(self) -> np.ndarray:
        return self.block[:-1]

    @property
    def row_weights(self) -> Array:
        return np.bincount(self.block[-1], self.weights, len(self.rows))


@dataclass(frozen=True)
class Plan:
    """The neighbours, as found at one θ. They then serve every θ, so the evidence is smooth."""

    tiling: Tiling
    process: Process
    neighbours: int
    sampled: int | None

    @cached_property
    def indexed(self) -> Partitions:
        indexed = self.tiling.tiles.map(Indexed.of, self.process)
        return indexed if self.sampled else indexed.kept()

    @cached_property
    def terms(self) -> Partitions:
        each = self.sampled and max(self.sampled // len(self.tiling.layout), _FEWEST_SAMPLED)
        terms = self.indexed.map(TileTerms.of, self.neighbours, each)
        return terms.kept()

    def trend(self, process: Process, once: bool = False) -> tuple[Trend, float, float]:
        """With the log Jacobian of the target's warp, and any jitter. If it is asked for only
        `once`, the workers do not keep the neighbours."""
        terms = self.terms.kept(False) if once else self.terms
        totals, count, jacobian = terms.sum(_sums, process)
        sums = Terms.add(totals)
        return sums.trend(round(count)), jacobian, sums.jitter

    def gradient(self, process: Process, trend: Trend) -> Array:
        """For the process's values."""
        return self.terms.sum(_gradient, process, trend)[0]


def _sums(process: Process, terms: TileTerms) -> tuple[Any, ...]:
    total = terms.total(process.kernel, process.observations(terms.rows))
    return [total], terms.weights.sum(), process.log_jacobian(terms.rows, terms.row_weights)


def _gradient(process: Process, trend: Trend, terms: TileTerms) -> tuple[Array]:
    kernel, data = process.kernel, process.observations(terms.rows)
    batches = terms.batches(kernel, data)
    by = vecchia.gradient(kernel, data, batches, trend, bool(process.warps.inputs))
    return (process.pull_back(terms.rows, by, terms.row_weights),)
