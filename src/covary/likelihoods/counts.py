"""Counts: of events in an exposure, or of successes in some trials."""

from typing import Any

import numpy as np
import scipy
from scipy.special import betaln, expit, gammaln, log_expit

from covary.likelihoods.base import Frozen, Likelihood, Local
from covary.numerics import Array, Mask
from covary.parameters import Guess, parameter

_HIGHEST = 36.0  # of a log mean: beyond it, floats cannot tell whole numbers apart


class _Count(Likelihood):
    domain = "whole numbers from 0"

    @property
    def whole(self) -> bool:
        return True

    def allows(self, y: Array) -> Mask:
        return (y >= 0) & (y == np.floor(y)) & np.isfinite(y)


class Poisson(_Count):
    """Counts with the mean exposure · exp f."""

    # A count of 0 bounds f only from above. The other methods' normals spill far over that bound,
    # and the mean of exp f with them.
    methods = ("variational", "ep", "laplace", "mcmc")
    fact = "exposure"

    @property
    def _excess(self) -> float:
        """The variance is mean + excess · mean²."""
        return 0.0

    def response(self, f: Array) -> Array:
        return np.exp(np.minimum(f + np.log(self.given), _HIGHEST))

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.poisson, self.response(f))

    def log_density(self, y: Array, f: Array) -> Array:
        log_mean = f + np.log(self.given)
        return y * log_mean - np.exp(log_mean) - gammaln(y + 1)

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        padded = np.clip(y, 0, 1e300) + 0.5
        return np.log(padded / self.given), 1 / padded + self._excess

    def slopes(self, y: Array, f: Array) -> Array:
        local = self.expected(y, f, np.zeros(1))
        return np.array([*local, local.second])

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        log_mean = mean + np.log(self.given)
        rate = np.exp(log_mean + variance / 2)
        return Local(y * log_mean - rate - gammaln(y + 1), y - rate, -rate)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        rate = self.given * np.exp(mean + variance / 2)
        return rate, rate + rate**2 * (np.expm1(variance) + self._excess * np.exp(variance))


class NegativeBinomial(Poisson):
    """Counts with the mean μ = exposure · exp f, and the variance μ + dispersion · μ²."""

    dispersion: Any = parameter()

    @property
    def _excess(self) -> float:
        return self.dispersion

    def observation(self, f: Array) -> Any:
        chance = 1 / (1 + self.dispersion * self.response(f))
        return Frozen(scipy.stats.nbinom, 1 / self.dispersion, chance)

    def log_density(self, y: Array, f: Array) -> Array:
        size, odds = 1 / self.dispersion, f + np.log(self.given * self.dispersion)
        ways = -betaln(y + 1, size) - np.log(y + size)
        return ways + y * odds + (y + size) * log_expit(-odds)

    def guesses(self, variance: float) -> list[Guess]:
        return [Guess(0.1, spread=3.0, lowest=1e-6, highest=1e3, rivals=(1.0,))]

    def slopes(self, y: Array, f: Array) -> Array:
        chance = expit(f + np.log(self.given * self.dispersion))
        return _logistic_slopes(self.log_density(y, f), y, y + 1 / self.dispersion, chance)

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        return Likelihood.expected(self, y, mean, variance)


def _logistic_slopes(value: Array, successes: Array, trials: Array, chance: Array) -> Array:
    bend = -trials * chance * (1 - chance)
    return np.array([value, successes - trials * chance, bend, bend * (1 - 2 * chance)])


class Binomial(_Count):
    """Successes in `trials`, each with the probability 1 / (1 + exp −f)."""

    domain = "whole numbers from 0 to the row's trials"
    fact = "trials"

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.binom, np.asarray(self.given, dtype=np.int64), expit(f))

    def response(self, f: Array) -> Array:
        return self.given * expit(f)

    def log_density(self, y: Array, f: Array) -> Array:
        ways = -betaln(y + 1, self.given - y + 1) - np.log1p(self.given)
        return ways + y * f + self.given * log_expit(-f)

    def allows(self, y: Array) -> Mask:
        return super().allows(y) & (y <= self.given)

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        hits = np.clip(y, 0, self.given) + 0.5
        misses = self.given + 1 - hits
        return np.log(hits / misses), 1 / hits + 1 / misses

    def signal(self, centres: Array) -> float:
        return max(float(np.var(centres)), 1.0)

    def slopes(self, y: Array, f: Array) -> Array:
        return _logistic_slopes(self.log_density(y, f), y, self.given, expit(f))
