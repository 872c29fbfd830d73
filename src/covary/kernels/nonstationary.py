"""Kernels that depend on where the points are, and not only on how far apart."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from covary.errors import InputError
from covary.kernels.base import CATALOGUE, Kernel, OnColumns, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.geometry import Axes, Axis, merged
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.linear import Anchored
from covary.kernels.pair_loops import MISMATCH, PRODUCT
from covary.kernels.pairs import pairs_of
from covary.numerics import Array
from covary.parameters import Fixed, Guess, parameter

_KNOTS = 6


class Brownian(Anchored):
    """min(x, x′): a random walk from 0 at the `origin`, and another one before the origin.

    >>> Brownian()([1.0, 3.0], [-1.0, 2.0])
    array([[0., 1.],
           [0., 2.]])
    """

    variance: Any = parameter()
    numbers_only, column_count = True, 1

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs, k = pairs_of(layout), self.inputs[0]
        a, b = self.shifted(A)[k].take(pairs.first), self.shifted(B)[k].take(pairs.second)
        shared = np.where((a > 0) == (b > 0), np.minimum(np.abs(a), np.abs(b)), 0.0)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if points:  # of (|a| + |b| − |a − b|) / 2
                half, apart = 0.5 * self.variance * adjoint, np.sign(a - b)
                by_ends = half * (np.sign(a) - apart), half * (np.sign(b) + apart)
                pairs.add(points, k, *pairs.sums(*by_ends, A, B))
            return np.array([adjoint @ shared])

        return self.variance * shared, pullback

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        return {"variance": Guess(scales.variance / scales.std[self.inputs[0]], scales.spread + 1)}


class NeuralNetwork(Anchored):
    """(2/π) arcsin(2u(x, x′) / √((1 + 2u(x, x))(1 + 2u(x′, x′)))), with u = bias + x·x′/ℓ².

    A hidden layer of infinitely many erf units (Rasmussen & Williams, eq. 4.29).
    """

    lengthscale: Any = parameter(per_column=True)
    bias: Any = parameter()

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs, labels = pairs_of(layout), self.categorical
        A, B = self.shifted(A), self.shifted(B)
        weights = np.broadcast_to(self.lengthscale**-2.0, len(labels))
        signs = np.where(labels, -1.0, 1.0)  # the indicators' dot product is 1 − mismatch
        metric = Metric(self.inputs, np.where(labels, MISMATCH, PRODUCT), signs * weights)
        squares = [np.where(labels[:, None], 1.0, X[self.inputs] ** 2) for X in (A, B)]
        norms = [0.5 + self.bias + weights @ each for each in squares]
        scale = (norms[0] ** -0.5).take(pairs.first) * (norms[1] ** -0.5).take(pairs.second)
        sine = (layout.sums(A, B, metric) + self.bias + weights @ labels) * scale
        correlation = np.arcsin(np.clip(sine, -1, 1, out=sine)) * (2 / np.pi)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            cosine = np.sqrt(np.maximum((1 - sine) * (1 + sine), 1e-16))
            by_sine = (2 / np.pi * self.variance) * adjoint / cosine
            by_u, by_log_norm = by_sine * scale, -0.5 * by_sine * sine
            by_logs = pairs.sums(by_log_norm, by_log_norm, A, B)
            by_a, by_b = (by / norm for by, norm in zip(by_logs, norms, strict=True))
            by_weights = signs * layout.pull_back(A, B, metric, by_u, points) + labels * by_u.sum()
            by_weights += squares[0] @ by_a + squares[1] @ by_b
            if points:
                for k, weight in zip(self.inputs[~labels], weights[~labels], strict=True):
                    pairs.add(points, k, 2 * weight * A[k] * by_a, 2 * weight * B[k] * by_b)
            return self.gradient(
                lengthscale=by_weights * weights * (-2 / self.lengthscale),
                bias=by_u.sum() + by_a.sum() + by_b.sum(),
                variance=adjoint @ correlation,
            )

        return self.variance * correlation, pullback

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        typical = np.sqrt(self.mean_squares(scales) * len(self.inputs))
        lengthscale = Guess(typical, 1.0, 2.0, rivals=(typical / 5, typical / 30))
        return super().suggest(scales) | {"lengthscale": lengthscale, "bias": Guess(1.0, 3.0)}


class AlongRange(OnColumns):
    """A kernel on one column, which knows the range that it works `between`: by default that of
    the rows that it is first fitted to, and 0 to 1 in a direct call."""

    between: Any = field(default=None, kw_only=True)
    numbers_only, column_count = True, 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.between is not None:
            ends = Fixed(self.between).value
            if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
                raise InputError(f"between must be a pair (low, high), not {self.between!r}.")
            self.__dict__["between"] = ends

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        return bound.changed(between=self.between or table.range(bound.inputs[0]))

    @property
    def span(self) -> float:
        return self.between[1] - self.between[0]


del CATALOGUE["AlongRange"]


class Gibbs(AlongRange):
    """√(2ℓℓ′/(ℓ² + ℓ′²)) exp(−(x − x′)²/(ℓ² + ℓ′²)), with a length scale ℓ(x) that varies.

    `lengthscale` lists it at evenly spaced knots, six by default, whose logarithms are blended
    smoothly (Rasmussen & Williams, eq. 4.32).
    """

    lengthscale: Any = parameter(per_column=True)
    variance: Any = parameter(kw_only=True)

    def bind(self, table: Columns) -> Self:
        knots = len(self.lengthscale) if np.ndim(self.lengthscale) else _KNOTS
        return super().bind(table).changed(lengthscale=self.lengthscale * np.ones(knots))

    def _blend(self, x: Array) -> tuple[Array, Array]:
        """The weight of each knot at each x, and the slope of log ℓ there."""
        knots, logs = np.arange(len(self.lengthscale))[:, None], np.log(self.lengthscale)
        rate = (len(knots) - 1) / self.span
        weights = softmax(4 * knots * ((x - self.between[0]) * rate - knots / 2), axis=0)
        return weights, 4 * rate * logs @ (weights * (knots - knots.T @ weights))

    def lengthscale_at(self, x: Any) -> Array:
        return np.exp(np.log(self.lengthscale) @ self._blend(np.ravel(x).astype(float))[0])

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs, k = pairs_of(layout), self.inputs[0]
        a, b = self.lengthscale_at(A[k]).take(pairs.first), self.lengthscale_at(B[k])[pairs.second]
        gap, inverse = A[k].take(pairs.first) - B[k].take(pairs.second), 1 / (a * a + b * b)
        r2 = np.minimum(gap * gap * inverse, 700.0)
        correlation = np.sqrt(2 * a * b * inverse) * np.exp(-r2)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            by_log = self.variance * adjoint * correlation
            common = (2 * r2 - 1) * inverse
            by_a, by_b = pairs.sums(*(by_log * (0.5 + common * s * s) for s in (a, b)), A, B)  # type: ignore[call-arg]
            (weights_a, slope_a), (weights_b, slope_b) = self._blend(A[k]), self._blend(B[k])
            if points:
                by_gap = -2 * by_log * gap * inverse
                pairs.add(points, k, *pairs.sums(by_gap, -by_gap, A, B))
                pairs.add(points, k, by_a * slope_a, by_b * slope_b)
            by_knots = (weights_a @ by_a + weights_b @ by_b) / self.lengthscale
            return self.gradient(lengthscale=by_knots, variance=adjoint @ correlation)

        return self.variance * correlation, pullback

    def axes(self) -> Axes:
        return {Axis(int(self.inputs[0])): self.variance * np.mean(self.lengthscale**-2.0)}

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        typical = scales.std[self.inputs[0]]
        rivals = (typical / 4, typical * min(16 / scales.X.shape[1], 0.1))
        return super().suggest(scales) | {"lengthscale": Guess(typical, 1.0, 2.0, rivals=rivals)}


class ChangePoint(AlongRange):
    """One function gives way to another about a `location`, by a sigmoid of this `width`:
    (1 − s)(1 − s′) before + s s′ after, with s = 1 / (1 + exp((location − x)/width)).
    """

    before: Kernel
    after: Kernel
    location: Any = parameter(positive=False)
    width: Any = parameter()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(part, Kernel) for part in self.parts):
            raise InputError("ChangePoint needs two kernels, as in ChangePoint(RBF(), Linear()).")

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return self.before, self.after

    def with_parts(self, parts: list[Kernel]) -> Self:
        return self.changed(before=parts[0], after=parts[1])

    def bind(self, table: Columns) -> Self:
        return super().bind(table).with_parts([part.bind(table) for part in self.parts])

    def frame(self, name: str) -> tuple[float, float]:
        return self.between[0], self.span / 50

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs, k = pairs_of(layout), self.inputs[0]
        z = [(X[k] - self.location) / self.width for X in (A, B)]
        gates = [expit(s * z[0])[pairs.first] * expit(s * z[1])[pairs.second] for s in (-1, 1)]
        (before, pull_before), (after, pull_after) = (p.evaluate(A, B, layout) for p in self.parts)
        before, after = before * gates[0], after * gates[1]

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            early, late = (pairs.sums(by, by, A, B) for by in (adjoint * before, adjoint * after))
            by_a, by_b = (
                (late[side] * expit(-z[side]) - early[side] * expit(z[side])) / self.width
                for side in (0, 1)
            )
            if points:
                pairs.add(points, k, by_a, by_b)
            own = [-by_a.sum() - by_b.sum(), -by_a @ z[0] - by_b @ z[1]]
            parts = pull_before(adjoint * gates[0], points), pull_after(adjoint * gates[1], points)
            return np.concatenate([own, *parts])

        return before + after, pullback

    def axes(self) -> Axes:
        along: Axes = {Axis(int(self.inputs[0])): self.size / self.span**2}
        return merged([(along, 1.0), *((part.axes(), 0.5) for part in self.parts)])

    def guesses(self, scales: Scales) -> list[Guess]:
        x, y = scales.X[self.inputs[0]], scales.y
        order = np.argsort(x, kind="stable")
        middles = (x[order][1:] + x[order][:-1]) / 2 if len(x) > 1 else x
        jumps = np.argsort(-np.abs(np.diff(y[order])), kind="stable")[:2]
        rivals = (*np.quantile(x, np.linspace(0.1, 0.9, 8)), *middles[jumps])
        low, high = min(x.min(), self.between[0]), max(x.max(), self.between[1])
        location = Guess(np.median(x), 50.0, lowest=low, highest=high, rivals=rivals)
        width = Guess(self.span / 200, spread=2.0)
        return [location, width, *(g for part in self.parts for g in part.guesses(scales))]
