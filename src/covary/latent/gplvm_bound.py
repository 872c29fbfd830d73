"""The GPLVM's collapsed bound and its gradient (Lawrence 2005; Titsias & Lawrence 2010).

A row's position is a point or, in the Bayesian model, a normal. Expectations under that normal
come from a cubature rule and not from closed forms, so any kernel serves.

An empty cell is a normal too, with the noise's variance and a mean that the fit moves. All the
columns then share one covariance of the weights, and cost no more than one.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from covary.latent.layer import Features, Layer, inverse, through_factor
from covary.numerics import LOG_2PI, Array
from covary.numerics.threads import blocks, parallel_map, parallel_sum
from covary.solvers.dense import not_covariance
from covary.solvers.inducing_sums import Basis

POINTS_A_BLOCK = 512


@dataclass(frozen=True)
class Positions:
    """One column a row of the table. Without `std` they are points."""

    mean: Array
    std: Array | None = None

    def __len__(self) -> int:
        return self.mean.shape[1]

    def take(self, rows: Any) -> Positions:
        return Positions(*(np.ascontiguousarray(part[:, rows]) for part in self.parts))

    @property
    def parts(self) -> list[Array]:
        return [self.mean] if self.std is None else [self.mean, self.std]

    @classmethod
    def joined(cls, pieces: list[Positions]) -> Self:
        return cls(*map(np.hstack, zip(*(piece.parts for piece in pieces), strict=True)))

    @property
    def offsets(self) -> Array:
        """Equally weighted points that match a standard normal's first three moments."""
        size = len(self.mean)
        if self.std is None:
            return np.zeros((size, 1))
        return np.sqrt(size) * np.hstack([np.eye(size), -np.eye(size)])

    @property
    def nodes(self) -> int:
        return 1 if self.std is None else 2 * len(self.mean)

    def points(self) -> Array:
        """Each row's nodes, one row after another."""
        if self.std is None:
            return np.ascontiguousarray(self.mean)
        spread = self.mean[:, :, None] + self.std[:, :, None] * self.offsets[:, None]
        return np.ascontiguousarray(spread.reshape(len(self.mean), -1))

    def pull_back(self, by_points: Array) -> Array:
        """The gradient for `free`."""
        if self.std is None:
            return by_points
        by_points = by_points.reshape(*self.mean.shape, -1)
        by_std = np.einsum("qis,qs->qi", by_points, self.offsets)
        return np.vstack([by_points.sum(axis=2), by_std * self.std])

    @property
    def free(self) -> Array:
        """The means, then any logarithms of the standard deviations."""
        return self.mean if self.std is None else np.vstack([self.mean, np.log(self.std)])

    def at(self, free: Array) -> Positions:
        size = len(self.mean)
        std = None if self.std is None else np.exp(np.clip(free[size:], -30, 3))
        return Positions(free[:size], std)

    def log_prior(self) -> tuple[Array, Array]:
        """Minus each row's divergence from a standard normal, and the gradient for `free`."""
        value = -0.5 * (self.mean**2).sum(axis=0)
        if self.std is None:
            return value, -self.mean
        value += (np.log(self.std) + 0.5 - 0.5 * self.std**2).sum(axis=0)
        return value, np.vstack([-self.mean, 1 - self.std**2])

    def blocks(self) -> list[slice]:
        return blocks(len(self), POINTS_A_BLOCK // self.nodes)

    def average(self, at_nodes: Array) -> Array:
        """Over each row's nodes."""
        if self.std is None:
            return at_nodes
        return at_nodes.reshape(-1, self.nodes, *at_nodes.shape[1:]).mean(axis=1)


class Gradient(NamedTuple):
    positions: Array
    Z: Array
    kernel: Array
    noise: float
    Y: Array


class Bound:
    """On the log likelihood of Y, which has `observed` cells and guesses in the others.

    Only one that `keeps` its blocks has a gradient. Without them its memory does not grow.
    """

    def __init__(
        self, basis: Basis, noise: float, positions: Positions, Y: Array, observed: int,
        keeps: bool = True,
    ) -> None:  # fmt: skip
        self.noise, self.positions, self.Y, self.observed = noise, positions, Y, observed
        self.kept: dict[int, tuple[Positions, Features, Array]] = {}

        def sums(rows: slice) -> tuple[Array, Array, float]:
            here = positions.take(rows)
            features = Features(basis, here.points())
            V, expected = features.V, here.average(features.V)
            if keeps:
                self.kept[rows.start] = here, features, expected
            variance = features.prior_variance.sum()
            return V.T @ V / here.nodes, expected.T @ Y[rows], variance / here.nodes

        self.VV, self.VY, self.variance = parallel_sum(sums, positions.blocks())
        identity, width = np.eye(len(basis)), Y.shape[1]
        if not (found := inverse(identity + self.VV / noise)):
            raise not_covariance(basis.kernel)
        covariance, log_determinant = found
        self.layer = Layer(basis, covariance @ self.VY / noise, (identity - covariance)[None])
        self.misfit = float(np.vdot(Y, Y) - np.vdot(self.VY, self.layer.mean))
        self.misfit += width * (self.variance - self.VV.trace())
        self.value = 0.5 * float(
            width * log_determinant - self.misfit / noise - observed * (np.log(noise) + LOG_2PI)
        )

    def gradient(self) -> Gradient:
        """The weights are at their optimum, so they count as held."""
        Y, noise, width = self.Y, self.noise, self.Y.shape[1]
        weights, learned = self.layer.mean, self.layer.learned[0]
        weight = 1 / (noise * self.positions.nodes)
        G = weight * (width * learned - weights @ weights.T)

        def block(rows: slice) -> tuple[Array, ...]:
            here, features, expected = self.kept[rows.start]
            by_V = features.V @ G
            by_V.reshape(len(here), here.nodes, -1)[:] += (weight * Y[rows] @ weights.T)[:, None]
            by_prior = np.full(len(by_V), -0.5 * width * weight)
            by_kernel, by_points, by_Z = features.pull_back(by_V, by_prior)
            return by_kernel, by_Z, here.pull_back(by_points), expected @ weights - Y[rows]

        by_kernel, by_Z, by_free, by_Y = zip(
            *parallel_map(block, self.positions.blocks()), strict=True
        )
        moment = weights @ self.VY.T / noise + self.positions.nodes * G @ self.VV
        more_kernel, more_Z = through_factor(self.layer.basis, moment)
        used = width * learned.trace() - np.vdot(weights, weights)
        return Gradient(
            np.hstack(by_free),
            sum(by_Z, more_Z),
            sum(by_kernel, more_kernel),
            0.5 * float(self.misfit / noise + used - self.observed) / noise,
            np.vstack(by_Y) / noise,
        )
