"""Increasing transforms of the target or of an input, under which a GP fits better."""

from typing import Any

import numpy as np

from covary.numerics import Array
from covary.parameters import Guess, Parametrised, parameter


class Warp(Parametrised):
    """The identity, and the contract of the others."""

    def forward(self, x: Array) -> Array:
        return x

    def inverse(self, w: Array) -> Array:
        return w

    def log_slope(self, x: Array) -> Array:
        return np.zeros_like(x)

    def pull_back(self, x: Array, by_warped: Array, by_log_slope: Array | float) -> list[float]:
        """The gradient for `values` of by_warped · forward(x) + by_log_slope · log_slope(x)."""
        return []

    def guesses(self, x: Array) -> list[Guess]:
        return []

    def __bool__(self) -> bool:
        return type(self) is not Warp


class Log(Warp):
    """The natural logarithm, which gives no probability to values at or below zero."""

    def forward(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(x, 0))

    def inverse(self, w: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(w)

    def log_slope(self, x: Array) -> Array:
        return -np.log(np.where(x <= 0, 1.0, x))

    def __str__(self) -> str:
        return "log"


class ShiftedLog(Warp):
    """low + span · log(1 + (eᵇ − 1) u) / b with u = (x − low) / span: the data's range onto itself.

    The bend b is the log of the ratio of the slopes at the two ends: 0 is a straight line,
    above 0 draws in a long right tail, and below 0 a long left one. Once the slope has halved or
    doubled again beyond the data it goes on straight, so it covers the whole real line.
    """

    low: float
    span: float
    bend: Any = parameter(positive=False)
    SPREAD = 2.0  # of the prior on the bend

    @classmethod
    def over(cls, x: Array) -> ShiftedLog:
        return cls(float(x.min()), float(np.ptp(x)))

    def _shape(self) -> tuple[float, float, float, float]:
        """b, eᵇ − 1, and the range of (eᵇ − 1) u in which the curve is a logarithm."""
        b = self.bend if abs(self.bend) > 1e-6 else 1e-6
        stretch = float(np.expm1(b))
        return b, stretch, (min(stretch, 0) - 1) / 2, 2 * max(stretch, 0) + 1

    def forward(self, x: Array) -> Array:
        b, stretch, lowest, highest = self._shape()
        v = (x - self.low) * (stretch / self.span)
        inside = np.minimum(np.maximum(v, lowest), highest)
        return self.low + (np.log1p(inside) + (v - inside) / (1 + inside)) * (self.span / b)

    def inverse(self, w: Array) -> Array:
        b, stretch, lowest, highest = self._shape()
        log = (w - self.low) * (b / self.span)
        inside = np.clip(log, np.log1p(lowest), np.log1p(highest))
        v = np.expm1(inside)
        return self.low + (v + (log - inside) * (1 + v)) * (self.span / stretch)

    def log_slope(self, x: Array) -> Array:
        b, stretch, lowest, highest = self._shape()
        v = np.clip((x - self.low) * (stretch / self.span), lowest, highest)
        return np.log(stretch / b) - np.log1p(v)

    def pull_back(self, x: Array, by_warped: Array, by_log_slope: Array | float) -> list[float]:
        b, stretch, lowest, highest = self._shape()
        v = (x - self.low) * (stretch / self.span)
        inside = np.minimum(np.maximum(v, lowest), highest)
        growth = (1 + stretch) / stretch  # d log(eᵇ − 1) / db
        by_log = v * growth / (1 + inside)
        by_log_inside = by_log
        if (v != inside).any():  # rows added by `update`; the outer knee moves with b
            moves = (inside == highest) if b > 0 else (inside == lowest)
            by_log_inside = np.where(v == inside, by_log, moves)
            by_log = by_log - by_log_inside * (v - inside) / (1 + inside)
        total = by_warped @ (self.span * by_log - (self.forward(x) - self.low)) / b
        if np.any(by_log_slope):
            total += np.sum(by_log_slope * (growth - 1 / b - by_log_inside))
        return [total]

    def guesses(self, x: Array) -> list[Guess]:
        # As the pole nears the data, the curve bends about a few extreme values alone, and the
        # Jacobian of a tied one grows without end. So it keeps off by half the outer tenth's width.
        ordered, ends = np.sort(x), []
        for away in (ordered - ordered[0], ordered[-1] - ordered[::-1]):
            ends.append(max(away[len(x) // 10], away[np.argmax(away > 0)], 1e-9 * self.span))
        highest, lowest = np.log1p(2 * self.span / np.array(ends))
        return [Guess(0.0, spread=self.SPREAD, lowest=-lowest, highest=highest)]

    def __str__(self) -> str:
        pole = self.low - self.span / self._shape()[1]
        if self.bend < 0:
            return f"−log({pole:.6g} − value)"
        return f"log(value {'−' if pole > 0 else '+'} {abs(pole):.6g})"


class Warps(Parametrised):
    """The warp of the target, and those of the inputs at `positions`."""

    target: Warp = Warp()
    positions: tuple[int, ...] = ()
    inputs: tuple[Warp, ...] = ()

    @property
    def parts(self) -> tuple[Warp, ...]:
        return self.target, *self.inputs

    def with_parts(self, parts: list[Warp]) -> Warps:
        return self.changed(target=parts[0], inputs=tuple(parts[1:]))

    def points(self, X: Array) -> Array:
        """X, which has one row an input, on the warped scale."""
        if self.inputs:
            X = X.copy()
            for position, warp in zip(self.positions, self.inputs, strict=True):
                X[position] = warp.forward(X[position])
        return X

    def __bool__(self) -> bool:
        return bool(self.target or self.inputs)
