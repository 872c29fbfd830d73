"""Normal noise."""

from typing import Any, ClassVar

import numpy as np
import scipy
from scipy.special import log_ndtr, ndtr

from covary.likelihoods.base import CATALOGUE, Frozen, Likelihood, Local
from covary.numerics import LOG_2PI, Array, Mask
from covary.parameters import Guess, parameter

_EM_STEPS = 40


def log_normal(error: Array, variance: Array | float) -> Array:
    return -0.5 * (error * error / variance + np.log(variance) + LOG_2PI)


def log_probit(z: Array, scale: Array | float) -> Local:
    """log Φ(z), and its derivatives in a variable that moves z by `scale`."""
    value = log_ndtr(z)
    ratio = np.exp(log_normal(z, 1.0) - value)
    return Local(value, scale * ratio, -(scale**2) * ratio * (z + ratio))


class Additive(Likelihood):
    """y = f + noise, so f is in the target's units."""

    noise: Any = parameter(zero_if_fixed=True)
    level = np.inf

    @property
    def whole(self) -> bool:
        return False

    @property
    def unit(self) -> float:
        return self.noise

    def allows(self, y: Array) -> Mask:
        return np.isfinite(y)

    def guesses(self, variance: float) -> list[Guess]:
        """For a target of this variance."""
        rivals = (1e-3 * variance, 0.4 * variance)
        return [Guess(0.05 * variance, spread=3.0, lowest=1e-10 * variance, rivals=rivals)]

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        return y, np.full(len(y), self.noise)

    def signal(self, centres: Array) -> float:
        return float(np.var(centres)) if np.ptp(centres) else float(centres[0] ** 2) or 1.0

    def response(self, f: Array) -> Array:
        return f

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return mean, variance + self.noise


class Gaussian(Additive):
    """y = f + normal noise of variance `noise`."""

    methods: ClassVar[tuple[str, ...]] = ("exact", "ep", "laplace", "variational", "mcmc")

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.norm, f, np.sqrt(self.noise))

    def log_density(self, y: Array, f: Array) -> Array:
        return log_normal(y - f, self.noise)

    def slopes(self, y: Array, f: Array) -> Array:
        return np.array([*self.tilted(y, f, np.zeros_like(f)), np.zeros_like(f)])

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        total = variance + self.noise
        return Local(log_normal(y - mean, total), (y - mean) / total, -1 / total)

    def cdf(self, y: Array, mean: Array, variance: Array) -> Array:
        return ndtr((y - mean) / np.sqrt(variance + self.noise))


class Censored(Gaussian):
    """Normal noise, where some rows say only that the value is at least y (1) or at most y (−1).

    Predictions are of the value before it is censored.
    """

    methods = Likelihood.methods
    fact, usual = "censored", 0.0

    def log_density(self, y: Array, f: Array) -> Array:
        beyond = log_ndtr(self.given * (f - y) / np.sqrt(self.noise))
        return np.where(self.given == 0, super().log_density(y, f), beyond)

    def signal(self, centres: Array) -> float:
        """Limits hide most of the spread, which some steps of EM for one normal bring back."""
        mean, variance = float(np.mean(centres)), super().signal(centres)
        zeros = np.zeros_like(centres)
        for _ in range(_EM_STEPS if np.ptp(centres) else 0):
            _, first, second = self.changed(noise=variance).tilted(centres, mean + zeros, zeros)
            mean += variance * float(first.mean())
            variance += variance**2 * float(first.var() + second.mean())
        return variance

    def slopes(self, y: Array, f: Array) -> Array:
        return Likelihood.slopes(self, y, f)

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        scale = self.given / np.sqrt(variance + self.noise)
        seen, beyond = super().tilted(y, mean, variance), log_probit(scale * (mean - y), scale)
        return Local(*np.where(self.given == 0, seen, beyond))


del CATALOGUE["Additive"]
