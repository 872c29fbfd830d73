"""Kernels that depend only on r² = Σ ((x − x′)/ℓ)². Two different categories are 1 apart."""

from dataclasses import field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.polynomial import polynomial
from scipy import special

from covary.errors import InputError
from covary.kernels.base import CATALOGUE, ColumnKernel, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import MISMATCH, SQUARED_GAP
from covary.numerics import Array, Indices
from covary.numerics.compiler import elementwise
from covary.numerics.vector_maths import decay
from covary.parameters import Guess, parameter


class Stationary(ColumnKernel):
    """A subclass gives only its `profile`, and any parameters of that profile as fields."""

    lengthscale: Any = parameter(kw_only=True, per_column=True)
    terms: Indices = field(init=False)

    def profile(self, r2: Array) -> tuple[Array, ...]:
        """The correlation, its derivative in r², then those in the subclass's own parameters.

        It may overwrite r2.
        """
        raise NotImplementedError

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        return bound.changed(terms=np.where(bound.categorical, MISMATCH, SQUARED_GAP))

    @property
    def weights(self) -> Array:
        """ℓ⁻² for each of its columns."""
        weights = np.empty(len(self.inputs))
        weights[:] = self.lengthscale**-2.0
        return weights

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        weights = self.weights
        sums = layout.sums(A, B, Metric(self.inputs, self.terms, weights))
        correlation, slope, *by_shape = self.profile(sums)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            scaled = Metric(self.inputs, self.terms, self.variance * weights)
            by_weights = layout.pull_back(A, B, scaled, adjoint * slope, points)
            shapes = (name for name in self.domains if name not in Stationary.domains)
            return self.gradient(
                variance=adjoint @ correlation,
                lengthscale=by_weights * scaled.weights * (-2 / self.lengthscale),
                **{n: self.variance * (adjoint @ d) for n, d in zip(shapes, by_shape, strict=True)},
            )

        return self.variance * correlation, pullback

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        unit = np.where(self.terms == MISMATCH, 0.5, scales.std[self.inputs])
        # Distances grow like √d, so length scales must too (Hvarfner et al. 2024).
        d = len(unit)
        typical = unit * np.sqrt(d) * np.e
        finest = min(8 * scales.X.shape[1] ** (-1 / d), 0.5 * np.sqrt(d))
        rivals = (unit * np.sqrt(finest * np.sqrt(d) * np.e), unit * finest)
        lengthscale = Guess(typical, spread=1.0, shared_spread=2.0, rivals=rivals)
        return super().suggest(scales) | {"lengthscale": lengthscale}


del CATALOGUE["Stationary"]


@elementwise
def squared_exponential(r2: float) -> tuple[float, float]:
    value = decay(0.5 * r2)
    return value, -0.5 * value


@elementwise
def _matern12(r2: float) -> tuple[float, float]:
    r = np.sqrt(r2)
    value = decay(r)
    return value, -0.5 * value / r if r > 0 else 0.0


@elementwise
def _matern32(r2: float) -> tuple[float, float]:
    s = min(np.sqrt(3 * r2), 1e3)
    e = decay(s)
    return (1 + s) * e, -1.5 * e


@elementwise
def _matern52(r2: float) -> tuple[float, float]:
    s = min(np.sqrt(5 * r2), 1e3)
    e = decay(s)
    return (1 + s + s * s * (1 / 3)) * e, -(5 / 6) * (1 + s) * e


def _any_matern(r2: Array, nu: float) -> tuple[Array, Array]:
    """f(ν) = 2^(1−ν) s^ν K_ν(s) / Γ(ν). K's recurrence raises ν without any overflow."""
    s = np.clip(np.sqrt(2 * nu * r2), 1e-100, 1e3)

    def scaled(order: float, bessel: float) -> Array:
        return 2 ** (1 - order) / special.gamma(order) * s**order * special.kv(bessel, s)

    order = nu - np.ceil(nu) + 1
    if order == 0.5:
        lower = np.exp(-s)
        value = (1 + s) * lower
    elif nu > 1:
        lower, value = scaled(order, order), scaled(order + 1, order + 1)
    else:
        slope = -nu * scaled(nu, 1 - nu) / s
        return np.where(r2 > 0, scaled(nu, nu), 1.0), np.where(r2 > 0, slope, 0.0)
    for reached in order + np.arange(1, np.ceil(nu) - 1):
        lower, value = value, value + s * s / (4 * reached * (reached - 1)) * lower
    return np.where(r2 > 0, value, 1.0), lower * (-0.5 * nu / (nu - 1))


