"""Prior densities for hyperparameters, over the value in the user's units."""

import math
from dataclasses import astuple, dataclass, fields
from numbers import Real
from typing import ClassVar, dataclass_transform

import numpy as np

from covary.errors import InputError
from covary.numerics import LOG_2PI, Array

CATALOGUE: dict[str, type[Prior]] = {}


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Prior:
    """A subclass lists its settings as fields, and gives the log density and its slope."""

    positive: ClassVar[tuple[str, ...]] = ()  # the settings that must be above zero

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
        CATALOGUE[cls.__name__] = cls

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, positive = getattr(self, setting.name), setting.name in self.positive
            if not (isinstance(value, Real) and math.isfinite(value)) or (positive and value <= 0):
                kind = "a number above 0" if positive else "a finite number"
                raise InputError(
                    f"{type(self).__name__}'s {setting.name} must be {kind}, not {value!r}."
                )
            object.__setattr__(self, setting.name, float(value))

    def log_density(self, x: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


class Flat(Prior):
    """No preference: under it, MAP is maximum likelihood."""

    def log_density(self, x: Array) -> tuple[Array, Array]:
        return np.zeros_like(x), np.zeros_like(x)


class Uniform(Prior):
    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise InputError(f"Uniform needs low < high, not {astuple(self)}.")

    def log_density(self, x: Array) -> tuple[Array, Array]:
        return np.full_like(x, -math.log(self.high - self.low)), np.zeros_like(x)

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high


class Normal(Prior):
    mean: float = 0.0
    std: float = 1.0
    positive = ("std",)

    def log_density(self, x: Array) -> tuple[Array, Array]:
        z = (x - self.mean) / self.std
        return -0.5 * (z * z + LOG_2PI) - math.log(self.std), -z / self.std


class LogNormal(Normal):
    """The logarithm of the value has this mean and standard deviation."""

    def log_density(self, x: Array) -> tuple[Array, Array]:
        density, slope = super().log_density(np.log(x))
        return density - np.log(x), (slope - 1) / x


class HalfNormal(Prior):
    scale: float = 1.0
    positive = ("scale",)

    def log_density(self, x: Array) -> tuple[Array, Array]:
        density, slope = Normal(0, self.scale).log_density(x)
        return density + math.log(2), slope


class HalfCauchy(Prior):
    scale: float = 1.0
    positive = ("scale",)

    def log_density(self, x: Array) -> tuple[Array, Array]:
        spread = self.scale**2 + x * x
        return np.log(2 * self.scale / (np.pi * spread)), -2 * x / spread


class Gamma(Prior):
    shape: float
    rate: float
    positive = ("shape", "rate")

    def log_density(self, x: Array) -> tuple[Array, Array]:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        power = self.shape - 1
        return constant + power * np.log(x) - self.rate * x, power / x - self.rate


class InverseGamma(Prior):
    shape: float
    scale: float
    positive = ("shape", "scale")

    def log_density(self, x: Array) -> tuple[Array, Array]:
        density, slope = Gamma(self.shape, self.scale).log_density(1 / x)
        return density - 2 * np.log(x), -(slope / x + 2) / x
