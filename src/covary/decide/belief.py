"""A GP's mean and spread at many points at once, with their gradients for the points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary.kernels.layouts import Band, Diagonal
from covary.numerics import Array, Mask, blas
from covary.numerics.linalg import covariance_root
from covary.solvers.base import Observations, Posterior
from covary.solvers.dense import Dense, DensePosterior

Pullback = Callable[[Array, Array], Array]  # from the adjoints of the means and spreads

_EXACT = 1e-10  # the noise of an imagined result, as a share of the prior variance
_SHARED = 2.0  # how much of a trend's curvature is common to all the settings


@dataclass(frozen=True)
class Frame:
    """The box that a model takes as its unit cube."""

    centre: Array
    width: Array
    ordered: Mask

    @classmethod
    def whole(cls, ordered: Mask) -> Frame:
        return cls(np.full(len(ordered), 0.5), np.ones(len(ordered)), ordered)

    def features(self, points: Array) -> Array:
        """One row a feature: the coordinates, then the terms of a bowl-shaped trend."""
        X = np.ascontiguousarray(((points - self.centre) / self.width).T)
        numeric = X[self.ordered]
        squares = numeric * numeric - 1 / 12
        return np.concatenate([X, numeric, squares, _SHARED * squares.sum(axis=0)[None]])

    def pull_back(self, X: Array, by_X: Array) -> Array:
        size, numeric = len(self.centre), (len(X) - len(self.centre)) // 2
        linear, squares = slice(size, size + numeric), slice(size + numeric, -1)
        by_squares = by_X[squares] + _SHARED * by_X[-1]
        by_X[:size][self.ordered] += by_X[linear] + 2 * X[linear] * by_squares
        return by_X[:size].T / self.width


@dataclass(frozen=True)
class Belief:
    """A posterior under each of some scenarios, which share their spread."""

    frame: Frame
    posterior: DensePosterior
    Y: Array  # the results, with one column a scenario

    @classmethod
    def of(cls, frame: Frame, posterior: Posterior) -> Belief:
        assert isinstance(posterior, DensePosterior)
        return cls(frame, posterior, posterior.data.Y[:, :1])

    @cached_property
    def _weights(self) -> tuple[Array, Array, Array, float]:
        """α, the constant mean β, C⁻¹1 and β's variance (Rasmussen & Williams, eq. 2.42)."""
        ones = self.posterior.solved[:, 1].copy()
        doubt = float(self.posterior.trend.root[0, 0] ** 2)
        level = doubt * ones @ self.Y
        return self.posterior.solve(self.Y - level), level, ones, doubt

    def moments(self, points: Array) -> tuple[Array, Array, Pullback]:
        """The means of f, of shape (points, scenarios), and its spread, of shape (points, 1)."""
        kernel, data, L = self.posterior.kernel, self.posterior.data, self.posterior.L
        alpha, level, ones, doubt = self._weights
        X, count = self.frame.features(points), len(points)
        cross, through_cross = kernel.evaluate(X, data.X, Band(0, count, len(data)))
        prior, through_prior = kernel.evaluate(X, X, Diagonal(count))
        cross = cross.reshape(count, len(data))
        mean, unexplained = cross @ alpha + level, 1 - cross @ ones
        V = cross.copy().T
        blas.trsm(L, V)
        variance = np.maximum(prior - np.einsum("ij,ij->j", V, V), 1e-15 * prior)
        std = np.sqrt(variance + doubt * unexplained**2)[:, None]

        def pullback(by_mean: Array, by_std: Array) -> Array:
            by_variance = by_std / (2 * std)
            blas.trsm(L, V, transpose=True)
            adjoint = by_mean @ alpha.T - 2 * by_variance * (
                V.T + doubt * unexplained[:, None] * ones
            )
            by_X = np.zeros(X.shape)
            through_cross(adjoint.ravel(), (by_X, np.zeros(data.X.shape)))
            through_prior(by_variance[:, 0], (by_X, by_X))
            return self.frame.pull_back(X, by_X)

        return mean, std, pullback

    def mean(self, points: Array) -> Array:
        """In the first scenario."""
        alpha, level, _, _ = self._weights
        X = self.frame.features(points)
        return self.posterior.kernel.times(X, self.posterior.data.X, alpha)[:, 0] + level[0]

    def draws(self, points: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of f, one a column, in antithetic pairs."""
        X, H = self.frame.features(points), np.ones((len(points), 1))
        root = covariance_root(self.posterior.covariance(X, H))
        half = root @ rng.standard_normal((root.shape[1], -(-count // 2)))
        return self.mean(points)[:, None] + np.hstack([half, -half])[:, :count]

    def imagining(self, points: Array, values: Array) -> Belief:
        """Had f been seen to take these values, with one column a scenario."""
        if not len(points):
            return self
        old, X = self.posterior.data, self.frame.features(points)
        Y = np.vstack([np.broadcast_to(self.Y, (len(old), values.shape[1])), values])
        data = Observations(
            np.hstack([old.X, X]),
            np.column_stack([Y[:, 0], np.ones(len(Y))]),
            np.append(old.noise, _EXACT * self.posterior.kernel.diagonal(X)),
        )
        return replace(Belief.of(self.frame, self.posterior.extended(data, Dense())), Y=Y)

    def believing(self, points: Array) -> Belief:
        """Had f been seen to take its mean."""
        return self.imagining(points, self.mean(points)[:, None]) if len(points) else self
