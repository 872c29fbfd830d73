"""The posterior of y = b + wᵀφ + ε, with w = m + L u, u ~ N(0, τ²I) and a flat prior on b.

One SVD of the whitened design Φ L = U diag(s) Vᵀ serves every σ² and τ². Along V the posterior of
u is independent, with variance 1 / (1/τ² + s²/σ²); in all other directions it is still the prior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.normal import require_joint_memory
from covary.inference.linear_evidence import LinearEvidence
from covary.inference.moments import Moments, row_blocks
from covary.numerics import Array
from covary.numerics.threads import parallel_map

_SCATTER_ROUNDING = 3e-7  # the square root of that in a sum of many products
_SVD_ROUNDING = 2e-14

Design = Callable[[slice], Array]  # a block of rows, with one feature in each row of the result


@dataclass(frozen=True)
class Prior:
    mean: Array
    root: Any  # L: a matrix, dense or sparse, or its diagonal
    strength: float | None  # τ², or None to learn it

    def whiten(self, A: Array) -> Array:
        """A L."""
        return A * self.root if self.root.ndim == 1 else A @ self.root

    def colour(self, U: Array) -> Array:
        """U Lᵀ."""
        return U * self.root if self.root.ndim == 1 else U @ self.root.T


class LinearPosterior:
    def __init__(
        self, moments: Moments, prior: Prior, noise: float | None, intercept: bool, average: bool
    ) -> None:
        self.prior, self.count, self.intercept = prior, moments.count, intercept
        root, mean = moments.root, moments.mean
        if not intercept:
            root, mean = np.vstack([root, np.sqrt(self.count) * mean]), np.zeros_like(mean)
        self.centre, self.level, self.average = mean[:-1], mean[-1], average

        y, freedom = root[:, -1] - root[:, :-1] @ prior.mean, self.count - intercept
        V, s, Ut = np.linalg.svd(prior.whiten(root[:, :-1]).T, full_matrices=False)
        # Collinear features leave an s of mere rounding, along which any residual could be fitted.
        spread = np.sqrt(self.count * moments.variance[:-1])
        uncancelled = np.linalg.norm(prior.colour(V.T) * spread, axis=1)
        real = (s > _SCATTER_ROUNDING * uncancelled) & (s > _SVD_ROUNDING * s.max(initial=0))
        kept = np.flatnonzero(real)[:freedom]
        self.V, self.s, self.z = V[:, kept], s[kept], Ut[kept] @ y
        residual = float(np.sum((y - self.z @ Ut[kept]) ** 2)) if len(kept) < freedom else 0.0
        size = abs(float(moments.mean[-1])) or 1.0
        self.evidence = LinearEvidence(
            self.s**2, self.z**2, residual, freedom, size, noise, prior.strength
        )

    @cached_property
    def mode(self) -> tuple[Array, Array]:
        """The σ² and τ² of greatest evidence."""
        return self.evidence.maximum()

    @cached_property
    def variances(self) -> tuple[Array, Array]:
        """The σ² and τ² of each of the equally likely components."""
        return self.evidence.draws() if self.average else self.mode

    @property
    def log_evidence(self) -> float:
        """The intercept is integrated out against a density of 1."""
        return self.evidence.value(*self.mode).item() - self.intercept * np.log(self.count) / 2

    @cached_property
    def _along(self) -> tuple[Array, Array]:
        """The mean and variance of Vᵀu, with a row for each component."""
        noise, strength = (v[:, None] for v in self.variances)
        gain = 1 / (noise / strength + self.s**2)
        return gain * self.s * self.z, gain * noise

    @cached_property
    def weights(self) -> Array:
        """The posterior mean of w."""
        return self.prior.mean + self.prior.colour(self.V @ self._along[0].mean(axis=0))

    def mean(self, design: Design, count: int) -> Array:
        def of_block(rows: slice) -> Array:
            return self.level + self.weights @ (design(rows) - self.centre[:, None])

        return np.concatenate(parallel_map(of_block, row_blocks(count, len(self.centre))))

    def predict(
        self, design: Design, count: int, novel: Any, independent: Array, latent: bool
    ) -> list[Normal]:
        """Each component's f or y. `novel` loads the rows on further coefficients, N(0, τ²)."""
        return self._functionals(
            lambda rows: design(rows).T - self.centre, count, novel, independent, True, not latent
        )

    def functionals(self, A: Array, novel: Any) -> Distribution:
        """Of A w."""
        parts = self._functionals(A.__getitem__, len(A), novel, np.zeros(len(A)), False, False)
        return Mixture.of(parts)

    def _functionals(
        self, A: Design, count: int, novel: Any, independent: Array, level: bool, noisy: bool
    ) -> list[Normal]:
        (noise, strength), (along, along_variance) = self.variances, self._along
        width, rank = self.V.shape
        unseen = np.repeat(strength[:, None], width * (rank < width), axis=1)
        of_level = noise[:, None] * (level and self.intercept) / self.count
        variances = np.hstack([along_variance, unseen, of_level])

        def basis(block: Array) -> Array:
            """Loadings on independent sources: along V, across it, and the intercept."""
            white = self.prior.whiten(block)
            projected = white @ self.V
            across = [white - projected @ self.V.T] * (rank < width)
            return np.hstack([projected, *across, np.ones((len(block), 1))])

        def marginals(rows: slice) -> Array:
            B = basis(block := A(rows))
            known = level * self.level + block @ self.prior.mean
            return np.array([known + along @ B[:, :rank].T, variances @ (B * B).T])

        parts = row_blocks(count, width)
        means, shared = np.concatenate(parallel_map(marginals, parts), axis=2)
        if novel.nnz:
            shared += strength[:, None] * novel.power(2).sum(axis=1)
        return [
            Normal(
                means[k],
                _Sources(lambda rows: basis(A(rows)), parts, variances[k], novel, strength[k]),
                shared[k],
                independent + noisy * noise[k],
            )
            for k in range(len(noise))
        ]


@dataclass(frozen=True)
class _Sources:
    """B diag(variances) Bᵀ + strength novel novelᵀ. B is made afresh, in blocks, when needed."""

    B: Design
    parts: list[slice]
    variances: Array
    novel: Any
    strength: float

    def covariance(self, A: Array | None) -> Array:
        require_joint_memory(self.parts[-1].stop if A is None else len(A))
        if A is None:
            B, novel = np.vstack([self.B(rows) for rows in self.parts]), self.novel.toarray()
        else:
            B, novel = np.sum([A[:, r] @ self.B(r) for r in self.parts], axis=0), A @ self.novel
        R = np.hstack([B * np.sqrt(self.variances), novel * np.sqrt(self.strength)])
        return R @ R.T

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        sources = rng.standard_normal((count, len(self.variances))) * np.sqrt(self.variances)
        further = rng.standard_normal((count, self.novel.shape[1])) * np.sqrt(self.strength)
        return np.hstack([sources @ self.B(rows).T for rows in self.parts]) + further @ self.novel.T
