"""A deep GP: hidden layers that each shift the inputs, and a top layer that predicts from them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covary.kernels.columns import Columns
from covary.latent.layer import Layer, checked
from covary.numerics import Array, Indices


@dataclass(frozen=True)
class Network:
    """y = level + top(h) + noise, where each hidden layer g turns h into h + units · g(h).

    Only the inputs in `moved` are shifted. The others, such as categories, reach every layer as
    they are. So all the layers work in the user's units.
    """

    layers: tuple[Layer, ...]
    moved: Indices
    units: Array
    level: float
    noise: float

    @property
    def hidden(self) -> tuple[Layer, ...]:
        return self.layers[:-1]

    @property
    def top(self) -> Layer:
        return self.layers[-1]

    def shifted(self, X: Array, outputs: Array) -> Array:
        """The points after a hidden layer with these outputs, one row a point."""
        X = X.copy()
        X[self.moved] += (self.units * outputs).T
        return X

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"layers": [layer.describe() for layer in self.layers]}

    @classmethod
    def restore(cls, stored: dict[str, Any], columns: Columns) -> Self:
        moved = np.arange(len(columns.names))[stored["moved"]]
        units, level, noise = checked(stored, units=(len(moved),), level=(), noise=())
        *hidden, top = stored["layers"]
        layers = [Layer.restore(layer, columns, len(moved), shared=False) for layer in hidden]
        layers.append(Layer.restore(top, columns, 1, shared=False))
        return cls(tuple(layers), moved, units, float(level), float(noise))
