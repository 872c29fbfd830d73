"""The sums over rows that inducing points need, streamed in blocks.

With inducing points Z, K_ZZ = L Lᵀ and V = L⁻¹K_ZX, the kernel matrix is approximated by Q = VᵀV.
Λ is the diagonal matrix of the noise. No array here has both a side of n and a side of M.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from covary.errors import InputError
from covary.kernels import Kernel
from covary.kernels.base import Pullback
from covary.kernels.layouts import PAIRS_A_BAND
from covary.numerics import Array, Indices, blas
from covary.numerics.linalg import invert_triangle
from covary.numerics.threads import blocks, parallel_sum, thread_count
from covary.solvers.base import NotCovariance, Observations

_REDUNDANT = 1e-12  # a point with less than this share of its variance left adds only rounding
_FEWEST_ROWS = 256  # in a block, for BLAS to reach its speed

Block = tuple[slice, Array, Pullback]  # some rows, their K_ZX (column-major) and its pullback


def require_noise(data: Observations) -> None:
    if not (data.noise > 0).all():
        raise InputError(
            'Inducing points need noise above zero in every row. Use solver="dense" for '
            "noise-free data, or learn the noise."
        )


@dataclass(frozen=True)
class Basis:
    """The functions L⁻¹k(Z, ·), whose weights are standard normal under the prior."""

    kernel: Kernel
    Z: Array
    kept: Indices  # where Z's points are among those offered
    whitener: Array  # L⁻¹

    @classmethod
    def of(cls, kernel: Kernel, Z: Array) -> Self:
        """Points that the others determine, as at long length scales, are left out."""
        Z = np.ascontiguousarray(Z)
        K = kernel.matrix(Z, Z)
        if not np.isfinite(K).all():
            raise NotCovariance(f"{kernel!r} has values that are not finite on these rows.")
        scale = np.sqrt(np.maximum(K.diagonal(), 1e-300))
        L, pivots, rank, _ = lapack.dpstrf(K / scale / scale[:, None], _REDUNDANT, lower=True)
        kept = pivots[:rank] - 1
        L = np.asfortranarray(np.tril(L[:rank, :rank]) * scale[kept, None])
        invert_triangle(L)
        return cls(kernel, np.ascontiguousarray(Z[:, kept]), kept, L)

    def __len__(self) -> int:
        return len(self.kept)

    def stream(self, X: Array, job: Callable[[Iterator[Block]], tuple[Any, ...]]) -> Any:
        """Share X's blocks among a few calls of `job`, and add up the tuples that they return."""
        width = len(self)

        def evaluate(rows: slice) -> Block:
            values, pullback = self.kernel.block(X, rows, self.Z)
            return rows, values.T, pullback

        pieces = blocks(X.shape[1], max(PAIRS_A_BAND // max(width, 1), _FEWEST_ROWS))
        runs = blocks(len(pieces), -(-len(pieces) // (2 * thread_count())))
        return parallel_sum(lambda run: job(map(evaluate, pieces[run])), runs)

    def whiten(self, K: Array, scale: Array | float = 1.0) -> Array:
        """V from K_ZX, with its columns scaled."""
        V = K * scale
        blas.trmm(self.whitener, V)
        return V

    def misfit(self, data: Observations, coefficients: Array) -> Array:
        """EᵀΛ⁻¹E, where E is what these coefficients of k(·, Z) leave of Y."""
        left = data.Y - self.kernel.times(data.X, self.Z, coefficients)
        return (left.T / data.noise) @ left


class Sums(NamedTuple):
    """All that the bound needs of some rows. Those of separate rows add up."""

    VV: Array  # V Λ⁻¹Vᵀ, in the lower triangle
    VY: Array  # V Λ⁻¹Y
    YY: Array  # YᵀΛ⁻¹Y
    variance: float  # tr(Λ⁻¹K)
    log_noise: float  # log |Λ|
    rows: int

    @classmethod
    def of(cls, basis: Basis, data: Observations) -> Self:
        require_noise(data)
        scale = data.noise**-0.5
        Y, M = data.Y * scale[:, None], len(basis)

        def job(run: Iterator[Block]) -> tuple[Array, Array]:
            VV, VY = np.zeros((M, M), order="F"), np.zeros((M, Y.shape[1]))
            for rows, K, _ in run:
                V = basis.whiten(K, scale[rows])
                blas.syrk(VV, V, False, 1.0)
                VY += V @ Y[rows]
            return VV, VY

        VV, VY = basis.stream(data.X, job)
        variance = (basis.kernel.diagonal(data.X) / data.noise).sum()
        return cls(VV, VY, Y.T @ Y, variance, np.log(data.noise).sum(), len(data))

    def joined(self, more: Sums) -> Sums:
        return Sums(*map(operator.add, self, more, strict=True))

    @property
    def unexplained(self) -> float:
        """tr(Λ⁻¹(K − Q)) / 2: what the bound pays for the variance that the points miss."""
        return 0.5 * max(float(self.variance - self.VV.trace()), 0.0)