_MATERN = {0.5: _matern12, 1.5: _matern32, 2.5: _matern52, np.inf: squared_exponential}


class RBF(Stationary):
    """exp(−r²/2): functions that are infinitely smooth.

    >>> RBF(lengthscale=2.0)([0.0], [0.0, 2.0]).round(4)
    array([[1.    , 0.6065]])
    """

    lengthscale: Any = parameter(per_column=True)

    def profile(self, r2: Array) -> tuple[Array, ...]:
        return squared_exponential(r2)


class Matern(Stationary):
    """Functions with ⌊ν⌋ derivatives (Rasmussen & Williams, eq. 4.17). ν is never learned."""

    nu: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.nu, Real) or not (0 < self.nu <= 1000 or self.nu == np.inf):
            raise InputError(
                f"Matern's nu must be above 0 and up to 1000, or inf, not {self.nu!r}."
            )
        self.__dict__["nu"] = float(self.nu)

    def profile(self, r2: Array) -> tuple[Array, ...]:
        return _MATERN[self.nu](r2) if self.nu in _MATERN else _any_matern(r2, self.nu)


class RationalQuadratic(Stationary):
    """(1 + r²/2α)^−α: a mixture of RBF kernels over length scales."""

    alpha: Any = parameter()

    def profile(self, r2: Array) -> tuple[Array, ...]:
        ratio = r2 / (2 * self.alpha)
        log_base = np.log1p(ratio)
        value = np.exp(-self.alpha * log_base)
        lower_power = value / (1 + ratio)
        return value, -0.5 * lower_power, ratio * lower_power - value * log_base


class GammaExponential(Stationary):
    """exp(−r^γ) for 0 < γ ≤ 2: rough functions, whose roughness is learned."""

    gamma: Any = parameter(highest=2.0)

    def profile(self, r2: Array) -> tuple[Array, ...]:
        apart = r2 > 0
        r2 = np.where(apart, r2, 1.0)
        log_r = 0.5 * np.log(r2)
        power = np.exp(self.gamma * log_r) * apart
        value = np.exp(-power)
        by_log_power = -power * value
        return value, 0.5 * self.gamma * by_log_power / r2, by_log_power * log_r


class Wendland(Stationary):
    """Exactly 0 from r = 1 on, with `smoothness` derivatives (Rasmussen & Williams, eq. 4.21)."""

    smoothness: int = 2
    numbers_only = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smoothness not in (0, 1, 2, 3):
            raise InputError(f"smoothness must be 0, 1, 2 or 3, not {self.smoothness!r}.")
        self.__dict__["smoothness"] = int(self.smoothness)

    def profile(self, r2: Array) -> tuple[Array, ...]:
        q = self.smoothness
        j = len(self.inputs) // 2 + q + 1
        factors: list[list[float]] = [
            [1],
            [1, j + 1],
            [1, j + 2, (j + 1) * (j + 3) / 3],
            [1, j + 3, (2 * j * j + 12 * j + 15) / 5, (j + 1) * (j + 3) * (j + 5) / 15],
        ]
        factor = np.array(factors[q], dtype=float)
        r = np.sqrt(np.minimum(r2, 1.0))
        power = np.where(r < 1, (1 - r) ** (j + q - 1), 0.0)
        by_r = polynomial.polymul([1.0, -1.0], polynomial.polyder(factor))
        by_r = polynomial.polysub(by_r, (j + q) * factor)  # its constant is 0 if q > 0
        over_r = polynomial.polyval(r, by_r[1:]) if q else by_r[0] / np.where(r > 0, r, np.inf)
        return power * (1 - r) * polynomial.polyval(r, factor), 0.5 * power * over_r

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        guesses = super().suggest(scales)
        usual = guesses["lengthscale"]  # the support is about four of a Matérn's length scales
        wider = replace(usual, typical=4 * usual.typical, rivals=tuple(4 * r for r in usual.rivals))
        return guesses | {"lengthscale": wider}


class Categorical(Stationary):
    """exp(−Σⱼ [xⱼ ≠ x′ⱼ] / ℓⱼ²): its columns are labels, even if they hold numbers.

    A short length scale leaves the categories unrelated, and a long one pools them.
    """

    def suitable_columns(self, table: Columns) -> list[int]:
        return np.flatnonzero(table.categorical).tolist() or super().suitable_columns(table)

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        return bound.changed(terms=np.full(len(bound.inputs), MISMATCH))

    def profile(self, r2: Array) -> tuple[Array, ...]:
        value, slope = squared_exponential(2 * r2)
        return value, 2 * slope
