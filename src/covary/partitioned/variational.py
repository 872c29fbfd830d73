"""Inducing points and any likelihood, by natural gradients on the sums of the sites.

A row's site follows from the posterior, so no worker keeps any. In a pass each works out its rows'
sites and sends back their sums, which are linear in them. So a step on the sums is the step that
one machine takes on the sites.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from covary.inference.approximation import Approximation
from covary.inference.fixed_point import iterate
from covary.inference.latent_evidence import row_terms, scores, through_warps
from covary.inference.latent_process import LatentProcess
from covary.inference.minibatches import block_marginals, block_sums
from covary.inference.process import Rows
from covary.inference.sites import Marginals, Sites, natural_step
from covary.numerics import LOG_2PI, Array
from covary.numerics.linalg import cholesky, solve_triangle
from covary.partitioned.partitions import Partitions
from covary.partitioned.summed import SummedPosterior
from covary.partitioned.whole import Piece
from covary.solvers.base import NotCovariance
from covary.solvers.inducing_bound import Bound
from covary.solvers.inducing_sums import Basis, Sums

_NO_ROWS: Any = None


@dataclass(frozen=True)
class Guide:
    """A posterior, with no more than it takes to set the sites of any rows."""

    process: LatentProcess
    bounds: list[Bound]

    @classmethod
    def of(cls, process: LatentProcess, bounds: list[Bound]) -> Self:
        return cls(process, [bound.for_rows() for bound in bounds])

    def marginals(self, rows: Rows) -> Marginals:
        latents = [SummedPosterior(bound, _NO_ROWS) for bound in self.bounds]
        return block_marginals(self.process, list(latents), rows)

    def sites(self, rows: Rows, at: Marginals | None = None) -> tuple[Sites, float]:
        """And the expected log likelihood."""
        with np.errstate(all="ignore"):
            return natural_step(self.process.targets(rows), at or self.marginals(rows))


def approximation(
    process: LatentProcess, bounds: list[Bound], rows: Rows, value: float
) -> Approximation:
    """With the sites of some of the rows, so that those can be left out."""
    sites = Guide(process, bounds).sites(rows)[0]
    data = process.as_observations(process.warps.points(rows.X), rows.H, sites)
    latents = map(SummedPosterior, bounds, data, strict=True)
    return Approximation(process, sites, list(latents), value)


@dataclass(frozen=True)
class _Normal:
    """Over one latent function's weights w and trend β. With x = (w, β, 1), the sites multiply
    the prior by exp(−½ xᵀA x), but for the sign of A's last row and column."""

    basis: Basis
    A: Array

    @staticmethod
    def matrix(sums: Sums) -> Array:
        last = np.roll(np.arange(len(sums.YY)), -1)  # y after the columns of H
        VV, VY, YY = np.tril(sums.VV), sums.VY[:, last], sums.YY[np.ix_(last, last)]
        YY[-1, -1] = 0.0
        return np.block([[VV + np.tril(VV, -1).T, VY], [VY.T, YY]])

    @cached_property
    def bound(self) -> Bound:
        M = len(self.basis)
        Y = np.roll(np.arange(M, len(self.A)), 1)
        sums = Sums(self.A[:M, :M], self.A[:M, Y], self.A[np.ix_(Y, Y)], 0.0, 0.0, 0)
        return Bound(self.basis, sums)

    @cached_property
    def root(self) -> Array:
        """The covariance is rootᵀ root."""
        size = len(self.A) - 1
        L = np.asfortranarray(self.A[:-1, :-1] + np.diag(np.arange(size) < len(self.basis)))
        if not (np.isfinite(self.A).all() and cholesky(L)):
            raise NotCovariance("The sites' sums are not those of a posterior.")
        return solve_triangle(L, np.eye(size))

    @cached_property
    def mean(self) -> Array:
        return self.root.T @ (self.root @ self.A[:-1, -1])

    @property
    def divergence(self) -> float:
        """From the prior, which is flat in β."""
        M, flat = len(self.basis), len(self.root) - len(self.basis)
        squares = self.mean[:M] @ self.mean[:M] + np.square(self.root[:, :M]).sum()
        entropy = np.log(self.root.diagonal()).sum() + 0.5 * (M + flat * (1 + LOG_2PI))
        return float(0.5 * squares - entropy)

    def weighed(self, change: Array) -> Array:
        """A change of A as one of the precision and the mean, in their own units."""
        precision, shift = change[:-1, :-1], change[:-1, -1]
        pull = self.root @ (shift - precision @ self.mean)
        return np.r_[(self.root @ precision @ self.root.T).ravel(), pull]


