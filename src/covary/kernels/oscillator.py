"""A damped harmonic oscillator that is driven by white noise."""

from typing import Any

import numpy as np

from covary.kernels.base import ColumnKernel, Pullback
from covary.kernels.columns import Scales
from covary.kernels.geometry import Axes, Axis
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import SQUARED_GAP
from covary.numerics import Array
from covary.numerics.spectrum import likely_periods
from covary.parameters import Fixed, Guess, parameter


class DampedOscillator(ColumnKernel):
    """Cycles that drift in phase and size: f″ + ω f′/quality + ω² f is white noise.

    `period` is 2π/ω, that of the undamped motion. The cycles stay in step for about quality/π
    periods. A quality of ½ gives a Matérn 3/2, and a lower one a rougher decay with no cycles.

    >>> DampedOscillator(period=2.0, quality=10.0)([0.0], [0.0, 1.0, 2.0]).round(2)
    array([[ 1.  , -0.85,  0.73]])
    """

    period: Any = parameter()
    quality: Any = parameter()
    numbers_only = True
    column_count = 1

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        weights, damping = np.array([(2 * np.pi / self.period) ** 2]), 0.5 / self.quality
        metric = Metric(self.inputs, np.array([SQUARED_GAP]), weights)
        x = np.sqrt(layout.sums(A, B, metric))
        C, S = damped_waves(x, damping)
        correlation = C + damping * S

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if points:
                slope = -0.5 * self.variance * S / np.where(x > 0, x, 1.0)
                layout.pull_back(A, B, metric, adjoint * slope, points)
            by_C, by_S = damping_slopes(x, damping, C, S)
            by_damping = self.variance * (adjoint @ (by_C + S + damping * by_S))
            return self.gradient(
                variance=adjoint @ correlation,
                period=self.variance * (adjoint @ (x * S)) / self.period,
                quality=-by_damping * damping / self.quality,
            )

        return self.variance * correlation, pullback

    def axes(self) -> Axes:
        return {Axis(int(self.inputs[0]), False): self.variance * (2 * np.pi / self.period) ** 2}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        guesses = super().suggest(scales) | {"quality": Guess(3.0, spread=2.0)}
        if not isinstance(self.params["period"], Fixed):
            first, *others = likely_periods(scales.X[self.inputs[0]], scales.y, 3)
            guesses["period"] = Guess(first, spread=4.0, rivals=tuple(others))
        return guesses


def damped_waves(x: Array, damping: float) -> tuple[Array, Array]:
    """C = exp(−ζx) cos(wx) and S = exp(−ζx) sin(wx)/w, where ζ is the damping and w² = 1 − ζ²."""
    w = np.sqrt(abs((1 - damping) * (1 + damping)))
    if damping <= 1:
        envelope = np.exp(-damping * x)
        return envelope * np.cos(w * x), envelope * (np.sin(w * x) / w if w else x)
    # w is imaginary. With the slower decay taken out, nothing overflows or cancels.
    slow, fast = np.exp(-x / (damping + w)), 0.5 * np.expm1(-2 * w * x)
    return slow * (1 + fast), slow * fast / -w


def damping_slopes(x: Array, damping: float, C: Array, S: Array) -> tuple[Array, Array]:
    """The derivatives of `damped_waves` in the damping."""
    square = (1 - damping) * (1 + damping)
    lag = (S - x * C) / (square or 1.0)
    near = np.flatnonzero(abs(square) * x * x < 1e-2)  # where that difference cancels
    u = x[near]
    series = np.polyval([-1 / 45360, 1 / 840, -1 / 30, 1 / 3], square * u * u)
    lag[near] = np.exp(-damping * u) * u * u * u * series
    return x * (damping * S - C), damping * lag - x * S
