"""The kernel of Bayesian linear regression."""

from typing import Any

import numpy as np

from covary.kernels.base import ColumnKernel, Pullback
from covary.kernels.columns import Scales
from covary.kernels.layouts import Layout, Metric, PointGradients
from covary.kernels.pair_loops import MISMATCH, PRODUCT
from covary.numerics import Array
from covary.parameters import Guess, parameter


class Linear(ColumnKernel):
    """x·x′. A category counts as its indicator columns."""

    variance: Any = parameter()

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        # The indicators' dot product is 1 − mismatch.
        terms = np.where(self.categorical, MISMATCH, PRODUCT)
        signs = np.where(self.categorical, -1.0, 1.0)
        dot = layout.sums(A, B, Metric(self.inputs, terms, signs))
        dot += self.categorical.sum()

        def pullback(adjoint: Array, points: PointGradients | None) -> Array:
            if points:
                scaled = Metric(self.inputs, terms, self.variance * signs)
                layout.pull_back(A, B, scaled, adjoint, points)
            return np.array([adjoint @ dot])

        return self.variance * dot, pullback

    def suggest(self, scales: Scales) -> dict[str, Guess]:
        square = np.where(self.categorical, 1.0, scales.std[self.inputs] ** 2).sum()
        return {"variance": Guess(scales.variance / square, scales.spread + 1)}
