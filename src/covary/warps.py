"""Increasing transforms of the target or of an input, under which a GP fits better."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.numerics import Array, Mask, shifted_log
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

    def _each(self, loop: Callable[..., None], x: Array) -> Array:
        out = np.array(x, dtype=float, order="C")
        loop(out.reshape(-1), *self._numbers)
        return out[()]

    @property
    def _numbers(self) -> tuple[float, float, float]:
        return float(self.low), float(self.span), float(self.bend)

    def forward(self, x: Array) -> Array:
        return self._each(shifted_log.forward, x)

    def inverse(self, w: Array) -> Array:
        return self._each(shifted_log.inverse, w)

    def log_slope(self, x: Array) -> Array:
        return self._each(shifted_log.log_slope, x)

    def pull_back(self, x: Array, by_warped: Array, by_log_slope: Array | float) -> list[float]:
        packed = np.empty((3, len(x)))  # one layout, so that it compiles once
        packed[0], packed[1], packed[2] = x, by_warped, by_log_slope
        return [shifted_log.pull_back(packed[0], *self._numbers, packed[1], packed[2])]

    def guesses(self, x: Array) -> list[Guess]:
        # As the pole nears the data, the curve bends about a few extreme values alone, and the
        # Jacobian of a tied one grows without end. So it keeps off by half the outer tenth's width.
        ordered, ends = np.sort(x), []
        for away in (ordered - ordered[0], ordered[-1] - ordered[::-1]):
            ends.append(max(away[len(x) // 10], away[np.argmax(away > 0)], 1e-9 * self.span))
        highest, lowest = np.log1p(2 * self.span / np.array(ends))
        return [Guess(0.0, spread=self.SPREAD, lowest=-lowest, highest=highest)]

    def __str__(self) -> str:
        pole = self.low - self.span / np.expm1(self.bend or 1e-6)
        if self.bend < 0:
            return f"−log({pole:.6g} − value)"
        return f"log(value {'−' if pole > 0 else '+'} {abs(pole):.6g})"


class FencedLog(ShiftedLog):
    """The same curve over the bulk of the values, and a slope of 1 beyond them.

    An outlier is then as far out under any bend, so it has no say in the bend, and heavy tails do
    not drag the mean to one side.
    """

    @staticmethod
    def bulk(x: Array) -> Array:
        """The values up to four times as far beyond a quartile as the outer tenth begins. For a
        normal that is three standard deviations, and on the long side of a skew it is more."""
        low, lower, upper, high = np.quantile(x, [0.1, 0.25, 0.75, 0.9])
        return x[(lower - 4 * (lower - low) <= x) & (x <= upper + 4 * (high - upper))]

    def _inside(self, x: Array) -> Array:
        return np.clip(x, self.low, self.low + self.span)

    def _is_inside(self, x: Array) -> Mask:
        return np.abs(x - self._inside(x)) <= 1e-12 * self.span  # low + span may round downward

    def forward(self, x: Array) -> Array:
        return super().forward(inside := self._inside(x)) + (x - inside)

    def inverse(self, w: Array) -> Array:
        return super().inverse(inside := self._inside(w)) + (w - inside)

    def log_slope(self, x: Array) -> Array:
        return np.where(self._is_inside(x), super().log_slope(x), 0.0)

    def pull_back(self, x: Array, by_warped: Array, by_log_slope: Array | float) -> list[float]:
        return super().pull_back(
            self._inside(x), by_warped, np.where(self._is_inside(x), by_log_slope, 0.0)
        )

    def guesses(self, x: Array) -> list[Guess]:
        return super().guesses(np.where(self._is_inside(x), x, np.median(self._inside(x))))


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
