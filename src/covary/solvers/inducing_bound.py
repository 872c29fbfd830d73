"""The collapsed variational bound, its gradient and its posterior (Titsias 2009).

The bound is the evidence for C = Q + Λ, less `Sums.unexplained`. Given the rows, the weights of the
basis have the precision B = I + V Λ⁻¹Vᵀ. Only triangular factors ever multiply K_ZX: products with
K_ZZ⁻¹ itself cost the same and lose twice the digits.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import qr

from covary.distributions.normal import require_joint_memory
from covary.kernels.layouts import Band, Diagonal
from covary.numerics import Array, Indices, blas
from covary.numerics.linalg import (
    cholesky,
    covariance_root,
    invert_triangle,
    solve_triangle,
    square_triangle,
)
from covary.solvers.base import Gradient, NotCovariance, Observations, Posterior, Solver, Trend
from covary.solvers.inducing_sums import Basis, Block, Sums

_CANCELLED = 1e-8  # a difference this small beside its terms has lost half its digits


class Bound:
    """What follows from the sums in O(M³). It asks for the rows' `misfit` only if noise is tiny."""

    def __init__(
        self, basis: Basis, sums: Sums, misfit: Callable[[Array], Array] | None = None
    ) -> None:
        self.basis, self.sums = basis, sums
        self.LB = np.asfortranarray(sums.VV + np.eye(len(basis)))
        if not np.isfinite(sums.variance) or not cholesky(self.LB):
            raise NotCovariance(
                f"The noise is too small beside {basis.kernel!r} for inducing points. Add noise, "
                'or use solver="dense".'
            )
        half = solve_triangle(self.LB, sums.VY)
        self.weights = solve_triangle(self.LB, half, transpose=True)  # B⁻¹V Λ⁻¹Y
        self.coefficients = basis.whitener.T @ self.weights  # of k(·, Z)
        gram = sums.YY - half.T @ half
        if misfit and (gram.diagonal() < _CANCELLED * sums.YY.diagonal()).any():
            gram = misfit(self.coefficients) + self.weights.T @ self.weights
        log_determinant = sums.log_noise + 2 * np.log(self.LB.diagonal()).sum()
        trend = Trend.fit(gram, log_determinant, sums.rows)
        self.trend = trend._replace(log_evidence=trend.log_evidence - sums.unexplained)

    @classmethod
    def of(cls, basis: Basis, data: Observations, sums: Sums | None = None) -> Self:
        return cls(basis, sums or Sums.of(basis, data), partial(basis.misfit, data))

    def for_rows(self) -> Self:
        """With only what `through_rows` and predictions read, to send to where the rows are."""
        light = copy(self)
        light.__dict__ = {k: getattr(self, k) for k in ("trend", "coefficients", "R")}
        light.basis = replace(self.basis, whitener=np.empty((0, 0)))
        return light

    def solve(self, K: Array) -> Array:
        """(K_ZZ + K_ZX Λ⁻¹K_XZ)⁻¹K."""
        half = solve_triangle(self.LB, self.basis.whitener @ K, overwrite=True)
        return self.basis.whitener.T @ solve_triangle(self.LB, half, transpose=True)

    @cached_property
    def learned(self) -> Array:
        """I − B⁻¹: how far the rows have shrunk the covariance of the weights."""
        inverse = self.LB.copy(order="F")
        invert_triangle(inverse)
        square_triangle(inverse)
        return np.eye(len(inverse)) - _symmetric(inverse)

    @cached_property
    def R(self) -> Array:
        """Lower triangular, and such that the variance of f(x) is k(x, x) − |R k(Z, x)|²."""
        upper = covariance_root(self.learned[::-1, ::-1]).T
        if len(upper) < len(self.learned) or np.tril(upper, -1).any():
            padding = np.zeros((len(self.learned) - len(upper), len(self.learned)))
            (upper,) = qr(np.vstack([upper, padding]), mode="r")
        R = np.array(upper[::-1, ::-1], order="F")
        blas.trmm(self.basis.whitener, R, right=True)
        return R

    def through_rows(self, data: Observations, by_Z: Array | None) -> Gradient:
        """The gradient through K_ZX, K's diagonal and these rows. That for Z is added to `by_Z`.

        With U = C⁻¹Y M, the adjoint of K_ZX is K_ZZ⁻¹K_ZX U Uᵀ + RᵀR K_ZX Λ⁻¹.
        """
        X, R, precision = data.X, self.R, 1 / data.noise
        coefficients = np.asfortranarray(self.coefficients @ self.trend.mixing)
        U = np.asfortranarray(data.Y @ self.trend.mixing * precision[:, None])
        by_X, explained = None if by_Z is None else np.zeros_like(X), np.empty(len(data))

        def job(run: Iterator[Block]) -> tuple[Array | float, Array]:
            by_kernel: Array | float = 0.0
            by_points = np.zeros_like(self.basis.Z)
            for rows, K, pullback in run:
                adjoint = K * precision[rows]
                blas.gemm(U[rows], adjoint, coefficients, True, -1.0)
                blas.trmm(R, adjoint)
                explained[rows] = np.einsum("ij,ij->j", adjoint, adjoint)
                blas.trmm(R, adjoint, transpose=True)
                blas.gemm(adjoint, coefficients, U[rows], False, 1.0)
                points = None if by_X is None else (by_X, by_points)
                by_kernel = by_kernel + pullback(adjoint.T.ravel(), points)
            return by_kernel, by_points

        by_kernel, by_points = self.basis.stream(X, job)
        if by_Z is not None:
            by_Z += by_points
        variances, pullback = self.basis.kernel.evaluate(X, X, Diagonal(len(data)))
        by_kernel += pullback(-0.5 * precision, None if by_X is None else (by_X, by_X))
        by_noise = np.einsum("ij,ij->i", U, U) + (variances * precision - 1) * precision - explained
        return Gradient(by_kernel, 0.5 * by_noise, -U[:, 0], by_X)

    def through_points(self, by_Z: Array | None) -> Array:
        """The kernel's gradient through K_ZZ. That for Z is added to `by_Z`."""
        basis, weights = self.basis, self.weights @ self.trend.mixing
        inner = _symmetric(self.sums.VV) - self.learned + weights @ weights.T
        adjoint = np.asfortranarray(inner.T)
        blas.trmm(basis.whitener, adjoint, right=True)
        blas.trmm(basis.whitener, adjoint, transpose=True, scale=-0.5)
        pullback = basis.kernel.evaluate(basis.Z, basis.Z, Band(0, len(basis), len(basis)))[1]
        return pullback(adjoint.T.ravel(), None if by_Z is None else (by_Z, by_Z))

    def gradient(self, data: Observations, by_Z: Array | None) -> Gradient:
        """The whole gradient. It covers X and Z if `by_Z` is given."""
        by = self.through_rows(data, by_Z)
        return by._replace(kernel=by.kernel + self.through_points(by_Z))


