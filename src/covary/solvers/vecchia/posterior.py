"""Each prediction is the exact GP's, given only the point's neighbours."""

from collections.abc import Callable, Iterator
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

    def _regressions(
        self, X: Array, find: Callable[[slice], np.ndarray], data: Observations | None = None
    ) -> Iterator[tuple[slice, np.ndarray, Array, Array]]:
        """For each block of points: their neighbours, the weights of those, and what is left."""
        for rows in blocks(X.shape[1], 2**20 // self.reach):
            progress.report(f"Predicting row {rows.start + 1:,} of {X.shape[1]:,}")
            neighbours, points = find(rows), X[:, rows]
            size = local.batch_size(len(neighbours))
            fits = parallel_map(
                lambda at, near=neighbours, here=points: local.regress(  # type: ignore[misc]
                    self.kernel, data or self.data, near[:, at], here[:, at].copy()
                ),
                [slice(start, start + size) for start in range(0, points.shape[1], size)],
            )
            if fits:
                weights = np.hstack([fit.weights for fit in fits])
                yield rows, neighbours, weights, np.concatenate([fit.variance for fit in fits])

    def _nearest(self, X: Array) -> Callable[[slice], np.ndarray]:
        return lambda rows: self.graph.neighbours(X[:, rows], self.reach)

    def _project(self, X: Array, find: Callable[[slice], np.ndarray]) -> tuple[Array, Array]:
        projected, variance = np.empty((X.shape[1], self.data.Y.shape[1])), np.empty(X.shape[1])
        for rows, neighbours, weights, left in self._regressions(X, find):
            projected[rows] = np.einsum(
                "ckv,kv->vc", self.data.Y.T.take(neighbours, axis=1), weights
            )
            variance[rows] = left
        return projected, variance

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        projected, conditional = self._project(X, self._nearest(X))
        return projected, conditional if variance else None

    def direct_weights(self, X: Array) -> Array:
        dense = np.zeros((X.shape[1], len(self.data)))
        for rows, neighbours, weights, _ in self._regressions(X, self._nearest(X)):
            np.add.at(dense[rows], (np.arange(weights.shape[1]), neighbours), weights)
        return dense

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        data = self.data
        projected, variance = self._project(
            data.X[:, rows], lambda part: self.graph.others(rows[part], self.reach)
        )
        variance, residuals = variance + data.noise[rows], data.Y[rows] - projected
        duals = residuals @ self.trend.mixing / variance[:, None]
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
        graph, nearest = Graph(posterior.kernel, X, m), posterior._nearest(X)
        both = Observations(np.hstack([data.X, X]), data.Y[:1], np.r_[data.noise, np.zeros(m)])
        earlier = graph.parents(np.arange(m), _JOINT_NEIGHBOURS)

        def find(rows: slice) -> np.ndarray:
            new = earlier[:, rows]
            return np.vstack([np.where(new == NONE, NONE, new + n), nearest(rows)])

        B, self.spread = np.empty(earlier.shape), np.empty(m)
        for rows, _, weights, left in posterior._regressions(X, find, both):
            B[:, rows], self.spread[rows] = weights[: len(earlier)], np.sqrt(left)
        real, self.ranks = earlier != NONE, graph.ranks
        cells = self.ranks[np.nonzero(real)[1]], self.ranks[earlier[real]]
        self.lower = eye_array(m, format="csr") - csr_array((B[real], cells), shape=(m, m))
        self.scale = np.ones(m)
        if m <= _MOST_RESCALED:
            R = self.times(np.eye(m))
            self.scale = np.sqrt(posterior._project(X, nearest)[1] / np.einsum("ij,ij->i", R, R))

    def times(self, B: Array, transpose: bool = False) -> Array:
        """R B, or RᵀB."""
        first, last = (self.scale, self.spread) if transpose else (self.spread, self.scale)
        ordered = np.empty(B.shape)
        ordered[self.ranks] = B * first[:, None]
        matrix = self.lower.T if transpose else self.lower
        solved = spsolve_triangular(matrix, ordered, lower=not transpose, unit_diagonal=True)
        return solved[self.ranks] * last[:, None]
