"""Laplace's method for softmax, whose sites are blocks (Rasmussen & Williams, §3.5).

A row's block is W = diag π − π πᵀ. That is what independent sites of precision π leave, once an
unknown number u, with a flat prior, is added to all of the row's sites. Given u the classes are
independent, with E_c = (K + diag 1/π_c)⁻¹, and u itself has the precision M = Σ E_c.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from covary.distributions import Distribution
from covary.inference import fixed_point
from covary.inference.approximation import Approximation
from covary.inference.latent_evidence import LatentEvidence
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Query
from covary.inference.site_solving import SiteSolver
from covary.inference.sites import Sites
from covary.kernels.layouts import Band
from covary.numerics import Array
from covary.numerics.linalg import invert_triangle, solve_triangle, square_triangle
from covary.solvers.base import Posterior
from covary.solvers.dense import DensePosterior

_PAIRS = 32  # of opposite draws of u, which predictions average over


class _Blocks(NamedTuple):
    E: Array
    root: Array  # the Cholesky factor of M
    log_determinant: float  # of I + W K

    @classmethod
    def of(cls, latents: list[Posterior]) -> _Blocks:
        inverses, log_determinant = [], 0.0
        for latent in latents:
            assert isinstance(latent, DensePosterior)
            log_determinant += np.log(latent.L.diagonal() ** 2 / latent.data.noise).sum()
            inverse = latent.L.copy(order="F")
            invert_triangle(inverse)
            square_triangle(inverse)
            inverses.append(np.tril(inverse) + np.tril(inverse, -1).T)
        E = np.array(inverses)
        root = np.asfortranarray(np.linalg.cholesky(E.sum(axis=0)))
        return cls(E, root, log_determinant + 2 * np.log(root.diagonal()).sum())

    def solve(self, z: Array) -> tuple[Array, Array]:
        """α and u, were the sites' means z."""
        pull = np.einsum("cij,cj->i", self.E, z)[:, None]
        u = solve_triangle(self.root, solve_triangle(self.root, pull), transpose=True)[:, 0]
        return np.einsum("cij,cj->ci", self.E, z - u), u


class Coupled(Approximation):
    """Its sites are those given the likeliest u. Predictions also average over u."""

    def __init__(self, given: Approximation) -> None:
        super().__init__(given.process, given.sites, given.latents, given.trend.log_evidence)
        blocks = _Blocks.of(self.latents)
        z = np.random.default_rng(0).standard_normal((len(blocks.root), _PAIRS))
        self.duals_of_draws = blocks.E @ solve_triangle(blocks.root, z, transpose=True)

    def predict(self, query: Query, latent: bool) -> Distribution:
        cross = self.process.warps.points(query.X), self.data.X
        moves = [self.kernel.times(*cross, duals).T for duals in self.duals_of_draws]
        return self.mixed(self.normals(query), [np.r_[m, -m] for m in moves], query, latent)


@dataclass(frozen=True)
class BlockLaplace(LatentEvidence):
    """For the dense solver, and a mean that has no flat prior."""

    def _mode(self, theta: Array, start: Sites | None) -> tuple[Sites, _Blocks, Array, float]:
        """The sites, their blocks, α and the log evidence, by Newton's method."""
        process = self.process(theta)
        solver, targets = SiteSolver.of(process, self.rows, self.solver), process.targets(self.rows)
        K, own = solver.process.kernels[0].matrix(solver.X, solver.X), np.eye(len(targets.offset))
        own = own[:, self.rows.y.astype(np.int64)]

        def merit(alpha: Array) -> float:
            return float(targets.log_density(f := alpha @ K).sum() - 0.5 * (alpha * f).sum())

        latents = solver.condition(start or targets.first_sites())
        alpha = np.array([latent.duals()[:, 0] for latent in latents])
        for _ in range(fixed_point.MOST_STEPS):
            f = alpha @ K
            shares = softmax(f + targets.offset, axis=0)
            precision = targets.floored(shares)
            means = f + (own - shares) / precision
            blocks = _Blocks.of(solver.condition(Sites(precision, precision * means)))
            new, u = blocks.solve(means)
            step, now = new - alpha, merit(alpha)
            if np.abs(step @ K).max() < max(self.tolerance * 10, 1e-6):
                sites = Sites(precision, precision * (means - u))
                return sites, blocks, new, now - 0.5 * blocks.log_determinant
            alpha += step * next(
                (s for s in 0.5 ** np.arange(30) if merit(alpha + s * step) > now - 1e-8), 0
            )
        raise fixed_point.not_converged("laplace", targets.likelihood)

    def posterior(self, theta: Array, start: Sites | None = None) -> Approximation:
        sites, _, _, value = self._mode(theta, start or self._remembered)
        return self.given(theta, sites, value)

    def glance(self, theta: Array) -> float:
        return self.rough().value(theta)

    def given(self, theta: Array, sites: Sites, log_evidence: float) -> Approximation:
        return Coupled(super().given(theta, sites, log_evidence))

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        sites, blocks, alpha, value = self._mode(theta, self._remembered)
        self.memory.rows, self.memory.sites = self.rows, sites
        process, shares, n = self.process(theta), sites.precision, len(self.rows)
        X = process.warps.points(self.rows.X)
        K, pullback = process.kernels[0].evaluate(X, X, Band(0, n, n))
        K = K.reshape(n, n)
        G = np.array([solve_triangle(blocks.root, E) for E in blocks.E])
        # Each row's posterior covariance between classes c and d is δ alone + Σ S_c S_d.
        S = G @ K
        alone = (1 - np.einsum("cii->ci", blocks.E) / shares) / shares
        variance = alone + np.einsum("cki,cki->ci", S, S)
        with_shares = alone * shares + np.einsum(
            "cki,ki->ci", S, np.einsum("cki,ci->ki", S, shares)
        )
        excess = variance - 2 * with_shares
        by_mode = -0.5 * shares * (excess - (shares * excess).sum(axis=0))
        moved = by_mode - blocks.solve(by_mode @ K)[0]
        G = G.reshape(-1, n)
        adjoint = 0.5 * (alpha.T @ (alpha + 2 * moved) - blocks.E.sum(axis=0) + G.T @ G)
        by_kernel = pullback(adjoint.ravel(), None)[: len(process.kernel.values)]
        return value, self.space.chain(theta, by_kernel)


def evidence_type(process: LatentProcess) -> type[LatentEvidence]:
    blocks = process.inference == "laplace" and process.likelihood.shift_free
    return BlockLaplace if blocks else LatentEvidence
