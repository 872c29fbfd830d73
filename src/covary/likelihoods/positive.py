"""Amounts above 0, and shares between 0 and 1."""

from typing import Any

import numpy as np
import scipy
from scipy.special import betaln, expit, gammaln, logit

from covary.likelihoods.base import Frozen, Likelihood
from covary.numerics import Array, Mask
from covary.parameters import Guess, parameter

_EDGE = 1e-15


class Gamma(Likelihood):
    """Amounts with the mean μ = exp f, and the variance μ² / shape."""

    shape: Any = parameter()
    methods = ("laplace", "ep", "variational", "mcmc")
    domain = "values above 0"

    def response(self, f: Array) -> Array:
        return np.exp(f)

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.gamma, self.shape, 0, np.exp(f) / self.shape)

    def log_density(self, y: Array, f: Array) -> Array:
        log_ratio = np.log(self.shape * y) - f
        return self.shape * log_ratio - np.exp(log_ratio) - np.log(y) - gammaln(self.shape)

    def allows(self, y: Array) -> Mask:
        return (y > 0) & np.isfinite(y)

    def guesses(self, variance: float) -> list[Guess]:
        return [Guess(5 / variance, spread=3.0, highest=1e7, rivals=(1 / variance, 300 / variance))]

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        return np.log(np.clip(y, 1e-300, 1e300)), np.full(len(y), 1 / self.shape)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        amount = np.exp(mean + variance / 2)
        return amount, amount**2 * (np.expm1(variance) + np.exp(variance) / self.shape)


class Beta(Likelihood):
    """Shares with the mean μ = 1 / (1 + exp −f), and the variance μ (1 − μ) / (1 + precision)."""

    precision: Any = parameter()
    methods = ("ep", "variational", "mcmc")  # it is not log-concave in f
    domain = "values between 0 and 1, without either"

    def response(self, f: Array) -> Array:
        return expit(f)

    def _shapes(self, f: Array) -> tuple[Array, Array]:
        f = np.clip(f, -300, 300)
        return self.precision * expit(f), self.precision * expit(-f)

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.beta, *self._shapes(np.clip(f, -30, 30)))

    def log_density(self, y: Array, f: Array) -> Array:
        a, b = self._shapes(f)
        return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - betaln(a, b)

    def allows(self, y: Array) -> Mask:
        return (y > 0) & (y < 1)

    def guesses(self, variance: float) -> list[Guess]:
        return [
            Guess(30 / variance, spread=3.0, highest=1e7, rivals=(5 / variance, 1e3 / variance))
        ]

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        # A share very near an end says only that its shape there is small.
        edge = max(min(0.1 / self.precision, 0.05), _EDGE)
        share = np.clip(y, edge, 1 - edge)
        return logit(share), 1 / (self.precision * share * (1 - share) + 0.5)