@dataclass(frozen=True)
class State:
    """A `fixed_point.Position`."""

    process: LatentProcess
    normals: list[_Normal]
    proposed: list[_Normal]
    merit: float  # the lower bound on the evidence

    @property
    def bounds(self) -> list[Bound]:
        return [normal.bound for normal in self.normals]

    @cached_property
    def step(self) -> tuple[Array, Array]:
        here = _flat(self.normals)
        return here, _flat(self.proposed) - here

    @cached_property
    def gap(self) -> float:
        with np.errstate(all="ignore"):
            gap = float(np.square(self.weighed(self.step[1])).sum())
        return gap if np.isfinite(gap + self.merit) else np.inf

    def weighed(self, change: Array) -> Array:
        if change.ndim > 1:
            return np.array(list(map(self.weighed, change)))
        parts = zip(self.normals, self.moved_to(change), strict=True)
        return np.concatenate([normal.weighed(part.A) for normal, part in parts])

    def guarded(self, plain: Array, far: Array) -> Array:
        return far  # one that is no posterior is refused before any pass

    def moved_to(self, place: Array) -> list[_Normal]:
        parts = np.split(place, np.cumsum([normal.A.size for normal in self.normals])[:-1])
        return [
            _Normal(normal.basis, part.reshape(normal.A.shape))
            for normal, part in zip(self.normals, parts, strict=True)
        ]


def _flat(normals: list[_Normal]) -> Array:
    return np.concatenate([normal.A.ravel() for normal in normals])


def settled(
    process: LatentProcess, points: Array, pieces: Partitions, start: Guide, tolerance: float
) -> State:
    """The best posterior, found from one for other hyperparameters or fewer rows."""
    bases = [Basis.of(kernel, points.T) for kernel in process.kernels]

    def proposal(guide: Guide) -> tuple[list[_Normal], float]:
        *matrices, fit = pieces.sum(_sums_of_sites, guide, process, bases)
        return list(map(_Normal, bases, matrices, strict=True)), fit

    def visit(normals: list[_Normal]) -> State:
        divergence = sum(normal.divergence for normal in normals)
        proposed, fit = proposal(Guide.of(process, [normal.bound for normal in normals]))
        return State(process, normals, proposed, fit - divergence)

    first = visit(proposal(start)[0])
    return iterate(
        lambda place: visit(first.moved_to(place)),
        first,
        "variational",
        process.likelihood,
        lambda _: tolerance,
    )


def projected(guide: Guide, points: Array, pieces: Partitions) -> Bound:
    """The first latent function's posterior on other points, given this one's sites."""
    bases = [Basis.of(kernel, points.T) for kernel in guide.process.kernels]
    return _Normal(bases[0], pieces.sum(_sums_of_sites, guide, guide.process, bases)[0]).bound


def gradient(state: State, pieces: Partitions) -> Array:
    """For the process's values. The bound is stationary in the sites, so those are held."""
    process, bounds = state.process, [normal.bound for normal in state.proposed]
    guide, held = Guide.of(process, state.bounds), Guide.of(process, bounds)
    *by_rows, by_likelihood, by_warps = pieces.sum(_gradient, guide, held)
    each = [by + bound.through_points(None) for by, bound in zip(by_rows, bounds, strict=True)]
    return process.gathered(
        each if process.noise_kernel else [np.sum(each, axis=0)], by_likelihood, by_warps
    )


def _sums_of_sites(
    guide: Guide, process: LatentProcess, bases: list[Basis], piece: Piece
) -> tuple[Any, ...]:
    sites, fit = guide.sites(piece.rows)
    if not (np.isfinite(sites).all() and np.isfinite(fit)):
        raise NotCovariance(f"{process.likelihood!r} has no finite density at some rows.")
    fit += process.log_jacobian(piece.rows)
    return *map(_Normal.matrix, block_sums(process, bases, piece.rows, sites)), fit


def _gradient(guide: Guide, held: Guide, piece: Piece) -> tuple[Array, ...]:
    process, rows = guide.process, piece.rows
    at, X = guide.marginals(rows), process.warps.points(rows.X)
    data = process.as_observations(X, rows.H, guide.sites(rows, at)[0])
    each = [
        bound.through_rows(own, np.zeros_like(bound.basis.Z) if process.warps.inputs else None)
        for bound, own in zip(held.bounds, data, strict=True)
    ]
    by_X: Any = sum(by.X for by in each if by.X is not None)
    by_likelihood = scores(process.targets(rows), row_terms("variational", at)).sum(axis=1)
    by_warps = through_warps(process, rows, at, by_X)
    return *(by.kernel for by in each), by_likelihood, by_warps
