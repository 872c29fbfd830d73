"""The rows' conditional densities, a batch at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array
from covary.numerics.threads import parallel_map
from covary.solvers.base import Observations, Trend
from covary.solvers.vecchia import local
from covary.solvers.vecchia.graph import Graph


class Sums(NamedTuple):
    gram: Array
    log_determinant: float
    jitter: float

    def trend(self, rows: int) -> Trend:
        return Trend.fit(self.gram, self.log_determinant, rows)


@dataclass(frozen=True)
class Batch:
    block: np.ndarray  # a column for each term: its row's neighbours, then the row
    weight: Array
    local: local.Local
    root: Array  # the entries of each term's row of L⁻¹, where C⁻¹ ≈ L⁻ᵀL⁻¹
    whitened: Array  # (L⁻¹Y)ᵀ

    @property
    def sums(self) -> Sums:
        gram = self.whitened * self.weight @ self.whitened.T
        return Sums(gram, float(self.weight @ np.log(self.local.variance)), self.local.jitter)


class Conditionals:
    """Some rows' densities, each given its parents."""

    @property
    def chosen(self) -> tuple[np.ndarray, Array]:
        """The rows, near ones together, and their weights."""
        raise NotImplementedError

    @property
    def parents(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def parts(self) -> list[slice]:
        size = local.batch_size(min(len(self.parents), local.MOST_IN_LANES))
        return [slice(start, start + size) for start in range(0, self.parents.shape[1], size)]

    def batch(self, kernel: Kernel, data: Observations, part: slice, solve: bool = False) -> Batch:
        rows, weight = self.chosen[0][part], self.chosen[1][part]
        block = np.vstack([self.parents[:, part], rows])
        fit = local.regress(kernel, data, block[:-1], data.X[:, rows], data.noise[rows], solve)
        root = np.vstack([-fit.weights, np.ones(len(rows))]) / np.sqrt(fit.variance)
        whitened = np.einsum("ckv,kv->cv", data.Y.T.take(block, axis=1), root)
        return Batch(block, weight, fit, root, whitened)

    def total(self, kernel: Kernel, data: Observations) -> Sums:
        return self.add(parallel_map(lambda p: self.batch(kernel, data, p).sums, self.parts))

    @staticmethod
    def add(parts: list[Sums]) -> Sums:
        grams, log_determinants, jitters = zip(*parts, strict=True)
        return Sums(np.sum(grams, axis=0), sum(log_determinants), max(jitters))

    def batches(self, kernel: Kernel, data: Observations) -> list[Batch]:
        """With all that the gradient needs."""
        return parallel_map(lambda part: self.batch(kernel, data, part, True), self.parts)


@dataclass(frozen=True)
class Terms(Conditionals):
    """One for each row from `first` on or, to learn hyperparameters, a weighted sample of them."""

    graph: Graph
    neighbours: int
    sampled: int | None = None
    first: int = 0

    ENOUGH = 15_000  # terms to pin down the hyperparameters

    @cached_property
    def chosen(self) -> tuple[np.ndarray, Array]:
        rows = self.graph.tree.rows
        weights = term_weights(len(rows), self.sampled)[self.graph.ranks[rows]]
        kept = (rows >= self.first) & (weights > 0)
        return rows[kept], weights[kept]

    @cached_property
    def parents(self) -> np.ndarray:
        return self.graph.parents(self.chosen[0], self.neighbours)


def term_weights(n: int, sampled: int | None) -> Array:
    """For each place in the order, with 0 for a term that the sample leaves out."""
    if sampled is None or n <= sampled:
        return np.ones(n)
    # The earliest rows are all kept, since they alone tell of long ranges.
    early, weights = sampled // 4, np.zeros(n)
    stride = (n - early) / (sampled - early)
    weights[:early] = 1.0
    weights[early + (np.arange(sampled - early) * stride).astype(int)] = stride
    return weights
