"""Several sparse GPs that share a kernel and inducing points: a deep GP's layer, a GPLVM's map.

Each is f(x) = v(x)ᵀw + a remainder, with the basis v(x) = L⁻¹k(Z, x) and L Lᵀ = K_ZZ. The weights
w are standard normal under the prior, and the remainder keeps its prior (Hensman et al. 2013).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covary.kernels import Kernel
from covary.kernels.columns import Columns
from covary.kernels.layouts import Band, Diagonal
from covary.kernels.text import parse_kernel
from covary.numerics import Array, Indices, blas
from covary.numerics.linalg import cholesky, invert_triangle
from covary.solvers.base import Observations
from covary.solvers.block_draws import joint_draws
from covary.solvers.dense import not_covariance
from covary.solvers.inducing_sums import Basis, Block
from covary.solvers.placement import place

# The inducing values are f(Z) plus noise of this share of the variance. That leaves the model as
# it is and the bound a bound, and lets two points meet as they move.
NUGGET = 1e-8


def ordered_basis(kernel: Kernel, Z: Array) -> Basis:
    """A basis that keeps every point in its place, and so moves smoothly with them."""
    L = kernel.matrix(Z, Z).T
    L[np.diag_indices_from(L)] += NUGGET * L.diagonal() + 1e-300
    if not (np.isfinite(L).all() and cholesky(L)):
        raise not_covariance(kernel)
    invert_triangle(L)
    return Basis(kernel, Z, np.arange(len(L)), np.triu(L.T).T)


def spread_points(kernel: Kernel, X: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` of the points: those that explain most, then others at random."""
    n = X.shape[1]
    if n <= count:
        return X.copy()
    Z = place(kernel, Observations(X, np.zeros((n, 1)), np.ones(n)), count)
    return np.hstack([Z, X.take(rng.choice(n, count - Z.shape[1], replace=False), axis=1)])


def inverse(precision: Array) -> tuple[Array, float] | None:
    """The covariance and its log determinant, or None if there is none."""
    L = np.array(precision.T, order="F")
    if not cholesky(L):
        return None
    invert_triangle(L)
    R = np.triu(L.T)
    return R @ R.T, 2 * float(np.log(R.diagonal()).sum())


class Features:
    """The basis at a block of points, and the way back from it."""

    def __init__(self, basis: Basis, X: Array) -> None:
        self.basis, self.X, n = basis, X, X.shape[1]
        values, self._by_cross = basis.kernel.evaluate(X, basis.Z, Band(0, n, len(basis)))
        self.prior_variance, self._by_diagonal = basis.kernel.evaluate(X, X, Diagonal(n))
        self.V = basis.whiten(values.reshape(n, len(basis)).T).T  # one row a point

    def pull_back(self, by_V: Array, by_prior_variance: Array) -> tuple[Array, Array, Array]:
        """The gradients for the kernel, X and Z, with L held. It overwrites `by_V`."""
        blas.trmm(self.basis.whitener, by_V.T, transpose=True)
        by_X, by_Z = np.zeros_like(self.X), np.zeros_like(self.basis.Z)
        by_kernel = self._by_cross(by_V.ravel(), (by_X, by_Z))
        return by_kernel + self._by_diagonal(by_prior_variance, (by_X, by_X)), by_X, by_Z


def through_factor(basis: Basis, moment: Array) -> tuple[Array, Array]:
    """The gradients for the kernel and Z through L, given by_Vᵀ V (Murray 2016, eq. 6)."""
    adjoint = np.asfortranarray(np.tril(moment) - 0.5 * np.diag(moment.diagonal()))
    blas.trmm(basis.whitener, adjoint, right=True)
    blas.trmm(basis.whitener, adjoint, transpose=True, scale=-1.0)
    adjoint[np.diag_indices_from(adjoint)] *= 1 + NUGGET
    pullback = basis.kernel.evaluate(basis.Z, basis.Z, Band(0, len(basis), len(basis)))[1]
    by_Z = np.zeros_like(basis.Z)
    return pullback(adjoint.T.ravel(), (by_Z, by_Z)), by_Z


@dataclass(frozen=True)
class Layer:
    """The weights of output d are normal, with the mean `mean[:, d]` and the covariance
    I − `learned[d]`. A single matrix in `learned` serves all the outputs."""

    basis: Basis
    mean: Array
    learned: Array

    def values(self, X: Array) -> Array:
        """The outputs' means, one row a point."""
        return self.basis.kernel.times(X, self.basis.Z, self.basis.whitener.T @ self.mean)

    def moments(self, X: Array) -> tuple[Array, Array]:
        """The outputs' means and variances, one row a point."""
        mean, variance = (np.empty((X.shape[1], k)) for k in (len(self.mean.T), len(self.learned)))
        prior = self.basis.kernel.diagonal(X)

        def job(run: Iterator[Block]) -> tuple[()]:
            for rows, K, _ in run:
                V = self.basis.whiten(K).T
                mean[rows], variance[rows] = V @ self.mean, self.variances(V, prior[rows])[0]
            return ()

        self.basis.stream(X, job)
        return mean, variance

    def variances(self, V: Array, prior: Array) -> tuple[Array, Array]:
        """The outputs' variances, and V times each matrix in `learned`."""
        shrunk = V @ self.learned
        explained = np.einsum("dij,ij->id", shrunk, V)
        return np.maximum(prior[:, None] - explained, 1e-12 * prior[:, None] + 1e-300), shrunk

    def covariance(self, X: Array, output: int, A: Array | None = None) -> Array:
        """Of one output at these points, or of A times it."""
        kernel = self.basis.kernel
        V = self.basis.whiten(kernel.matrix(X, self.basis.Z).T).T
        prior, V = (kernel.matrix(X, X), V) if A is None else (A @ kernel.times(X, X, A.T), A @ V)
        return prior - V @ self.learned[output] @ V.T

    def deviations(self, X: Array, output: int, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of one output less its mean, one a row."""

        def covariance(points: Indices) -> Array:
            return self.covariance(X.take(points, axis=1), output)

        return joint_draws(covariance, self.basis.kernel.coordinates(X), count, rng)

    def describe(self) -> dict[str, Any]:
        """For the model file."""
        kernel = repr(self.basis.kernel.settled())
        return {"kernel": kernel, "Z": self.basis.Z, "mean": self.mean, "learned": self.learned}

    @classmethod
    def restore(cls, stored: dict[str, Any], columns: Columns, outputs: int, shared: bool) -> Self:
        size = len(stored["mean"])
        Z, mean, learned = checked(
            stored,
            Z=(len(columns.names), size),
            mean=(size, outputs),
            learned=(1 if shared else outputs, size, size),
        )
        return cls(ordered_basis(parse_kernel(stored["kernel"]).bind(columns), Z), mean, learned)


def checked(stored: dict[str, Any], **shapes: tuple[int, ...]) -> list[Array]:
    """Some arrays of a model file. Compiled loops trust these shapes."""
    arrays = [np.array(stored[name], dtype=float, order="C") for name in shapes]
    if [a.shape for a in arrays] != [*shapes.values()] or not all(
        np.isfinite(a).all() for a in arrays
    ):
        raise ValueError("its arrays do not match its columns")
    return arrays
