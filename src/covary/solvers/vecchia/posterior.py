"""Each prediction is the exact GP's, given only the point's neighbours."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve_triangular

from covary import progress
from covary.distributions.normal import require_joint_memory
from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.numerics.nearest import NONE
from covary.numerics.threads import blocks, parallel_map
from covary.solvers.base import Observations, Posterior
from covary.solvers.vecchia import local
from covary.solvers.vecchia.graph import Graph
from covary.solvers.vecchia.terms import Sums, Terms

_JOINT_NEIGHBOURS = 40  # new points that a new point is conditioned on, in a joint draw
_MOST_RESCALED = 3000
_GAP_NEIGHBOURS = 1000


def _pieces(rows: Indices, neighbours: int) -> list[Indices]:
    """So few rows at a time that their neighbours' weights take little memory."""
    return [rows[part] for part in blocks(len(rows), 2**21 // neighbours)] if len(rows) else []


class VecchiaPosterior(Posterior):
    def __init__(self, kernel: Kernel, data: Observations, terms: Terms, reach: int, sums: Sums):
        self.kernel, self.data, self.terms, self.reach, self.sums = kernel, data, terms, reach, sums
        self.trend, self.jitter = sums.trend(len(data)), sums.jitter

    @cached_property
    def graph(self) -> Graph:
        """That of the terms, unless it was planned for other hyperparameters."""
        planned = self.terms.graph
        if planned.suits(self.kernel, self.data.X):
            return planned
        return Graph(self.kernel, self.data.X, len(self.data))

    def _regress(self, X: Array, neighbours: np.ndarray, data: Observations) -> tuple[Array, Array]:
        """The weights of each point's neighbours, and the variance that they leave."""
        size = local.batch_size(len(neighbours))
        fits = parallel_map(
            lambda at: local.regress(self.kernel, data, neighbours[:, at], X[:, at].copy()),
            [slice(start, start + size) for start in range(0, X.shape[1], size)],
        )
        return np.hstack([f.weights for f in fits]), np.concatenate([f.variance for f in fits])

    def neighbourhoods(self, X: Array) -> Iterator[tuple[Indices, np.ndarray]]:
        """Some of the new points at a time, with their neighbours.

        A point in a gap depends on the gap's whole rim, so it needs far more. The points of a
        cell share those, and one factorisation.
        """
        graph, in_gaps = self.graph, self.graph.in_gaps(X)
        for rows in _pieces(np.flatnonzero(~in_gaps), self.reach):
            yield rows, graph.neighbours(X[:, rows], self.reach)
        if in_gaps.any():
            count, rows = min(max(self.reach, _GAP_NEIGHBOURS), len(graph)), np.flatnonzero(in_gaps)
            centres, cell = graph.cells(X[:, rows], count)
            for part in _pieces(np.argsort(cell, kind="stable"), count):
                cells, within = np.unique(cell[part], return_inverse=True)
                yield rows[part], graph.about(centres[:, cells], count)[:, within]

    def _project(self, X: Array, neighbours: np.ndarray) -> tuple[Array, Array]:
        weights, variance = self._regress(X, neighbours, self.data)
        return np.einsum("ckv,kv->vc", self.data.Y.T.take(neighbours, axis=1), weights), variance

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        projected, conditional = np.empty((X.shape[1], self.data.Y.shape[1])), np.empty(X.shape[1])
        done = 0
        for rows, neighbours in self.neighbourhoods(X):
            progress.report(f"Predicting: {done:,} of {X.shape[1]:,} rows")
            projected[rows], conditional[rows] = self._project(X[:, rows], neighbours)
            done += len(rows)
        return projected, conditional if variance else None

    def direct_weights(self, X: Array) -> Array:
        dense = np.zeros((X.shape[1], len(self.data)))
        for rows, neighbours in self.neighbourhoods(X):
            np.add.at(
                dense, (rows, neighbours), self._regress(X[:, rows], neighbours, self.data)[0]
            )
        return dense

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        data = self.data
        parts = [
            self._project(data.X[:, part], self.graph.others(part, self.reach))
            for part in _pieces(rows, self.reach)
        ]
        projected, variance = map(np.concatenate, zip(*parts, strict=True))
        variance += data.noise[rows]
        duals = (data.Y[rows] - projected) @ self.trend.mixing / variance[:, None]
        return self._left_out(rows, duals, 1 / variance)

    def solve(self, B: Array) -> Array:
        out = np.zeros(B.shape)
        for part in self.terms.parts:
            batch = self.terms.batch(self.kernel, self.data, part)
            whitened = np.einsum("kvc,kv->vc", B[batch.block], batch.root * batch.weight)
            np.add.at(out, batch.block, batch.root[:, :, None] * whitened)
        return out

    def extended(self, data: Observations, solver: Any) -> Posterior:
        """The new rows come last in the order, so the old rows' terms stand."""
        terms: Terms = solver.terms
        sums = [self.sums]
        if len(data) > len(self.data):
            sums.append(replace(terms, first=len(self.data)).total(self.kernel, data))
        return VecchiaPosterior(self.kernel, data, terms, solver.reach, Terms.add(sums))

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        require_joint_memory(X.shape[1] if A is None else len(A))
        R = _Chain(self, X).times(np.eye(X.shape[1]) if A is None else A.T, transpose=True)
        return R.T @ R

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return _Chain(self, X).times(rng.standard_normal((X.shape[1], count))).T


class _Chain:
    """A root R of the covariance of new points, each conditioned on its neighbours in the data
    and on the nearest new points before it (Katzfuss et al. 2020): R = S (I − B)⁻¹ D.

    S matches each variance to the one predicted for the point alone, where that is cheap to find.
    """

    def __init__(self, posterior: VecchiaPosterior, X: Array) -> None:
        data, n, m = posterior.data, len(posterior.data), X.shape[1]
        reach = posterior.reach
        graph = Graph(posterior.kernel, X, m)
        both = Observations(np.hstack([data.X, X]), data.Y[:1], np.r_[data.noise, np.zeros(m)])
        earlier = graph.parents(np.arange(m), _JOINT_NEIGHBOURS)
        B, self.spread = np.empty(earlier.shape), np.empty(m)
        for rows in _pieces(np.arange(m), reach + len(earlier)):
            new = np.where(earlier[:, rows] == NONE, NONE, earlier[:, rows] + n)
            neighbours = np.vstack([new, posterior.graph.neighbours(X[:, rows], reach)])
            weights, left = posterior._regress(X[:, rows], neighbours, both)
            B[:, rows], self.spread[rows] = weights[: len(earlier)], np.sqrt(left)
        real, self.ranks = earlier != NONE, graph.ranks
        cells = self.ranks[np.nonzero(real)[1]], self.ranks[earlier[real]]
        self.lower = eye_array(m, format="csr") - csr_array((B[real], cells), shape=(m, m))
        self.scale = np.ones(m)
        if m <= _MOST_RESCALED:
            R = self.times(np.eye(m))
            self.scale = np.sqrt(posterior.project(X, True)[1] / np.einsum("ij,ij->i", R, R))

    def times(self, B: Array, transpose: bool = False) -> Array:
        """R B, or RᵀB."""
        first, last = (self.scale, self.spread) if transpose else (self.spread, self.scale)
        ordered = np.empty(B.shape)
        ordered[self.ranks] = B * first[:, None]
        matrix = self.lower.T if transpose else self.lower
        solved = spsolve_triangular(matrix, ordered, lower=not transpose, unit_diagonal=True)
        return solved[self.ranks] * last[:, None]
