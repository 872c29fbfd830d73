"""Kernels that are written as a formula in the two points of a pair."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.kernels.base import CATALOGUE, ColumnKernel, Pullback
from covary.kernels.layouts import Layout, PointGradients
from covary.kernels.pairs import pairs_of
from covary.numerics import Array

_STEP = 1e-5


class Pairwise(ColumnKernel):
    """A subclass gives only its `formula`, and any parameters of that formula as fields.

    The gradients are central differences, so each parameter costs two more evaluations.
    """

    def formula(self, a: Array, b: Array) -> Array:
        """The covariance over `variance`. a and b have a row a column, and a column a pair."""
        raise NotImplementedError

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        pairs = pairs_of(layout)
        a, b = A[self.inputs].take(pairs.first, axis=1), B[self.inputs].take(pairs.second, axis=1)
        shape = self.formula(a, b)

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            scaled, by_name = self.variance * adjoint, {"variance": adjoint @ shape}
            for name in self.domains.keys() - {"variance"}:
                by_name[name] = self._by_parameter(name, lambda k: scaled @ k.formula(a, b))
            for j in np.flatnonzero(~self.categorical) if points else ():
                unit = np.ptp(np.r_[A[self.inputs[j]], B[self.inputs[j]]]) or 1.0
                step = np.zeros((len(a), 1))
                step[j] = _STEP * unit / 10
                by_a = (self.formula(a + step, b) - self.formula(a - step, b)) / (2 * step[j])
                by_b = (self.formula(a, b + step) - self.formula(a, b - step)) / (2 * step[j])
                pairs.add(points, self.inputs[j], *pairs.sums(scaled * by_a, scaled * by_b, A, B))  # type: ignore[arg-type]
            return self.gradient(**by_name)

        return self.variance * shape, pullback

    def _by_parameter(self, name: str, total: Callable[[Any], float]) -> Array:
        value = np.array(getattr(self, name))
        sizes = np.where(self.domains[name].positive & (value > 0), value, self.frame(name)[1])
        steps = np.diag(_STEP * sizes.ravel())
        shaped = [step.reshape(value.shape) for step in steps]
        ups, downs = (
            [total(self.changed(**{name: (value + sign * step)[()]})) for step in shaped]
            for sign in (1, -1)
        )
        return np.subtract(ups, downs) / (2 * steps.diagonal())


del CATALOGUE["Pairwise"]
