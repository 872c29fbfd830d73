"""Climbing a GPLVM's bound from one start."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize

from covary.latent.encoding import Encoder, slopes
from covary.latent.gplvm_bound import Bound, Positions
from covary.latent.hyperparameters import Hyperparameters
from covary.latent.layer import ordered_basis, spread_points
from covary.numerics import Array
from covary.solvers.base import NotCovariance


@dataclass(frozen=True)
class State:
    """A GPLVM while it is being fitted. Without Z, every row is an inducing point."""

    space: Hyperparameters
    theta: Array
    positions: Positions
    Z: Array | None
    Y: Array  # NaN in the empty cells
    guesses: Array  # for those

    def bound(self, keeps: bool = True) -> Bound:
        kernel, noise = self.space.at(self.theta)
        basis = ordered_basis(kernel, self.positions.points() if self.Z is None else self.Z)
        Y = self.Y
        if len(self.guesses):
            Y = Y.copy()
            Y[np.isnan(Y)] = self.guesses
        return Bound(basis, noise, self.positions, Y, Y.size - len(self.guesses), keeps)

    def objective(self) -> tuple[float, list[Array]]:
        """The log posterior or its bound, and the gradient for each of `free`."""
        bound, X = self.bound(), self.positions.mean
        by, (priors, by_prior) = bound.gradient(), self.positions.log_prior()
        value, by_theta = self.space.with_prior(self.theta, by.kernel, by.noise)
        value, by_positions = value + bound.value + priors.sum(), by.positions + by_prior
        if self.positions.std is None:
            # Points could all shrink to the prior's peak, with the length scales, at no cost.
            # This term, the Jacobian of that shrinking, holds their variance at 1.
            value += 0.5 * X.shape[1] * (np.log(X.var(axis=1)) + 1).sum()
            by_positions += (X - X.mean(axis=1, keepdims=True)) / X.var(axis=1, keepdims=True)
        by_guesses = by.Y[np.isnan(self.Y)] if len(self.guesses) else self.guesses
        if self.Z is None:
            return value, [by_theta, by_positions + by.Z, by_guesses]
        return value, [by_theta, by_positions, by_guesses, by.Z]

    @property
    def free(self) -> list[Array]:
        parts = [self.theta, self.positions.free, self.guesses]
        return parts if self.Z is None else [*parts, self.Z]

    def at(self, theta: Array, positions: Array, guesses: Array, Z: Array | None = None) -> Self:
        moved = self.positions.at(positions)
        return replace(self, theta=theta, positions=moved, guesses=guesses, Z=Z)

    def _units(self) -> list[Array | float]:
        """About how far each of `free` moves for half a nat. L-BFGS is far quicker in them."""
        bound = self.bound(keeps=False)
        squares = (slopes(bound.layer, self.positions.mean) ** 2).sum(axis=1).T / bound.noise
        usual = 1 + squares.mean(axis=1, keepdims=True)
        units = ((usual + squares) / 2) ** -0.5
        if self.positions.std is not None:
            units = np.vstack([units, np.full_like(units, 0.7)])
        used = self.Y.shape[1] * bound.layer.learned[0].trace()
        counts = np.where(self.space.entries("noise"), 0.5 * bound.observed, 4 * used)
        return [(1 + counts) ** -0.5, units, np.sqrt(bound.noise), 0.7 * usual**-0.5][
            : len(self.free)
        ]

    def climbed(self, steps: int) -> tuple[State, float]:
        starts, units, beliefs = self.free, self._units(), self.space.beliefs
        edges = np.cumsum([start.size for start in starts])

        def at(step: Array) -> State:
            parts = zip(starts, units, np.split(step, edges[:-1]), strict=True)
            theta, *rest = (start + unit * part.reshape(start.shape) for start, unit, part in parts)
            return self.at(beliefs.clip(theta), *rest)

        def loss(step: Array) -> tuple[float, Array]:
            state = at(step)
            try:
                value, by = state.objective()
            except NotCovariance:
                return 1e15, np.zeros_like(step)
            by[0][(state.theta <= beliefs.lower) & (by[0] < 0)] = 0
            by[0][(state.theta >= beliefs.upper) & (by[0] > 0)] = 0
            return -value, -np.concatenate(
                [(u * g).ravel() for u, g in zip(units, by, strict=True)]
            )

        options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-10, "gtol": 1e-4, "maxcor": 20}
        best = minimize(loss, np.zeros(edges[-1]), jac=True, method="L-BFGS-B", options=options)
        return at(best.x), -float(best.fun)

    def encoder(self) -> Encoder:
        bound = self.bound(keeps=False)
        return Encoder(bound.layer, bound.noise, self.positions)

    def with_rows(
        self, Y: Array, present: Positions | None = None, tolerance: float = 0.01
    ) -> Self:
        """With these rows, each at the best place on the present map.

        A row that started in the wrong region cannot climb out of it, but it can jump.
        """
        encoder = self.encoder()
        positions = encoder.place(Y, tolerance, present)
        guesses = encoder.layer.values(positions.mean)[np.isnan(Y)]
        return replace(self, positions=positions, Y=Y, guesses=guesses)

    def with_points(self, count: int, rng: np.random.Generator) -> Self:
        """With inducing points chosen afresh."""
        if self.positions.std is None and len(self.Y) <= count:
            return replace(self, Z=None)
        kernel, X = self.space.at(self.theta)[0], self.positions.mean
        return replace(self, Z=spread_points(kernel, np.ascontiguousarray(X), count, rng))

    def without(self, k: int) -> Self:
        """With every row at the prior in coordinate k, and a length scale there that hides it."""
        mean, std = (part.copy() for part in self.positions.parts)
        mean[k], std[k], theta = 0.0, 1.0, self.theta.copy()
        for slot in self.space.space.slots:
            if slot.name == "lengthscale" and len(slot.entries) == len(mean):
                theta[slot.entries[k]] += np.log(30)
        assert self.Z is not None
        Z = self.Z * (np.arange(len(mean)) != k)[:, None]
        return replace(self, theta=theta, positions=Positions(mean, std), Z=Z)
