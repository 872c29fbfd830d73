"""A stand-in evidence for learning: patches of near rows, each exact, taken as independent.

A smooth function of many columns shows itself only to hundreds of rows at once. Hyperparameters
that suit thirty neighbours are then far from those that suit exact inference.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from covary.kernels import Kernel
from covary.kernels.geometry import bisect
from covary.numerics import Indices
from covary.numerics.threads import parallel_map
from covary.solvers.base import Gradient, Observations, Posterior, Solver
from covary.solvers.dense import Dense
from covary.solvers.vecchia import Vecchia

_MOST_ROWS = 1800  # in a patch
_ENOUGH_ROWS = 10_000  # in all; they stand for the rest


@dataclass(frozen=True, eq=False)
class Patches(Solver):
    patches: list[Indices] = field(default_factory=list)

    name = "exact patches"
    exact = False
    slack = 3e-4  # its peak lies further than that from the exact one

    def check(self, kernel: Kernel, rows: int) -> None:
        pass

    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        patches = bisect(np.arange(len(data)), kernel.coordinates(data.X).T, _MOST_ROWS)
        count = min(len(patches), 2 * round(_ENOUGH_ROWS / len(patches[0]) / 2))
        chosen = (np.arange(count) + 0.5) * len(patches) / count
        return replace(self, patches=[patches[int(i)] for i in chosen])

    def for_predicting(self) -> Solver:
        return Vecchia()

    def condition(self, kernel: Kernel, data: Observations) -> Posterior:
        raise NotImplementedError("patches only learn")

    def _weight(self, data: Observations) -> float:
        return len(data) / sum(map(len, self.patches))

    def log_evidence(self, kernel: Kernel, data: Observations) -> float:
        values = parallel_map(lambda p: Dense().log_evidence(kernel, data.take(p)), self.patches)
        return self._weight(data) * sum(values)

    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        parts = parallel_map(lambda p: Dense().evidence(kernel, data.take(p), inputs), self.patches)
        by, weight = Gradient.zeros(kernel, data, inputs), self._weight(data)
        for rows, (_, part) in zip(self.patches, parts, strict=True):
            by.kernel[:] += weight * part.kernel
            by.noise[rows], by.y[rows] = weight * part.noise, weight * part.y
            if by.X is not None and part.X is not None:
                by.X[:, rows] = weight * part.X
        return weight * sum(value for value, _ in parts), by
