"""A kernel on coordinates that are worked out from two columns: turned ones, or on a sphere."""

from dataclasses import field, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from covary.errors import InputError
from covary.kernels.base import CATALOGUE, ColumnKernel, Kernel, OnColumns, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.geometry import Axes, MappedAxis
from covary.kernels.layouts import Layout, PointGradients
from covary.kernels.stationary import Matern
from covary.numerics import Array
from covary.parameters import Guess, parameter

_DEGREE = np.pi / 180


class Mapped(OnColumns):
    """`kernel` sees only the new coordinates, which are `mapping(X[inputs], *settings)`."""

    kernel: Kernel = field(default_factory=Matern)
    numbers_only, column_count = True, 2
    coordinate_names: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.kernel, Kernel):
            raise InputError(f"{type(self).__name__} takes a kernel first, not {self.kernel!r}.")

    @staticmethod
    def mapping(X: Array, setting: float) -> Array:
        raise NotImplementedError

    @property
    def setting(self) -> float:
        raise NotImplementedError

    def pull_points(self, X: Array, by_mapped: Array) -> tuple[Array, Array]:
        """The gradients for its own parameters, and for X."""
        raise NotImplementedError

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return (self.kernel,)

    def with_parts(self, parts: list[Kernel]) -> Self:
        return self.changed(kernel=parts[0])

    def bind(self, table: Columns) -> Self:
        inner = Columns(self.coordinate_names, (False,) * len(self.coordinate_names))
        return super().bind(table).changed(kernel=self.kernel.bind(inner))

    def _mapped(self, X: Array) -> Array:
        return self.mapping(X[self.inputs], self.setting)

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        here = self._mapped(A)
        there = here if B is A else self._mapped(B)
        values, inner = self.kernel.evaluate(here, there, layout)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if not (points or self.domains):
                return inner(adjoint, None)
            by_mapped, own = (np.zeros_like(here), np.zeros_like(there)), 0.0
            by_kernel = inner(adjoint, by_mapped)
            for side, X in enumerate((A, B)):
                by_own, by_X = self.pull_points(X[self.inputs], by_mapped[side])
                own += by_own  # type: ignore[assignment]
                if points:
                    points[side][self.inputs] += by_X
            return np.r_[own, by_kernel]

        return values, pullback

    def axes(self) -> Axes:
        where = self.mapping, tuple(self.inputs.tolist()), (self.setting,)
        return {MappedAxis(axis, *where): weight for axis, weight in self.kernel.axes().items()}

    def guesses(self, scales: Scales) -> list[Guess]:
        inner = self.kernel.guesses(replace(scales, X=self._mapped(scales.X)))
        return [*super().guesses(scales), *inner]


del CATALOGUE["Mapped"]


class Rotated(Mapped):
    """A kernel on axes that are turned by `angle` degrees, from the first column to the second.

    Its two length scales are then those `along` that direction and `across` it.
    """

    angle: Any = parameter(positive=False)
    coordinate_names = ("along", "across")

    @staticmethod
    def mapping(X: Array, setting: float) -> Array:
        cos, sin = np.cos(setting * _DEGREE), np.sin(setting * _DEGREE)
        return np.array([cos * X[0] + sin * X[1], cos * X[1] - sin * X[0]])

    @property
    def setting(self) -> float:
        return self.angle

    def pull_points(self, X: Array, by_mapped: Array) -> tuple[Array, Array]:
        by_X = self.mapping(by_mapped, -self.angle)
        return np.array([_DEGREE * (by_X[0] @ X[1] - by_X[1] @ X[0])]), by_X

    def frame(self, name: str) -> tuple[float, float]:
        return 0.0, 30.0

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        return {"angle": Guess(0.0, spread=5.0, rivals=(30.0, 60.0))}


class Geographic(Mapped):
    """A kernel on the straight-line distance through a sphere, between points given as latitude
    and longitude in degrees. Length scales are in the unit of `radius`: by default, kilometres.

    Any kernel is a covariance in that distance, which most are not along a great circle.
    """

    radius: float = 6371.0088
    coordinate_names = ("x", "y", "z")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.radius, Real) and 0 < self.radius < np.inf):
            raise InputError(f"radius must be a number above 0, not {self.radius!r}.")
        self.__dict__["radius"] = float(self.radius)

    def suitable_columns(self, table: Columns) -> list[int]:
        """Those whose names say which is which, if there are such."""
        named = [
            [k for k, name in enumerate(table.names) if name.casefold().strip() in words]
            for words in (("lat", "latitude"), ("lon", "long", "lng", "longitude"))
        ]
        found = all(len(each) == 1 for each in named)
        return [each[0] for each in named] if found else super().suitable_columns(table)

    def bind(self, table: Columns) -> Self:
        bound = super().bind(table)
        if np.abs(table.range(bound.inputs[0])).max() > 90.5:
            raise InputError(
                f"Geographic takes latitude first, and {table.names[bound.inputs[0]]!r} goes "
                "beyond 90 degrees. Name the columns as columns=[latitude, longitude]."
            )
        return bound.changed(kernel=_isotropic(bound.kernel))

    @staticmethod
    def mapping(X: Array, setting: float) -> Array:
        cos, sin = np.cos(X * _DEGREE), np.sin(X * _DEGREE)
        return setting * np.array([cos[0] * cos[1], cos[0] * sin[1], sin[0]])

    @property
    def setting(self) -> float:
        return self.radius

    def pull_points(self, X: Array, by_mapped: Array) -> tuple[Array, Array]:
        (by_x, by_y, by_z), cos, sin = by_mapped, np.cos(X * _DEGREE), np.sin(X * _DEGREE)
        north = by_z * cos[0] - sin[0] * (by_x * cos[1] + by_y * sin[1])
        east = cos[0] * (by_y * cos[1] - by_x * sin[1])
        return np.empty(0), self.radius * _DEGREE * np.array([north, east])


def _isotropic(kernel: Any) -> Any:
    """With one value for all three coordinates, wherever the user gave none."""
    unset = [name for name, param in kernel.params.items() if param.value is None]
    shared = {
        name: float(np.mean(getattr(kernel, name)))
        for name in unset
        if isinstance(kernel, ColumnKernel)
    }
    return kernel.changed(**shared).with_parts([_isotropic(part) for part in kernel.parts])
