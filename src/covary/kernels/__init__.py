"""Covariance functions."""

from covary.kernels.additive import Additive
from covary.kernels.base import Constant, Kernel, Product, Sum
from covary.kernels.centred import CentredPeriodic
from covary.kernels.checking import check_kernel
from covary.kernels.coregion import Coregion
from covary.kernels.linear import Linear, Polynomial
from covary.kernels.mapped import Geographic, Rotated
from covary.kernels.nonstationary import Brownian, ChangePoint, Gibbs, NeuralNetwork
from covary.kernels.oscillator import DampedOscillator
from covary.kernels.pairwise import Pairwise
from covary.kernels.periodic import Periodic
from covary.kernels.search import Search
from covary.kernels.spectral import Cosine, SpectralMixture
from covary.kernels.stationary import (
    RBF,
    Categorical,
    GammaExponential,
    Matern,
    RationalQuadratic,
    Stationary,
    Wendland,
)
from covary.kernels.text import parse_kernel

__all__ = [
    "RBF",
    "Additive",
    "Brownian",
    "Categorical",
    "CentredPeriodic",
    "ChangePoint",
    "Constant",
    "Coregion",
    "Cosine",
    "DampedOscillator",
    "GammaExponential",
    "Geographic",
    "Gibbs",
    "Kernel",
    "Linear",
    "Matern",
    "NeuralNetwork",
    "Pairwise",
    "Periodic",
    "Polynomial",
    "Product",
    "RationalQuadratic",
    "Rotated",
    "Search",
    "SpectralMixture",
    "Stationary",
    "Sum",
    "Wendland",
    "check_kernel",
    "parse_kernel",
]
