"""Functions that repeat."""

from typing import Any

import numpy as np

from covary.kernels.base import ColumnKernel, Pullback
from covary.kernels.columns import Scales
from covary.kernels.geometry import Axes, Axis
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import SQUARED_GAP
from covary.kernels.stationary import squared_exponential
from covary.numerics import Array
from covary.numerics.spectrum import likely_periods
from covary.parameters import Fixed, Guess, parameter


class Periodic(ColumnKernel):
    """exp(−2 Σⱼ sin²(π(xⱼ − x′ⱼ)/p) / ℓ²).

    That is the RBF kernel after each column is wrapped round a circle (MacKay 1998), which makes
    it a covariance in any number of columns. ℓ has no unit.
    """

    period: Any = parameter(per_column=True)
    lengthscale: Any = parameter(kw_only=True, per_column=True)
    numbers_only = True

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        d, period = len(self.inputs), np.reshape(self.period, (-1, 1))
        weights = np.broadcast_to(self.lengthscale**-2.0, (2, d)).flatten()
        metric = Metric(np.arange(2 * d), np.full(2 * d, SQUARED_GAP), weights)

        def wrapped(points: Array) -> Array:
            angle = np.fmod(points[self.inputs], period) * (2 * np.pi / period)  # fmod is exact
            return np.vstack([np.cos(angle), np.sin(angle)])

        circles = wrapped(A)
        others = circles if B is A else wrapped(B)
        correlation, slope = squared_exponential(layout.sums(circles, others, metric))

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            scaled = metric._replace(weights=self.variance * weights)
            by_circles = np.zeros_like(circles), np.zeros_like(others)
            by_weights = layout.pull_back(circles, others, scaled, adjoint * slope, by_circles)
            by_period = np.zeros(d)
            for side, (raw, circle) in enumerate([(A, circles), (B, others)]):
                by_angle = by_circles[side][d:] * circle[:d] - by_circles[side][:d] * circle[d:]
                by_point = by_angle * (2 * np.pi / period)
                # Both sides' pulls sum to zero, so any origin serves; a near one keeps digits.
                offset = raw[self.inputs] - A[self.inputs, :1]
                by_period -= (by_point * offset / period).sum(axis=1)
                if points:
                    points[side][self.inputs] += by_point
            by_log_weight = (by_weights * scaled.weights).reshape(2, d).sum(axis=0)
            return self.gradient(
                period=by_period,
                variance=adjoint @ correlation,
                lengthscale=by_log_weight * (-2 / self.lengthscale),
            )

        return self.variance * correlation, pullback

    def axes(self) -> Axes:
        periods = np.broadcast_to(self.period, len(self.inputs))
        pairs = zip(self.inputs, super().axes().values(), periods, strict=True)
        return {Axis(int(k), period=float(period)): weight for k, weight, period in pairs}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        guesses = super().suggest(scales) | {"lengthscale": Guess(1.0, spread=1.5)}
        if not isinstance(self.params["period"], Fixed):
            peaks = np.array([likely_periods(scales.X[k], scales.y, 3) for k in self.inputs]).T
            # The strongest peak may be the second harmonic.
            guesses["period"] = Guess(peaks[0], spread=4.0, rivals=(2 * peaks[0], *peaks[1:]))
        return guesses
