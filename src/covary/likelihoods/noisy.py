"""Noise with heavy tails, or with a size that depends on the inputs."""

from dataclasses import field
from typing import Any, Self

import numpy as np
import scipy
from numpy.polynomial import hermite_e
from scipy.special import betaln, log_ndtr, ndtr, ndtri

from covary.likelihoods import quadrature
from covary.likelihoods.base import Frozen, Local
from covary.likelihoods.gaussian import Additive, log_normal
from covary.numerics import Array
from covary.parameters import Guess, parameter

_GRID = np.linspace(0, 1, 80)[:, None]
_FAR_OUT = 4.0  # spreads from the median, beyond which a target does not set any scale
_ROUNDING, _ATOM_ROUNDING = 1e-7, 1e-3  # of the target's variance
_ATOM_SHARE = 0.1  # of the rows
_NARROW, _TERMS = 0.02, 9  # the ratio of a series' terms, and how many then reach rounding


class _ScaleMixture(Additive):
    """Normal noise whose variance is itself random."""

    def variances(self, y: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """The mean of y; nodes for its variance along the first axis; and their log weights."""
        raise NotImplementedError

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        centre, variances, log_weights = self.variances(y, mean, variance)
        return quadrature.normalised(log_weights + log_normal(y - centre, variances))[1]

    def cdf(self, y: Array, mean: Array, variance: Array) -> Array:
        centre, variances, log_weights = self.variances(y, mean, variance)
        weights = quadrature.normalised(log_weights)[0]
        return (weights * ndtr((y - centre) / np.sqrt(variances))).sum(axis=0)


class _HeavyTailed(Additive):
    """Targets far from the rest are outliers or a real peak. A search starts from each belief."""

    wary: bool = field(init=False, default=True)

    def start(self, y: Array) -> tuple[Array, Array]:
        """If `wary`, sites that such targets neither scale nor pull."""
        low, middle, high = np.quantile(y, [0.1, 0.5, 0.9])
        reach = self.wary * _FAR_OUT * (high - low) / 2.56 or np.inf
        centres = np.where(np.abs(y - middle) > reach, middle, y)
        return centres, self.noise + (y - centres) ** 2

    def rivals(self, y: Array) -> list[Self]:
        return [] if (self.start(y)[0] == y).all() else [self.changed(wary=False)]


class StudentT(_HeavyTailed, _ScaleMixture):
    """y = f + √noise · t, where t has `dof` degrees of freedom. Outliers hardly move the fit."""

    dof: Any = parameter()
    methods = ("variational", "mcmc")  # the others' sites would be negative at outliers

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.t, self.dof, f, np.sqrt(self.noise))

    def _of_square(self, square: Array) -> Array:
        scale = self.dof * self.noise
        constant = betaln(0.5, self.dof / 2) + 0.5 * np.log(scale)
        return -0.5 * (self.dof + 1) * np.log1p(square / scale) - constant

    def log_density(self, y: Array, f: Array) -> Array:
        return self._of_square((y - f) ** 2)

    def guesses(self, variance: float) -> list[Guess]:
        # Above 2, so that predictions have a variance.
        return [*super().guesses(variance), Guess(4.0, spread=1.0, lowest=2.1, highest=200.0)]

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        """Jensen's bound in the squared error, which keeps every site positive. It is the mean
        field over each row's noise variance (Tipping & Lawrence 2005)."""
        square = (y - mean) ** 2 + variance
        precision = (self.dof + 1) / (self.dof * self.noise + square)
        return Local(self._of_square(square), precision * (y - mean), -precision)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return mean, variance + (self.noise * self.dof / (self.dof - 2) if self.dof > 2 else np.inf)

    def variances(self, y: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        # The log precision's grid reaches down to what would explain this row's error.
        half = self.dof / 2
        explains = np.log1p(np.minimum((y - mean) ** 2 / (self.dof * self.noise), 1e100))
        low = -explains - 14 / half - 5.5 / np.sqrt(half)
        high = np.log1p(18 / half + 6 / np.sqrt(half))
        logs = low + (high - low) * _GRID
        constant = half * np.log(half) - scipy.special.gammaln(half)
        log_weights = half * (logs - np.exp(logs)) + constant + np.log((high - low) * _GRID[1])
        return mean, variance + self.noise * np.exp(-logs), log_weights


class Laplace(_HeavyTailed):
    """y = f + double exponential noise of variance `noise`: f is then a conditional median."""

    methods = ("ep", "variational", "mcmc")  # it has no curvature for Laplace's method

    @property
    def _scale(self) -> float:
        return float(np.sqrt(self.noise / 2))

    def observation(self, f: Array) -> Any:
        return Frozen(scipy.stats.laplace, f, self._scale)

    def log_density(self, y: Array, f: Array) -> Array:
        return -np.abs(y - f) / self._scale - np.log(2 * self._scale)

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        error, b = y - mean, self._scale
        sign, density = 2 * ndtr(error / np.sqrt(variance)) - 1, np.exp(log_normal(error, variance))
        distance = error * sign + 2 * variance * density
        return Local(-distance / b - np.log(2 * b), sign / b, -2 * density / b)

    def _sides(self, error: Array, variance: Array) -> tuple[Array, Array]:
        """The log predictive density from f below y, and from f above it."""
        b, std = self._scale, np.sqrt(variance)
        shared = variance / (2 * b * b) - np.log(2 * b)
        below, above = (shared - e / b + log_ndtr(e / std - std / b) for e in (error, -error))
        return below, above

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        (below, above), b = self._sides(y - mean, variance), self._scale
        value, first = np.logaddexp(below, above), np.tanh((below - above) / 2) / b
        second = -np.expm1(log_normal(y - mean, variance) - value) / b**2 - first**2
        # Where f is far less sure than the noise, those terms cancel. There the density is a
        # normal times a series in b²/variance, from the noise's moments b²ᵏ (2k)!.
        z, small = (y - mean) / np.sqrt(variance), b * b / variance
        if not (narrow := small * (9 + z * z) < _NARROW).any():
            return Local(value, first, second)
        z, small = np.where(narrow, z, 0), np.where(narrow, small, 0)
        hermite = hermite_e.hermevander(z, 2 * _TERMS)
        h0, h1, h2 = (
            sum(small**k * hermite[..., 2 * k + order] for k in range(_TERMS)) for order in range(3)
        )
        series = (
            log_normal(y - mean, variance) + np.log(h0),
            h1 / h0 / np.sqrt(variance),
            (h2 / h0 - (h1 / h0) ** 2) / variance,
        )
        return Local(*np.where(narrow, series, (value, first, second)))

    def cdf(self, y: Array, mean: Array, variance: Array) -> Array:
        below, above = self._sides(y - mean, variance)
        return ndtr((y - mean) / np.sqrt(variance)) + self._scale * (np.exp(above) - np.exp(below))


class Heteroscedastic(_ScaleMixture):
    """y = f + normal noise of variance noise · exp g, where g is a second GP of the inputs."""

    methods = ("variational", "mcmc")
    scale: float = field(init=False, default=0.0)  # the target's variance
    atom: float = field(init=False, default=np.nan)  # a value that many rows have exactly

    def bind(self, y: Array) -> Self:
        values, counts = np.unique(y, return_counts=True)
        common = max(_ATOM_SHARE * len(y), 2) < counts.max(initial=0) < len(y)
        atom = values[counts.argmax()] if common else np.nan
        return self.changed(scale=self.signal(y), atom=atom)

    def _rounding(self, y: Array) -> Array:
        """Added to each squared error: where y is exact, g would sink for ever. An atom, such as
        sunshine at night, gets more, or f would lie flat on it and call all else noise."""
        return self.scale * np.where(y == self.atom, _ATOM_ROUNDING, _ROUNDING)

    @property
    def latents(self) -> int:
        return 2

    def log_density(self, y: Array, f: Array) -> Array:
        variance = self.noise * np.exp(f[..., 1, :])
        return log_normal(y - f[..., 0, :], variance) - 0.5 * self._rounding(y) / variance

    def start(self, y: Array) -> tuple[Array, Array]:
        return np.array([y, 0 * y]), np.outer([self.noise, 2.0], np.ones(len(y)))

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        error, precision = y - mean[0], np.exp(variance[1] / 2 - mean[1]) / self.noise
        misfit = 0.5 * (error**2 + variance[0] + self._rounding(y)) * precision
        value = -misfit - 0.5 * (mean[1] + np.log(2 * np.pi * self.noise))
        first = np.array([error * precision, misfit - 0.5])
        return Local(value, first, -np.array([precision, misfit]))

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return mean[0], variance[0] + self.noise * np.exp(mean[1] + variance[1] / 2)

    def variances(self, y: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        z, log_weights = quadrature.nodes(np.zeros(1), np.full(1, 3.0))
        noises = self.noise * np.exp(mean[1] + np.sqrt(variance[1]) * z)
        return mean[0], variance[0] + noises, log_weights

    def quantile_given(self, q: Array, f: Array) -> Array:
        return f[0] + np.sqrt(self.noise * np.exp(f[1])) * ndtri(q)

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return rng.normal(f[..., 0, :], np.sqrt(self.noise * np.exp(f[..., 1, :])))
