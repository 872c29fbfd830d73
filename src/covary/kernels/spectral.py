"""Kernels whose spectrum is a few lines, or a few bumps."""

from dataclasses import field
from numbers import Integral
from typing import Any

import numpy as np

from covary.errors import InputError
from covary.kernels.base import ColumnKernel, Kernel, Pullback, Sum
from covary.kernels.columns import Scales
from covary.kernels.geometry import Axes, Axis
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import SQUARED_GAP
from covary.kernels.stationary import RBF
from covary.numerics import Array
from covary.numerics.spectrum import likely_periods
from covary.parameters import Fixed, Guess, parameter

_MOST_COMPONENTS = 50


class Cosine(ColumnKernel):
    """Πⱼ cos(2π(xⱼ − x′ⱼ)/p): a pure sine wave. `peak` says which peak of the data's spectrum
    its period starts from, the highest being 0.

    >>> Cosine(period=4.0)([0.0], [0.0, 2.0])
    array([[ 1., -1.]])
    """

    period: Any = parameter(per_column=True)
    peak: Any = field(default=None, kw_only=True)
    numbers_only = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.peak is not None and self.peak not in range(_MOST_COMPONENTS):
            raise InputError(f"peak must be from 0 to {_MOST_COMPONENTS - 1}, not {self.peak!r}.")
        self.__dict__["peak"] = self.peak and int(self.peak)

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        periods = np.broadcast_to(self.period, len(self.inputs))
        metrics = [
            Metric(np.array([k]), np.array([SQUARED_GAP]), np.array([(2 * np.pi / period) ** 2]))
            for k, period in zip(self.inputs, periods, strict=True)
        ]
        angles = np.sqrt([layout.sums(A, B, metric) for metric in metrics])
        waves = np.cos(angles)
        correlation = waves.prod(axis=0)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            by_period = np.empty(len(periods))
            for j, (angle, metric) in enumerate(zip(angles, metrics, strict=True)):
                others = np.delete(waves, j, axis=0).prod(axis=0)
                by_square = (-0.5 * self.variance) * adjoint * others * np.sinc(angle / np.pi)
                by_weight = layout.pull_back(A, B, metric, by_square, points)[0]
                by_period[j] = by_weight * metric.weights[0] * -2 / periods[j]
            return self.gradient(period=by_period, variance=adjoint @ correlation)

        return self.variance * correlation, pullback

    def axes(self) -> Axes:
        periods = np.broadcast_to(self.period, len(self.inputs))
        pairs = zip(self.inputs.tolist(), periods.tolist(), strict=True)
        return {Axis(k, period=period): self.variance for k, period in pairs}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        guesses, first = super().suggest(scales), self.peak or 0
        if not isinstance(self.params["period"], Fixed):
            each = [likely_periods(scales.X[k], scales.y, first + 3) for k in self.inputs]
            peaks = np.array(each).T[first:]
            rivals = tuple(peaks[1:]) if self.peak is None else ()
            guesses["period"] = Guess(peaks[0], spread=4.0, rivals=rivals)
        return guesses


def SpectralMixture(components: int = 3, *, columns: Any = None) -> Kernel:
    """A spectrum of this many normal bumps (Wilson & Adams 2013): a sum of `RBF * Cosine` terms,
    each of which starts from another peak of the data's spectrum."""
    if not isinstance(components, Integral) or not 0 < components <= _MOST_COMPONENTS:
        raise InputError(f"components must be from 1 to {_MOST_COMPONENTS}, not {components!r}.")
    terms = [
        RBF(columns=columns) * Cosine(peak=peak, variance=Fixed(1), columns=columns)
        for peak in range(components)
    ]
    return Sum.of(*terms) if components > 1 else terms[0]
