"""Kernels of the dot product: planes and polynomials."""

from dataclasses import field
from numbers import Integral
from typing import Any, Self

import numpy as np

from covary.errors import InputError
from covary.kernels.base import CATALOGUE, ColumnKernel, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.geometry import Axes
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import MISMATCH, PRODUCT
from covary.numerics import Array
from covary.parameters import Fixed, Guess, parameter


class Anchored(ColumnKernel):
    """A kernel that measures x from an `origin`: numbers, or "centre" for the data's middle."""

    origin: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin is None or (isinstance(self.origin, str) and self.origin == "centre"):
            return
        origin = np.asarray(self.origin)
        if origin.dtype.kind not in "iuf" or not np.isfinite(origin).all():
            raise InputError(f"origin must be numbers or 'centre', not {self.origin!r}.")
        self.__dict__["origin"] = Fixed(origin).value

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        if self.origin == "centre":
            return bound.changed(origin=tuple(sum(table.range(k)) / 2 for k in bound.inputs))
        if np.size(self.origin) not in (1, len(bound.inputs)):
            raise InputError(f"{self!r} needs one origin, or one for each of its columns.")
        return bound

    def shifted(self, points: Array) -> Array:
        if self.origin is None:
            return points
        shift = np.zeros(len(points))
        shift[self.inputs] = np.where(self.categorical, 0.0, self.origin)
        return points - shift[:, None]

    def mean_squares(self, scales: Scales) -> Array:
        """Of each column. A category's indicators have the length 1."""
        squares = np.mean(self.shifted(scales.X)[self.inputs] ** 2, axis=1)
        return np.where(self.categorical | (squares == 0), 1.0, squares)

    def dot(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        """x·x′. Its pullback serves only the points."""
        A, B = self.shifted(A), self.shifted(B)
        # The indicators' dot product is 1 − mismatch.
        terms = np.where(self.categorical, MISMATCH, PRODUCT)
        metric = Metric(self.inputs, terms, np.where(self.categorical, -1.0, 1.0))
        dot = layout.sums(A, B, metric)
        dot += self.categorical.sum()
        return dot, lambda adjoint, points: layout.pull_back(A, B, metric, adjoint, points)


del CATALOGUE["Anchored"]


class Linear(Anchored):
    """x·x′, the kernel of Bayesian linear regression. A category counts as its indicators."""

    variance: Any = parameter()

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        dot, pull_points = self.dot(A, B, layout)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if points:
                pull_points(self.variance * adjoint, points)
            return np.array([adjoint @ dot])

        return self.variance * dot, pullback

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        square = np.where(self.categorical, 1.0, scales.std[self.inputs] ** 2).sum()
        return {"variance": Guess(scales.variance / square, scales.spread + 1)}


class Polynomial(Anchored):
    """(offset + x·x′)^degree. The degree is never learned.

    >>> Polynomial(2)([1.0], [2.0])
    array([[9.]])
    """

    degree: int = 2
    offset: Any = parameter(zero_if_fixed=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.degree, Integral) or not 1 <= self.degree <= 10:
            raise InputError(f"degree must be a whole number from 1 to 10, not {self.degree!r}.")
        self.__dict__["degree"] = int(self.degree)

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        base, pull_points = self.dot(A, B, layout)
        base += self.offset
        lower = base ** (self.degree - 1)
        power = lower * base

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            by_base = (self.variance * self.degree) * adjoint * lower
            if points:
                pull_points(by_base, points)
            return self.gradient(offset=by_base.sum(), variance=adjoint @ power)

        return self.variance * power, pullback

    def axes(self) -> Axes:
        steepness = self.degree * self.offset ** (self.degree - 1)
        return {axis: weight * steepness for axis, weight in super().axes().items()}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        square = self.mean_squares(scales).sum()
        variance = scales.variance / (2 * square) ** self.degree
        spread = scales.spread + self.degree
        return {"offset": Guess(square, spread=2.0), "variance": Guess(variance, spread)}
