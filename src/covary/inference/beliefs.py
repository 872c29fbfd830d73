"""Starts, bounds and priors for θ: the user's where given, and otherwise from the data's scales."""

from typing import Any, Literal

import numpy as np

from covary.inference.latent_process import LatentProcess
from covary.inference.process import Process, Rows
from covary.inference.space import Slot, Space
from covary.kernels.columns import Scales
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.parameters import Guess
from covary.solvers import Solver

Method = Literal["average", "map", "ml", "fixed"]

_REACH = 25.0  # how far θ may go from its start, so that nothing overflows


def target_variance(y: Array) -> float:
    """The scale of a target. A constant one has only its own size to go by."""
    spread, size = float(np.var(y)), float(np.mean(y * y))
    return spread if spread > 1e-30 * size else size or 1.0


def _normal(process: Process, rows: Rows) -> list[Guess]:
    """For the kernel and normal noise."""
    data = process.observations(rows)
    y = data.Y[:, 0]
    variance = target_variance(y if np.ptp(y) else y + rows.offset)
    # With no constant in the mean, the kernel has to explain the level too.
    signal = variance if rows.H.shape[1] else max(variance, float(np.mean(y * y)))
    kernel = process.kernel.guesses(Scales(data.X, y, signal))
    return [*kernel, *process.likelihood.guesses(variance)]


def guesses(process: Process, rows: Rows) -> list[Guess]:
    """One for each parameter, in the order of `Process.walk`."""
    warps = process.warps
    return [
        *(process.guesses(rows) if isinstance(process, LatentProcess) else _normal(process, rows)),
        *warps.target.guesses(rows.y),
        *(
            g
            for k, w in zip(warps.positions, warps.inputs, strict=True)
            for g in w.guesses(rows.X[k])
        ),
    ]


def _precision(guess: Guess, size: int) -> Array:
    """The inverse of spread² I + shared_spread² 11ᵀ (Sherman & Morrison)."""
    own, shared = guess.spread**2, guess.shared_spread**2
    return (np.eye(size) - shared / (own + size * shared)) / own


class Beliefs:
    """What is thought of θ before the fit."""

    def __init__(
        self, space: Space, rows: Rows, method: Method, solver: Solver | None = None
    ) -> None:
        size = len(space)
        require_memory(
            4.0 * size**2, f"Learning {size:,} hyperparameters", "Use fewer columns or terms."
        )
        self.space, self.method = space, method
        suggested = guesses(space.template, rows)
        self.guesses = [suggested[slot.order] for slot in space.slots]
        self.typical = self._theta([guess.typical for guess in self.guesses])
        given = self._theta([slot.param.value for slot in space.slots], self.typical)
        self.lower, self.upper = self._bounds(given)
        if solver:
            floor = self._theta([solver.lowest(slot.owner, slot.name) for slot in space.slots])
            self.lower = np.clip(floor, self.lower, self.upper)
        self.start = self.clip(given)
        self.precision = np.zeros((len(space), len(space)))
        self.centre = self.clip(self.typical)
        self.stated = [slot for slot in space.slots if slot.param.prior and method != "ml"]
        for slot, guess in zip(space.slots, self.guesses, strict=True):
            if method != "ml" and not slot.param.prior:
                self.precision[np.ix_(slot.entries, slot.entries)] = _precision(
                    guess, len(slot.entries)
                )

    def _theta(self, values: list[Any], default: Array | float = np.nan) -> Array:
        """θ from one natural value for each slot, with `default` where that is None."""
        natural = np.full(len(self.space), np.nan)
        for slot, value in zip(self.space.slots, values, strict=True):
            if value is not None:
                shared = len(slot.entries) < np.size(value)
                natural[slot.entries] = np.sqrt(np.mean(np.square(value))) if shared else value
        return np.where(np.isnan(natural), default, self.space.unconstrained(natural))

    def _bounds(self, given: Array) -> tuple[Array, Array]:
        slots = self.space.slots
        hard_lower = self._theta([slot.param.limits[0] for slot in slots])
        hard_upper = self._theta(
            [min(slot.param.limits[1], slot.owner.domains[slot.name].highest) for slot in slots]
        )
        start = np.clip(given, hard_lower, hard_upper)
        lower = self._theta([guess.lowest for guess in self.guesses], self.typical - _REACH)
        upper = self._theta([guess.highest for guess in self.guesses], self.typical + _REACH)
        lower = np.where(np.isfinite(hard_lower), hard_lower, np.minimum(lower, start))
        return lower, np.where(np.isfinite(hard_upper), hard_upper, np.maximum(upper, start))

    def clip(self, theta: Array) -> Array:
        return np.clip(theta, self.lower, self.upper)

    def rivals(self) -> list[Array]:
        """Other starts: every pairing of a rival for each named parameter, such as all length
        scales short with the noise low."""
        starts = [self.centre]
        for name in dict.fromkeys(slot.name for slot in self.space.slots):
            options = [
                guess.rivals if slot.name == name else ()
                for slot, guess in zip(self.space.slots, self.guesses, strict=True)
            ]
            starts += [
                self.clip(self._theta([o[i] if i < len(o) else None for o in options], start))
                for i in range(max(map(len, options)))
                for start in starts
            ]
        return starts

    def finest(self, share: float = 1.0) -> list[Array]:
        """The start with little noise, and this share of the shortest rival length scales."""
        choice = {"lengthscale": -1, "noise": 0}
        values = [
            guess.rivals[choice[slot.name]] if guess.rivals and slot.name in choice else None
            for slot, guess in zip(self.space.slots, self.guesses, strict=True)
        ]
        start = self._theta(values, self.centre)
        for slot in self.space.slots:
            start[slot.entries] += np.log(share) * (slot.name == "lengthscale")
        return [self.clip(start)]

    def log_prior(self, theta: Array) -> tuple[float, Array]:
        """The log density, up to a constant, and its gradient."""
        gradient = self.precision @ (self.centre - theta)
        value = 0.5 * float(gradient @ (theta - self.centre))
        natural = self.space.natural(theta) if self.stated else theta
        for slot in self.stated:
            density, slope = self._stated(slot, theta[slot.entries], natural[slot.entries])
            value += float(density.sum())
            gradient[slot.entries] += slope
        return value, gradient

    def _stated(self, slot: Slot, theta: Array, natural: Array) -> tuple[Array, Array]:
        """From the slot's own entries."""
        assert slot.param.prior
        density, slope = slot.param.prior.log_density(natural)
        if not slot.owner.domains[slot.name].positive:
            return density, slope * self.space.unit[slot.entries]
        if self.method == "map":  # a MAP estimate does not depend on the transform
            return density, slope * natural
        return density + theta, slope * natural + 1

    def curvature(self, theta: Array) -> Array:
        """Minus the log prior's Hessian, where that is positive."""
        out = self.precision.copy()
        ends = [np.array([at, self.space.natural(at)]) for at in (theta - 1e-4, theta + 1e-4)]
        for slot in self.stated:
            below, above = (self._stated(slot, *end[:, slot.entries])[1] for end in ends)
            out[slot.entries, slot.entries] += np.maximum((below - above) / 2e-4, 0)
        return out