def _symmetric(A: Array) -> Array:
    lower = np.tril(A, -1)
    return lower + lower.T + np.diag(A.diagonal())


class InducingPosterior(Posterior):
    def __init__(self, bound: Bound, data: Observations, offered: Array) -> None:
        self.bound, self.basis, self.data, self.offered = bound, bound.basis, data, offered
        self.kernel, self.trend = bound.basis.kernel, bound.trend

    def solve(self, B: Array) -> Array:
        X, Z, precision = self.data.X, self.basis.Z, 1 / self.data.noise[:, None]
        scaled = B * precision
        (gathered,) = self.basis.stream(X, lambda run: (sum(K @ scaled[i] for i, K, _ in run),))
        return scaled - self.kernel.times(X, Z, self.bound.solve(gathered)) * precision

    def direct_weights(self, X: Array) -> Array:
        solved = self.bound.solve(self.kernel.matrix(self.basis.Z, X))
        return self.kernel.times(self.data.X, self.basis.Z, solved).T / self.data.noise

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        if not variance:
            return self.kernel.times(X, self.basis.Z, self.bound.coefficients), None
        projected, explained = self._project(X, self.bound.R)
        return projected, self.kernel.diagonal(X) - explained

    def _project(self, X: Array, lower: Array) -> tuple[Array, Array]:
        """q(X, ·) C⁻¹Y, and |lower k(Z, x)|² for each point."""
        coefficients = self.bound.coefficients
        projected, squares = np.empty((X.shape[1], coefficients.shape[1])), np.empty(X.shape[1])

        def job(run: Iterator[Block]) -> tuple[()]:
            for rows, K, _ in run:
                projected[rows], product = K.T @ coefficients, K.copy(order="F")
                blas.trmm(lower, product)
                squares[rows] = np.einsum("ij,ij->j", product, product)
            return ()

        self.basis.stream(X, job)
        return projected, squares

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        require_joint_memory(X.shape[1] if A is None else len(A))
        kernel, Z = self.kernel, self.basis.Z
        if A is None:
            prior, cross = kernel.matrix(X, X), kernel.matrix(X, Z).T
        else:
            prior, cross = A @ kernel.times(X, X, A.T), np.asfortranarray(kernel.times(Z, X, A.T))
        blas.trmm(self.bound.R, cross)
        return prior - cross.T @ cross

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        """The inducing points stay, and the variance includes what they miss, as at a new row."""
        X, Y, noise = self.data.X.take(rows, axis=1), self.data.Y[rows], self.data.noise[rows]
        projected, captured = self._project(X, self.basis.whitener)
        uncertain = self._project(X, solve_triangle(self.bound.LB, self.basis.whitener))[1]
        duals = (Y - projected) @ self.trend.mixing / noise[:, None]
        full = np.maximum(1 - uncertain / noise, 1e-15) / noise
        mean, variance = self._left_out(rows, duals, full)
        return mean, variance + np.maximum(self.kernel.diagonal(X) - captured, 0)

    def extended(self, data: Observations, solver: Solver) -> Posterior:
        """O(M²) for each new row, and O(M³) once."""
        if not np.array_equal(solver.settings.get("points", ()), self.offered):
            return super().extended(data, solver)
        old = len(self.data)
        new = Observations(data.X[:, old:].copy(), data.Y[old:], data.noise[old:])
        sums = self.bound.sums.joined(Sums.of(self.basis, new))
        return InducingPosterior(Bound.of(self.basis, data, sums), data, self.offered)
