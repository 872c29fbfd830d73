"""Coordinates in which near points are those that a kernel makes alike.

A kernel lists the axes along which it varies, each with a weight: roughly the variance of
f(x) − f(x′) for a unit squared step. Terms that share an axis add their weights.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary.numerics import Array, Indices

_GOLDEN = (5**0.5 - 1) / 2


class Axis(NamedTuple):
    column: int
    categorical: bool = False
    period: float | None = None

    @property
    def inputs(self) -> tuple[int, ...]:
        return (self.column,)

    def embed(self, X: Array) -> Array:
        x = X[self.column]
        if self.period:
            angle = np.fmod(x, self.period) * (2 * np.pi / self.period)
            return np.array([np.cos(angle), np.sin(angle)])
        if self.categorical:  # scattered on a sphere, so that any two levels are about 1 apart
            turn, tilt = 2 * np.pi * _GOLDEN * x, np.sqrt(2) * np.pi * x
            return 0.6 * np.array([np.cos(turn), np.sin(turn), np.cos(tilt)])
        return x[None]


@dataclass(frozen=True)
class MappedAxis:
    """An axis of the points that `mapping(X[inputs], *settings)` gives."""

    axis: Axis | MappedAxis
    mapping: Callable[..., Array]
    inputs: tuple[int, ...]
    settings: tuple[float, ...] = ()

    def embed(self, X: Array) -> Array:
        return self.axis.embed(self.mapping(X[list(self.inputs)], *self.settings))


Axes = dict[Axis | MappedAxis, float]


def merged(parts: Iterable[tuple[Axes, float]]) -> Axes:
    """The sum of several sets of axes, each times a factor."""
    total: Axes = {}
    for axes, factor in parts:
        for axis, weight in axes.items():
            total[axis] = total.get(axis, 0.0) + factor * weight
    return total


def embed(axes: Axes, X: Array) -> Array:
    """One row a coordinate, one column a point."""
    rows = [axis.embed(X) * np.sqrt(weight) for axis, weight in axes.items()]
    return np.vstack(rows) if rows else np.zeros((1, X.shape[1]))


def column_weights(axes: Axes, X: Array) -> Array:
    """For each column, the variance of the embedded points when that column alone varies."""
    weights, middle = np.zeros(len(X)), X.mean(axis=1)
    points = np.repeat(middle[:, None], X.shape[1], axis=1)
    for axis, weight in axes.items():
        for column in axis.inputs:
            points[column] = X[column]
            weights[column] += weight * axis.embed(points).var(axis=1).sum()
            points[column] = middle[column]
    return weights


def bisect(members: Indices, places: Array, most: int) -> list[Indices]:
    """Compact groups of at most `most` places (one a row), by halving the widest coordinate."""
    if len(members) <= most:
        return [members]
    here, half = places[members], len(members) // 2
    members = members[np.argpartition(here[:, here.var(axis=0).argmax()], half)]
    return bisect(members[:half], places, most) + bisect(members[half:], places, most)
