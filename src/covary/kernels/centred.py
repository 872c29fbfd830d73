"""A cycle about zero."""

from typing import Any

import numpy as np
from scipy.special import i0e, i1e

from covary.kernels.base import Pullback
from covary.kernels.geometry import Axes
from covary.kernels.layouts import Layout, PointGradients
from covary.kernels.periodic import Periodic
from covary.numerics import Array
from covary.parameters import parameter

_LONGEST = 100.0  # by then it is a cosine, and beyond it the subtraction loses digits


def periodic_mean(lengthscale: float) -> tuple[float, float]:
    """The periodic kernel's mean over a period, e⁻ᶻ I₀(z) with z = 1/ℓ², and its slope in ℓ."""
    z = lengthscale**-2.0
    return float(i0e(z)), float((i0e(z) - i1e(z)) * 2 * z / lengthscale)


class CentredPeriodic(Periodic):
    """`Periodic` less its mean, on one column (Lloyd et al. 2014). Its functions average 0 over a
    period, so a product with it changes a cycle's size or shape, and never the level.

    >>> round(float(CentredPeriodic(8.0)([0.0], np.arange(0, 8, 0.25)).mean()) + 1, 9)
    1.0
    """

    lengthscale: Any = parameter(kw_only=True, highest=_LONGEST)
    column_count = 1

    @property
    def removed(self) -> tuple[float, float]:
        return periodic_mean(np.asarray(self.lengthscale).item())

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        (whole, pull_whole), (mean, slope) = super().evaluate(A, B, layout), self.removed

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            scaled = adjoint / (1 - mean)
            total = float(scaled.sum())
            by_mean = (float(scaled @ whole) - self.variance * total) / (1 - mean)
            return pull_whole(scaled, points) + self.gradient(
                period=np.zeros(1),
                lengthscale=np.array([by_mean * slope]),
                variance=-mean * total,
            )

        return (whole - self.variance * mean) / (1 - mean), pullback

    def axes(self) -> Axes:
        return {axis: weight / (1 - self.removed[0]) for axis, weight in super().axes().items()}
