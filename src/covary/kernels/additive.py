"""The orthogonal additive kernel (Lu, Boukouvalas & Hensman 2022)."""

from dataclasses import field
from math import comb
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from covary.errors import InputError
from covary.kernels.base import ColumnKernel, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.layouts import Layout, PointGradients
from covary.kernels.pairs import Pairs, pairs_of
from covary.kernels.stationary import squared_exponential
from covary.numerics import Array
from covary.parameters import Guess, parameter


class _Factor(NamedTuple):
    """One column's kernel, and the pullback to its length scale and the points."""

    values: Array
    pullback: Any


class Additive(ColumnKernel):
    """A function of each column, plus one of each pair of columns, and so on up to `order`.

    Each column has an RBF kernel less its mean over that column's `ranges`, so no term can take
    over another's part. Each further column in a term multiplies its variance by `interaction`.
    """

    order: int = 2
    lengthscale: Any = parameter(kw_only=True, per_column=True)
    interaction: Any = parameter(kw_only=True)
    ranges: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.order, Integral) or self.order < 1:
            raise InputError(f"order must be a whole number above 0, not {self.order!r}.")
        self.__dict__["order"] = int(self.order)

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        given = [table.range(k) for k in bound.inputs] if self.ranges is None else self.ranges
        try:
            ranges = np.array(given, dtype=float).reshape(len(bound.inputs), 2)
        except TypeError, ValueError:
            ranges = np.zeros((1, 2))
        if not (np.isfinite(ranges).all() and (ranges[:, 0] < ranges[:, 1]).all()):
            raise InputError("ranges must list a pair (low, high) for each column.")
        return bound.changed(ranges=ranges)

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs, order = pairs_of(layout), min(self.order, len(self.inputs))
        factors = [
            (self._label if labels else self._number)(j, A, B, pairs)
            for j, labels in enumerate(self.categorical)
        ]
        # sums[r] is the sum of all products of r different factors.
        sums = np.zeros((order + 1, layout.size))
        sums[0] = 1
        for factor in factors:
            for r in range(order, 0, -1):
                sums[r] += factor.values * sums[r - 1]
        powers = np.arange(order)
        weights = self.interaction**powers
        total = weights @ sums[1:]

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            scaled, by_lengthscale = self.variance * adjoint, []
            for factor in factors:
                without = by_factor = sums[0]
                for r in range(1, order):
                    without = sums[r] - factor.values * without
                    by_factor = by_factor + weights[r] * without
                by_lengthscale.append(factor.pullback(scaled * by_factor, points))
            return self.gradient(
                lengthscale=np.array(by_lengthscale),
                interaction=(powers * weights) @ (sums[1:] @ scaled) / self.interaction,
                variance=adjoint @ total,
            )

        return self.variance * total, pullback

    def _scale(self, j: int) -> float:
        return self.lengthscale[j] if np.ndim(self.lengthscale) else self.lengthscale

    def _number(self, j: int, A: Array, B: Array, pairs: Pairs) -> _Factor:
        """Their eq. 10, under a normal with the mean and variance of a uniform over the range."""
        k, scale, (low, high) = self.inputs[j], self._scale(j), self.ranges[j]
        ratio = ((high - low) / scale) ** 2 / 12
        gap = (A[k].take(pairs.first) - B[k].take(pairs.second)) / scale
        rbf = squared_exponential(gap * gap)[0]
        z = [(X[k] - (low + high) / 2) / (scale * np.sqrt(1 + ratio)) for X in (A, B)]
        height = ((1 + 2 * ratio) / (1 + ratio) ** 2) ** 0.25
        bumps = [height * np.exp(-0.5 * each * each) for each in z]
        mean = bumps[0].take(pairs.first) * bumps[1].take(pairs.second)

        def pullback(adjoint: Array, points: PointGradients | None) -> float:
            by_gap, by_log_mean = -adjoint * rbf * gap, -adjoint * mean
            by_bumps = pairs.sums(by_log_mean, by_log_mean, A, B)
            if points:
                pairs.add(points, k, *pairs.sums(by_gap / scale, -by_gap / scale, A, B))
                rate = -1 / (scale * np.sqrt(1 + ratio))
                pairs.add(points, k, rate * by_bumps[0] * z[0], rate * by_bumps[1] * z[1])
            rise = ratio / (1 + ratio) - ratio / (1 + 2 * ratio)  # of log height, in log ℓ
            through = sum(
                by @ (rise + u * u / (1 + ratio)) for by, u in zip(by_bumps, z, strict=True)
            )
            return (through - by_gap @ gap) / scale

        return _Factor(rbf - mean, pullback)

    def _label(self, j: int, A: Array, B: Array, pairs: Pairs) -> _Factor:
        """The dot product of indicators less their means, over 1 + ℓ²."""
        k, scale, (low, high) = self.inputs[j], self._scale(j), self.ranges[j]
        a, b = A[k].take(pairs.first), B[k].take(pairs.second)
        known = sum((low <= x) & (x <= high) for x in (a, b))
        values = ((a == b) + (1 - known) / (np.floor(high) - np.ceil(low) + 1)) / (1 + scale**2)
        return _Factor(values, lambda adjoint, _: adjoint @ values * -2 * scale / (1 + scale**2))

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        d = len(self.inputs)
        unit = np.where(self.categorical, 1.0, scales.std[self.inputs])
        pairs = max(comb(d, 2), 1)
        return {
            "lengthscale": Guess(2 * unit, 1.5, 1.5, rivals=(0.7 * unit, 0.2 * unit)),
            "interaction": Guess(d / pairs, spread=3.0),
            "variance": Guess(3 * scales.variance / d, scales.spread),
        }
