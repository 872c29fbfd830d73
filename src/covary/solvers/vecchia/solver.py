"""The evidence as a product of each row's density given its nearest earlier rows."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.threads import blocks, parallel_map
from covary.solvers.base import Gradient, Observations, Solver, Trend, require_count
from covary.solvers.vecchia import lane_loops, local
from covary.solvers.vecchia.graph import Graph
from covary.solvers.vecchia.posterior import VecchiaPosterior
from covary.solvers.vecchia.terms import Batch, Terms

_MOST_NEIGHBOURS = 2000


@dataclass(frozen=True)
class Vecchia(Solver):
    """For any kernel, in O(n m³) time with m neighbours. Best where the noise is not large.

    Parameters
    ----------
    neighbours
        How many earlier rows each row is conditioned on in the evidence.
    prediction_neighbours
        How many rows each prediction is made from. By default twice as many.
    """

    neighbours: int = 30
    prediction_neighbours: int | None = None
    shuffled: int = field(default=0, repr=False)  # see `Graph`
    sampled: int | None = field(default=None, repr=False)  # see `Terms`
    terms: Any = field(default=None, init=False, repr=False, compare=False)

    name = "vecchia"
    exact = False
    revisions = 2

    def __post_init__(self) -> None:
        require_count("neighbours", self.neighbours, _MOST_NEIGHBOURS)
        require_count("prediction_neighbours", self.reach, 2 * _MOST_NEIGHBOURS)

    @property
    def reach(self) -> int:
        """The neighbours of a prediction."""
        given = self.prediction_neighbours
        return 2 * self.neighbours if given is None else given

    def check(self, kernel: Kernel, rows: int) -> None:
        size = min(self.neighbours, rows) + 1
        require_memory(
            rows * (size / 2 + 12) + 4.0 * lane_loops.LANES * size**2,
            f"Vecchia's solver on {rows:,} rows",
            "Use fewer neighbours, or solver='inducing'.",
        )

    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        shuffled = len(data) if revise or not 0 < self.shuffled <= len(data) else self.shuffled
        terms = self.terms
        if terms and shuffled == self.shuffled and terms.graph.suits(kernel, data.X):
            terms = terms if terms.sampled == self.sampled else replace(terms, sampled=self.sampled)
        else:
            terms = Terms(Graph(kernel, data.X, shuffled), self.neighbours, self.sampled)
        return self._replaced(shuffled=shuffled, terms=terms)

    def _replaced(self, **changes: Any) -> Self:
        """Unlike `replace`, this keeps the plan."""
        twin = copy(self)
        vars(twin).update(changes)
        return twin

    def for_learning(self) -> Self:
        return replace(self, sampled=Terms.ENOUGH)

    def for_predicting(self) -> Self:
        return self._replaced(sampled=None)

    def richer(self) -> Self | None:
        return self._replaced(prediction_neighbours=2 * self.reach) if self.reach < 512 else None

    def budget(self, kernel: Kernel) -> str:
        return f"{self.neighbours} neighbours, {self.reach} to predict"

    def condition(self, kernel: Kernel, data: Observations) -> VecchiaPosterior:
        return VecchiaPosterior(
            kernel, data, self.terms, self.reach, self.terms.total(kernel, data)
        )

    def log_evidence(self, kernel: Kernel, data: Observations) -> float:
        return self.terms.total(kernel, data).trend(len(data)).log_evidence

    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        batches = self.terms.batches(kernel, data)
        trend = Terms.add([batch.sums for batch in batches]).trend(len(data))
        return trend.log_evidence, gradient(kernel, data, batches, trend, inputs)


def gradient(
    kernel: Kernel, data: Observations, batches: list[Batch], trend: Trend, inputs: bool
) -> Gradient:
    """These batches' part of it."""
    by = Gradient.zeros(kernel, data, inputs)
    for wave in blocks(len(batches), 128):
        shares = parallel_map(lambda b: _pull_back(kernel, data, b, trend, inputs), batches[wave])
        rows = np.concatenate([batch.block.ravel() for batch in batches[wave]])
        by.kernel[:] += sum(share.kernel for share in shares)
        np.add.at(by.noise, rows, np.concatenate([share.noise for share in shares]))
        np.add.at(by.y, rows, np.concatenate([share.y for share in shares]))
        if by.X is not None:
            for k, values in enumerate(np.hstack([share.X for share in shares])):  # type: ignore[misc]
                np.add.at(by.X[k], rows, values)
    return by


def _pull_back(
    kernel: Kernel, data: Observations, batch: Batch, trend: Trend, inputs: bool
) -> Gradient:
    """A batch's part of the gradient, with the per-row entries in the order of its block.

    With b a block's last row of L⁻¹, z = bᵀY M and S the neighbours' C⁻¹Y M, the gradient for
    the block's covariance has rank two: (a bᵀ + b aᵀ) / 2 with a = S z + (zᵀz − 1) b / 2.
    """
    block, size = batch.block, batch.block.shape[1]
    sets, layout = local.gather(data.X, block[:-1], data.X[:, block[-1]])
    z = trend.mixing.T @ batch.whitened
    a, b = np.zeros((2, layout.slots, layout.lanes))
    b[:, :size] = batch.root
    a[:-1, :size] = np.einsum("ckv,cv->kv", batch.local.solved, trend.mixing @ z)
    a[:, :size] = batch.weight * (a[:, :size] + 0.5 * ((z * z).sum(axis=0) - 1) * batch.root)
    adjoint = np.empty(layout.size)
    lane_loops.outer_adjoint(a.ravel(), b.ravel(), layout.lanes, adjoint)
    by_sets = np.zeros_like(sets)
    pullback = kernel.evaluate(sets, sets, layout)[1]
    by_kernel = pullback(adjoint, (by_sets, by_sets) if inputs else None)
    by_X: Array = by_sets.reshape(len(sets), layout.slots, -1)[:, :, :size].reshape(len(sets), -1)
    by_y = -batch.weight * z[0] * batch.root
    return Gradient(by_kernel, (a * b)[:, :size].ravel(), by_y.ravel(), by_X)
