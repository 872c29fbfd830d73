"""A linear model's evidence in its two variances: the maximum, and draws from their posterior.

Along the design's singular vectors the targets are independent, with variance σ² + τ²λ. Whichever
of σ² and τ² is unknown follows from the ratio τ²/σ², so every search is in one dimension and can
afford a grid, which misses no mode.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from covary.numerics import LOG_2PI, Array

_GRID = np.linspace(0, 1, 160)
_ZOOM = np.linspace(-1, 1, 33)
_NEGLIGIBLE = 12.0  # nats below the peak
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class LinearEvidence:
    eigenvalues: Array  # λ, the positive ones, largest first
    squares: Array  # of the targets along each eigenvector
    residual: float  # their sum of squares in all other directions
    freedom: int  # rows, less one for an intercept
    level: float  # the target's size, the only clue to the noise when it does not vary
    noise: float | None  # σ², if it is given
    strength: float | None  # τ², if it is given

    def value(self, noise: Array, strength: Array) -> Array:
        """The log evidence at each pair of variances."""
        ratio = strength / noise
        return self._value(noise, *self._terms(ratio))

    def maximum(self) -> tuple[Array, Array]:
        """σ² and τ², one of each."""
        if self.noise is not None and self.strength is not None:
            return np.array([self.noise]), np.array([self.strength])
        grid, values = self._scan
        padded = np.concatenate([[-np.inf], values, [-np.inf]])
        peaks = np.flatnonzero((values > padded[:-2]) & (values >= padded[2:]))
        best, step = grid[peaks[np.argsort(-values[peaks])[:3]]], grid[1] - grid[0]
        for _ in range(4):
            trial = (best[:, None] + step * _ZOOM).ravel()
            values = self._profile(trial)
            best, step = trial[[values.argmax()]], step * (_ZOOM[1] - _ZOOM[0])
        return self._variances(best)

    def draws(self) -> tuple[Array, Array]:
        """σ² and τ² at evenly spaced quantiles of their posterior.

        The prior is half-Cauchy on the ratio of signal to noise, and 1/σ² if both are unknown.
        """
        if self.noise is not None and self.strength is not None:
            return self.maximum()
        count = 32 if self.freedom - len(self.eigenvalues) < 1000 else 4
        quantiles = (np.arange(count) + 0.5) / count
        grid, values = self._scan
        density = values + self._log_prior(grid)
        while True:
            inside = np.flatnonzero(density > density.max() - _NEGLIGIBLE)
            if len(inside) > 16 or grid[1] - grid[0] < 1e-9:
                break
            low, high = grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, len(grid) - 1)]
            grid = low + (high - low) * _GRID
            density = self._profile(grid) + self._log_prior(grid)
            if inside[-1] - inside[0] > 16:  # narrow modes far apart: no zoom would part them
                break
        mass = np.exp(density - density.max())
        log_ratio = np.interp(quantiles, (mass.cumsum() - mass / 2) / mass.sum(), grid)
        noise, strength = self._variances(log_ratio)
        if self.noise is None and self.strength is None and self.freedom:
            # Given the ratio, σ² is a scaled inverse χ². A lattice pairs the two sets of quantiles.
            paired = quantiles[np.argsort((np.arange(count) * _GOLDEN + 0.5) % 1)]
            factor = self.freedom / chdtri(self.freedom, paired)
            return noise * factor, strength * factor
        return noise, strength

    @cached_property
    def _total(self) -> float:
        return float(self.squares.sum()) + self.residual

    @cached_property
    def _least_noise(self) -> float:
        """What rounding leaves of an exact fit. One row says only how large the target is."""
        if not self.freedom:
            return self.level**2
        return 1e-15 * (self._total / self.freedom or self.level**2)

    @cached_property
    def _scan(self) -> tuple[Array, Array]:
        """The evidence over all log ratios that could matter."""
        largest, least = self.eigenvalues[[0, -1]] if len(self.eigenvalues) else (1.0, 1.0)
        total = max(self._total, self._least_noise)
        if self.strength is not None:
            low, high = self.strength / (1e4 * total), self.strength / self._least_noise
        else:
            most = max(total / (self.noise or self._least_noise), 1.0)
            low, high = 1e-8 / largest, 1e4 * most / least
        grid = np.log(low) + (np.log(high) - np.log(low)) * _GRID
        return grid, self._profile(grid)

    def _terms(self, ratio: Array) -> tuple[Array, Array]:
        """The quadratic form and the log determinant, at σ² = 1."""
        spread = 1 + ratio[:, None] * self.eigenvalues
        return (1 / spread) @ self.squares + self.residual, np.log(spread).sum(axis=1)

    def _value(self, noise: Array, quadratic: Array, log_determinant: Array) -> Array:
        return -(quadratic / noise + log_determinant + self.freedom * (np.log(noise) + LOG_2PI)) / 2

    def _best_noise(self, ratio: Array, quadratic: Array) -> Array:
        if self.noise is not None:
            return np.full(len(ratio), self.noise)
        learned = (
            quadratic / max(self.freedom, 1) if self.strength is None else self.strength / ratio
        )
        return np.maximum(learned, self._least_noise)

    def _profile(self, log_ratio: Array) -> Array:
        ratio = np.exp(log_ratio)
        quadratic, log_determinant = self._terms(ratio)
        return self._value(self._best_noise(ratio, quadratic), quadratic, log_determinant)

    def _variances(self, log_ratio: Array) -> tuple[Array, Array]:
        ratio = np.exp(log_ratio)
        noise = self._best_noise(ratio, self._terms(ratio)[0])
        return noise, ratio * noise if self.strength is None else np.full(len(ratio), self.strength)

    def _log_prior(self, log_ratio: Array) -> Array:
        log_signal = log_ratio + np.log(self.eigenvalues.sum() / max(self.freedom, 1) or 1.0)
        return log_signal / 2 - np.logaddexp(0, log_signal)
