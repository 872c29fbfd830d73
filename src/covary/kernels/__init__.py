"""Covariance functions."""

from covary.kernels.base import Constant, Kernel, Product, Sum
from covary.kernels.linear import Linear
from covary.kernels.oscillator import DampedOscillator
from covary.kernels.periodic import Periodic
from covary.kernels.stationary import (
    RBF,
    Categorical,
    GammaExponential,
    Matern,
    RationalQuadratic,
    Stationary,
)
from covary.kernels.text import parse_kernel

__all__ = [
    "RBF",
    "Categorical",
    "Constant",
    "DampedOscillator",
    "GammaExponential",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Product",
    "RationalQuadratic",
    "Stationary",
    "Sum",
    "parse_kernel",
]
