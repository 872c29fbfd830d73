"""The model with its weights integrated out, and the priors of its scales.

Column j is xⱼ = Z aⱼ + ε, with ε ~ N(0, σⱼ²) and aⱼ ~ N(0, ρσⱼ²). The design Z starts with a
constant, whose weight is the offset. σⱼ² ~ inverse Gamma(SHAPE, b) lets columns share what they
show of the noise; b and α ~ Gamma(1, 1); and log ρ is uniform on a grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from covary.nonparametric.processes import IndianBuffetProcess
from covary.numerics import Array

CONSTANT = 3.0  # so that the offset's prior is wider than a weight's
SHAPE = 1.0
RATIOS = np.geomspace(0.25, 2**20, 45)


def design(Z: np.ndarray) -> Array:
    return np.column_stack([np.full(len(Z), CONSTANT), Z])


@dataclass(frozen=True)
class Moments:
    """Sums over rows. All that follows from them costs nothing more for more rows."""

    rows: int
    gram: Array
    cross: Array
    squares: Array

    @classmethod
    def of(cls, Z: np.ndarray, X: Array) -> Moments:
        F = design(Z)
        return cls(len(X), F.T @ F, F.T @ X, np.einsum("ij,ij->j", X, X))

    @property
    def takers(self) -> Array:
        return np.diag(self.gram)[1:]

    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array]:
        values, vectors = np.linalg.eigh(self.gram)
        return np.maximum(values, 0), vectors, vectors.T @ self.cross

    def weights(self, ratio: float) -> tuple[Array, Array]:
        """Their posterior mean, and a root of their covariance in units of each column's noise."""
        values, vectors, projected = self._spectrum
        shrunk = 1 / (values + 1 / ratio)
        return (vectors * shrunk) @ projected, vectors * np.sqrt(shrunk)

    def noise_rates(self, ratio: Array | float, rate: float) -> Array:
        """Of each σⱼ²'s inverse gamma posterior, whose shape is SHAPE + rows / 2."""
        values, _, projected = self._spectrum
        explained = 1 / (values + 1 / np.asarray(ratio)[..., None]) @ projected**2
        return rate + np.maximum(self.squares - explained, 0) / 2

    def log_evidence(self, ratio: Array | float, rate: float) -> Array:
        """Of X given Z, with the noise integrated out too."""
        shape, columns = SHAPE + self.rows / 2, len(self.squares)
        volume = np.log1p(np.multiply.outer(ratio, self._spectrum[0])).sum(axis=-1)
        each = gammaln(shape) - gammaln(SHAPE) + SHAPE * np.log(rate) - volume / 2
        each -= self.rows / 2 * np.log(2 * np.pi)
        return columns * each - shape * np.log(self.noise_rates(ratio, rate)).sum(axis=-1)

    def log_joint(self, alpha: float, ratio: Array | float, rate: float) -> float:
        """Up to a constant, and at the best ratio if there are several."""
        prior = IndianBuffetProcess(alpha).log_dishes(self.takers, self.rows).sum()
        return float(prior + self.log_evidence(ratio, rate).max())

    def replaced(self, k: int, column: np.ndarray, Z: np.ndarray, X: Array) -> Moments:
        """With this in place of feature k of Z."""
        gram, cross, weights = self.gram.copy(), self.cross.copy(), column.astype(float)
        gram[k + 1] = gram[:, k + 1] = np.append(CONSTANT * weights.sum(), Z[column].sum(axis=0))
        gram[k + 1, k + 1], cross[k + 1] = weights.sum(), weights @ X
        return Moments(self.rows, gram, cross, self.squares)

    def without(self, k: int) -> Moments:
        kept = np.arange(len(self.gram)) != k + 1
        return Moments(self.rows, self.gram[kept][:, kept], self.cross[kept], self.squares)
