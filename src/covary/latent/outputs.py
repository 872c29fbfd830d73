"""A table's columns as the outputs of a GPLVM, and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from covary.errors import InputError
from covary.latent.layer import checked
from covary.numerics import Array, Indices
from covary.numerics.memory import require_memory
from covary.tables.features import Features
from covary.tables.frames import MOST_COLUMNS
from covary.tables.schema import Input


@dataclass(frozen=True)
class Outputs:
    """Numbers and dates, then a 0/1 for each label, centred and scaled. Constants are left out."""

    inputs: tuple[Input, ...]
    centre: Array
    scale: Array  # 0 for a constant

    @classmethod
    def learn(cls, inputs: tuple[Input, ...], points: Array, standardize: bool) -> Self:
        """A category's labels share a scale, so that it counts as much as one number."""
        if sum(len(column.levels) or 1 for column in inputs) > MOST_COLUMNS:
            widest = max(inputs, key=lambda column: len(column.levels))
            raise InputError(
                f"Each label counts as a column, and {MOST_COLUMNS:,} is the most. Group the "
                f"{len(widest.levels):,} labels of column {widest.name!r}, or drop it."
            )
        features = Features(inputs, 1)
        raw = np.ma.masked_invalid(_expanded(features, points))
        varies = (raw.max(axis=1) > raw.min(axis=1)).filled(False)
        if not varies.any():
            raise InputError("No column of X varies, so there is nothing to embed. Add columns.")
        variance = raw.var(axis=1).filled(0) * varies
        for span in features.spans.values():
            variance[span] = variance[span].sum()
        scale = np.sqrt(variance if standardize else variance[varies].mean()) * varies
        return cls(
            inputs, np.where(varies, raw.mean(axis=1).filled(0), raw.max(axis=1).filled(0)), scale
        )

    @cached_property
    def features(self) -> Features:
        return Features(self.inputs, 1)

    @cached_property
    def varying(self) -> Indices:
        return np.flatnonzero(self.scale)

    @cached_property
    def owners(self) -> Indices:
        """The input of each output."""
        labelled = [k for k, span in self.features.spans.items() for _ in span]
        return np.array(self.features.numbers + labelled)[self.varying]

    def read(self, points: Array) -> Array:
        """One row a point, with NaN for an empty cell or a label that the fit never saw."""
        kept = self.varying
        raw = _expanded(self.features, points)[kept].T
        return np.ascontiguousarray((raw - self.centre[kept]) / self.scale[kept])

    def points(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Values as the schema reads them, and their standard deviations.

        A category gets its likeliest label, and NaN for a spread. An unused column gets NaN.
        """
        kept, numbers = self.varying, self.features.numbers
        raw, spread = np.tile(self.centre, (len(mean), 1)), np.zeros((len(mean), len(self.scale)))
        raw[:, kept] += self.scale[kept] * mean
        spread[:, kept] = self.scale[kept] * np.sqrt(variance)
        values, std = np.full((2, len(self.inputs), len(mean)), np.nan)
        values[numbers], std[numbers] = raw.T[: len(numbers)], spread.T[: len(numbers)]
        for k, span in self.features.spans.items():
            values[k] = np.where(
                np.array(self.inputs[k].levels) == "", -np.inf, raw[:, span]
            ).argmax(axis=1)
        return values, std

    def describe(self) -> dict[str, Any]:
        return {"centre": self.centre, "scale": self.scale}

    @classmethod
    def restore(cls, stored: dict[str, Any], inputs: tuple[Input, ...]) -> Self:
        shape = (Features(inputs, 1).width,)
        return cls(inputs, *checked(stored, centre=shape, scale=shape))


def _expanded(features: Features, points: Array) -> Array:
    require_memory(4.0 * features.width * points.shape[1], "This table", "Pass fewer rows.")
    raw = np.array(features(points))
    for k, span in features.spans.items():
        known = np.flatnonzero(np.array(features.inputs[k].levels) != "")
        raw[span.start : span.stop, ~np.isin(points[k], known)] = np.nan
    return raw
