"""Exact inference by a Cholesky factor: Algorithm 2.1 and eq. 5.9 of Rasmussen & Williams.

The kernel is evaluated in bands that fit the cache, and again for the gradient, so the only
n × n array is the one that holds C, then L, then C⁻¹.
"""

from dataclasses import dataclass

import numpy as np

from covary.distributions.normal import require_joint_memory
from covary.kernels import Kernel
from covary.kernels.base import Pullback
from covary.kernels.layouts import Band, triangle_bands
from covary.numerics import Array
from covary.numerics.linalg import (
    cholesky,
    invert_triangle,
    solve_triangle,
    square_triangle,
    whiten_rows,
)
from covary.numerics.memory import require_memory
from covary.numerics.threads import blocks, parallel_map, parallel_sum
from covary.solvers import triangle_loops
from covary.solvers.base import Gradient, NotCovariance, Observations, Posterior, Solver, Trend

JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6)  # as shares of the mean variance
ROUNDING = 1e-14  # a pivot below this share of its variance is rounding error
_WIDE = 128  # rows to predict
_KEPT_BANDS = 4  # up to 720 rows, the kernel's work arrays are kept for the gradient


@dataclass(frozen=True)
class Dense(Solver):
    """Exact for any kernel, in O(n³) time and 8n² bytes."""

    name = "dense"

    def check(self, kernel: Kernel, rows: int) -> None:
        require_memory(
            2.0 * rows**2,
            f"The dense solver on {rows:,} rows",
            "Use solver='auto', which takes 'statespace', 'vecchia' or 'inducing' at this size.",
        )

    def condition(self, kernel: Kernel, data: Observations) -> DensePosterior:
        L, jitter, _ = factor(kernel, data.X, data.noise)
        return DensePosterior(kernel, data, L, jitter)

    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        X, n = data.X, len(data)
        L, _, kept = factor(kernel, X, data.noise)
        trend, duals = _regress(L, data.Y)
        U = trend.mixing.T @ duals.T
        invert_triangle(L)
        square_triangle(L)
        by_noise = np.empty(n)

        def pull_back(band: Band) -> tuple[Array, ...]:
            adjoint = np.empty(band.size)
            triangle_loops.pack_adjoint(U, L.T, band.start, band.stop, adjoint, by_noise)
            pullback = kept[band] or kernel.evaluate(X, X, band)[1]
            if not inputs:
                return (pullback(adjoint, None),)
            by_X = np.zeros_like(X)
            return pullback(adjoint, (by_X, by_X)), by_X

        by_kernel, *by_X = parallel_sum(pull_back, triangle_bands(n))
        return trend.log_evidence, Gradient(by_kernel, by_noise, -U[0], by_X[0] if inputs else None)


def factor(
    kernel: Kernel, X: Array, noise: Array
) -> tuple[Array, float, dict[Band, Pullback | None]]:
    """L, the jitter that it took, and each band's pullback if there are few."""
    n, bands = len(noise), triangle_bands(len(noise))
    L = np.empty((n, n), order="F")

    def fill(band: Band) -> Pullback | None:
        values, pullback = kernel.evaluate(X, X, band)
        triangle_loops.unpack(values, padded, band.start, band.stop, L.T)
        return pullback if len(bands) <= _KEPT_BANDS else None

    variances = noise
    for share in JITTERS:
        jitter = share and share * float(variances.mean())
        padded = noise + jitter
        kept = dict(zip(bands, parallel_map(fill, bands), strict=True))
        variances = L.diagonal().copy()
        if cholesky(L) and _sound(L, variances):
            return L, jitter, kept
    raise not_covariance(kernel)


def not_covariance(kernel: Kernel) -> NotCovariance:
    return NotCovariance(
        f"{kernel!r} gives no covariance matrix on these rows, even with jitter. Add noise, or "
        "check that the kernel is positive semidefinite and its values are finite."
    )


def _sound(L: Array, variances: Array) -> bool:
    return bool((L.diagonal() ** 2 > ROUNDING * variances).all())


def _regress(L: Array, Y: Array) -> tuple[Trend, Array]:
    """The trend, and C⁻¹Y."""
    whitened = solve_triangle(L, Y)
    trend = Trend.fit(whitened.T @ whitened, 2 * np.log(L.diagonal()).sum(), len(Y))
    return trend, solve_triangle(L, whitened, transpose=True, overwrite=True)


def multiply(kernel: Kernel, X: Array, x: Array) -> Array:
    """K x, without storing K."""

    def product(band: Band) -> tuple[Array]:
        out = np.zeros(len(x))
        triangle_loops.add_product(kernel.evaluate(X, X, band)[0], x, band.start, band.stop, out)
        return (out,)

    return parallel_sum(product, triangle_bands(len(x)))[0]


class DensePosterior(Posterior):
    def __init__(self, kernel: Kernel, data: Observations, L: Array, jitter: float) -> None:
        self.kernel, self.data, self.L, self.jitter = kernel, data, L, jitter
        self.trend, self.solved = _regress(L, data.Y)

    def solve(self, B: Array) -> Array:
        return solve_triangle(self.L, solve_triangle(self.L, B), transpose=True, overwrite=True)

    def precision_diagonal(self) -> Array:
        inverse = self.L.copy(order="F")
        invert_triangle(inverse)
        return np.array([column[i:] @ column[i:] for i, column in enumerate(inverse.T)])

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        projected = np.empty((X.shape[1], self.solved.shape[1]))
        conditional = self.kernel.diagonal(X) if variance else None

        def block(rows: slice) -> None:
            if rows.stop - rows.start < _WIDE:
                cross = self.kernel.matrix(X[:, rows].copy(), self.data.X)
            else:  # BLAS then solves from the right, which is faster for a small factor
                cross = self.kernel.matrix(self.data.X, X[:, rows].copy()).T
            projected[rows] = cross @ self.solved
            if conditional is not None:
                whiten_rows(self.L, cross)
                conditional[rows] -= np.einsum("ij,ij->i", cross, cross)

        parallel_map(block, blocks(X.shape[1], max(2**16 // len(self.L), 256)))
        return projected, conditional

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        require_joint_memory(X.shape[1] if A is None else len(A))
        if A is None:
            prior, cross = self.kernel.matrix(X, X), self.kernel.matrix(X, self.data.X).T
        else:
            prior, cross = self.kernel.form(X, A), self.kernel.times(self.data.X, X, A.T)
        V = solve_triangle(self.L, cross, overwrite=True)
        return prior - V.T @ V

    def extended(self, data: Observations, solver: Solver) -> Posterior:
        """O(n²) for each new row: the old factor is the leading block of the new one."""
        old, n = len(self.data), len(data)
        L = np.empty((n, n), order="F")
        L[:old, :old] = self.L
        L[old:] = self.kernel.matrix(data.X[:, old:].copy(), data.X)
        new = np.arange(old, n)
        L[new, new] += data.noise[old:] + self.jitter
        variances = L.diagonal().copy()
        if cholesky(L, done=old) and _sound(L[old:, old:], variances[old:]):
            return DensePosterior(self.kernel, data, L, self.jitter)
        return solver.condition(self.kernel, data)
