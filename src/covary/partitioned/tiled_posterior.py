"""Vecchia's predictions by tiles: each point goes to the tile that holds its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary.inference.process import Process, Rows
from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.partitioned.summed import WithoutRows
from covary.partitioned.tiles import Indexed, Plan
from covary.partitioned.whole import rows_missing
from covary.solvers.base import Observations, Posterior, Trend
from covary.solvers.vecchia.graph import Graph
from covary.solvers.vecchia.posterior import VecchiaPosterior
from covary.tables.copies import fingerprints


@dataclass(frozen=True)
class Local:
    """What turns a tile into the posterior for its box."""

    process: Process
    reach: int
    trend: Trend
    log_jacobian: float
    jitter: float

    def on(self, indexed: Indexed) -> VecchiaPosterior:
        data = self.process.observations(indexed.tile.rows)
        return _Near(self.process.kernel, data, indexed.graph, self)


class _Near(WithoutRows, VecchiaPosterior):
    def __init__(self, kernel: Kernel, data: Observations, graph: Graph, local: Local) -> None:
        self.kernel, self.data, self.graph = kernel, data, graph
        self.reach, self.trend = local.reach, local.trend


class TiledPosterior(WithoutRows, Posterior):
    """`plan` was made at this θ. A model that was opened without its rows has none."""

    def __init__(self, local: Local, rows: Rows, plan: Plan | None) -> None:
        self.local, self.rows, self.plan = local, rows, plan
        self.kernel, self.data = local.process.kernel, local.process.observations(rows)
        self.trend, self.log_jacobian, self.jitter = local.trend, local.log_jacobian, local.jitter

    def require_plan(self) -> Plan:
        if not self.plan:
            raise rows_missing()
        return self.plan

    def _ask(
        self, question: Callable[..., Any], raw: Array, *arrays: Array
    ) -> list[tuple[Indices, Any]]:
        """The points of each tile, and its answer for those columns of the arrays."""
        plan = self.require_plan()
        members = dict(plan.tiling.layout.members(raw))
        asked = {box: [array[:, at].copy() for array in arrays] for box, at in members.items()}
        answers = plan.indexed.paired(asked).map(question, self.local).compute()
        return list(zip(members.values(), answers, strict=True))

    def _unwarped(self, X: Array) -> Array:
        warps, raw = self.local.process.warps, X.copy()
        for position, warp in zip(warps.positions, warps.inputs, strict=True):
            raw[position] = warp.inverse(X[position])
        return raw

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        projected, conditional = np.empty((X.shape[1], self.data.Y.shape[1])), np.empty(X.shape[1])
        for at, answer in self._ask(_project, self._unwarped(X), X):
            projected[at], conditional[at] = answer
        return projected, conditional if variance else None

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        some, moments = self.rows.take(rows), np.empty((2, len(rows)))
        for at, answer in self._ask(_leave_out, some.X, np.vstack([some.X, some.y])):
            moments[:, at] = answer
        return moments[0], moments[1]

    def _about(self, X: Array) -> VecchiaPosterior:
        """A posterior here, on the neighbours of these points alone."""
        rows = Rows.joined(*(near for _, near in self._ask(_neighbours, self._unwarped(X), X)))
        rows = rows.take(~pd.Index(fingerprints(np.vstack([rows.X, rows.y]))).duplicated())
        data = self.local.process.observations(rows)
        return _Near(self.kernel, data, Graph(self.kernel, data.X, len(data)), self.local)

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        return self._about(X).conditional_covariance(X, A)

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return self._about(X).conditional_draws(X, count, rng)


type Asked = tuple[Indexed, list[Array]]


def _project(local: Local, asked: Asked) -> tuple[Array, Array | None]:
    return local.on(asked[0]).project(asked[1][0], True)


def _leave_out(local: Local, asked: Asked) -> tuple[Array, Array]:
    """The rows are known by their values. Any one of equal rows will do."""
    rows = asked[0].tile.rows
    known, places = np.unique(fingerprints(np.vstack([rows.X, rows.y])), return_index=True)
    return local.on(asked[0]).leave_one_out(places[known.searchsorted(fingerprints(asked[1][0]))])


def _neighbours(local: Local, asked: Asked) -> Rows:
    indexed, (X,) = asked
    near = [found[found >= 0] for _, found in local.on(indexed).neighbourhoods(X)]
    return indexed.tile.rows.take(np.unique(np.concatenate(near)))
