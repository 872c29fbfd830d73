"""A search space. A row holds one number for each setting; a point is a row on the unit cube."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from covary.decide.dimensions import as_dimension
from covary.errors import InputError, choices, listing
from covary.numerics import Array

Params = dict[str, Any]


class Space:
    def __init__(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping) or not given or not all(type(n) is str for n in given):
            raise InputError(
                "The space must be a dict from names to ranges or choices, such as "
                f"{{'x': (0, 1), 'solvent': ['water', 'ethanol']}}, not {given!r}."
            )
        self.names, self.dimensions = list(given), []
        for name, dimension in given.items():
            try:
                self.dimensions.append(as_dimension(dimension))
            except InputError as error:
                raise InputError(f"The space's {name!r}: {error}") from None
        self.log, self.ordered, self.low, self.high = (
            np.array([getattr(dimension, name) for dimension in self.dimensions])
            for name in ("log", "ordered", "low", "high")
        )
        self.discrete = np.array([dimension.count < math.inf for dimension in self.dimensions])
        self.origin, end = self._scaled(np.array([d.ends for d in self.dimensions], float).T)
        self.width = end - self.origin

    def __len__(self) -> int:
        return len(self.names)

    @property
    def count(self) -> float:
        """Of its rows: infinite with a continuous setting."""
        return math.prod(float(dimension.count) for dimension in self.dimensions)

    def _scaled(self, rows: Array) -> Array:
        return np.log(rows, where=self.log, out=rows.astype(float))

    def points(self, rows: Array) -> Array:
        return (self._scaled(rows) - self.origin) / self.width

    def relaxed(self, points: Array) -> Array:
        """The rows, were every setting continuous and unbounded."""
        scaled = self.origin + points * self.width
        return np.exp(scaled, where=self.log, out=scaled)

    def rows(self, points: Array) -> Array:
        """The nearest that the space holds."""
        rows = np.clip(self.relaxed(points), self.low, self.high)
        rows = np.where(points <= 0, self.low, np.where(points >= 1, self.high, rows))
        for k in np.flatnonzero(self.discrete):
            dimension = self.dimensions[k]
            rows[:, k] = dimension.at(dimension.position(rows[:, k]))
        return rows

    def grid(self) -> Array:
        axes = [dimension.at(np.arange(float(dimension.count))) for dimension in self.dimensions]
        rows, repeats = np.empty((int(self.count), len(axes))), 1
        for k, axis in enumerate(axes):
            rows[:, k], repeats = np.resize(axis.repeat(repeats), len(rows)), repeats * len(axis)
        return rows

    def neighbours(self, row: Array) -> Array:
        """The rows that differ in one discrete setting: by any label, or by 1, 2, 4… steps."""
        found = [row[None]]
        for k in np.flatnonzero(self.discrete):
            dimension = self.dimensions[k]
            if dimension.ordered:
                steps = 2.0 ** np.arange(int(dimension.count).bit_length())
                positions = dimension.position(row[k : k + 1]) + np.concatenate([-steps, steps])
            else:
                positions = np.arange(float(dimension.count))
            found.append(np.tile(row, (len(positions), 1)))
            found[-1][:, k] = dimension.at(positions)
        return np.vstack(found)

    def params(self, row: Array) -> Params:
        settings = zip(self.names, self.dimensions, row.tolist(), strict=True)
        return {name: dimension.value(number) for name, dimension, number in settings}

    def row(self, params: Any) -> Array:
        """A past run may lie outside the bounds: it still tells of the function."""
        if not hasattr(params, "keys"):
            raise InputError(f"Give the settings as a dict of {listing(self.names)}: {params!r}.")
        params = dict(params)
        if unknown := [name for name in params if name not in self.names]:
            raise InputError(f"The space has no {unknown[0]!r}. {choices(unknown[0], self.names)}")
        if absent := [name for name in self.names if name not in params]:
            raise InputError(f"The settings lack {listing(absent)}. Give a value for each.")
        row = np.empty(len(self))
        for k, name in enumerate(self.names):
            try:
                row[k] = self.dimensions[k].number(params[name])
            except InputError as error:
                raise InputError(f"The setting {name!r}: {error}") from None
        return row
