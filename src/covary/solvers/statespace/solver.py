"""The state-space solver."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from covary.errors import InputError
from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.solvers.base import Gradient, Observations, Solver
from covary.solvers.statespace.features import Harmonics
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.posterior import StateSpacePosterior, is_sorted
from covary.solvers.statespace.terms import expand

TOLERANCE = 1e-6


@dataclass(frozen=True)
class StateSpace(Solver):
    """Exact in O(n) for a kernel on one column, with time in proportion to `state_size` squared.

    It takes sums of Matern (ν ≤ 5/2), DampedOscillator, Constant, Linear and Periodic terms. A
    product may pair one of the first two with one of the last two. Periodic becomes a cosine
    series, whose error is about `tolerance` times the term's variance; `budget` states it.
    """

    name = "statespace"
    tolerance: float = TOLERANCE
    order: Indices | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.tolerance, float) or not 0 < self.tolerance < 1:
            raise InputError(f"tolerance must be above 0 and below 1, not {self.tolerance!r}.")

    @staticmethod
    def supports(kernel: Kernel) -> bool:
        try:
            StateSpace().check(kernel, 0)
        except InputError:
            return False
        return True

    @staticmethod
    def state_size(kernel: Kernel, tolerance: float = TOLERANCE) -> int:
        """It grows as a periodic term's length scale shrinks."""
        return sum(term.size for term in expand(kernel, tolerance)[0])

    def check(self, kernel: Kernel, rows: int) -> None:
        Model(kernel, self.tolerance)

    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        planned, order = replace(self), self._order(data.X[expand(kernel, self.tolerance)[1]])
        object.__setattr__(planned, "order", None if isinstance(order, slice) else order)
        return planned

    def _order(self, times: Array) -> Indices | slice:
        """The planned order, after a check that is far cheaper than a sort."""
        if is_sorted(times):
            return slice(None)
        if (
            self.order is not None
            and len(self.order) == len(times)
            and is_sorted(times[self.order])
        ):
            return self.order
        return np.argsort(times, kind="stable")

    def condition(self, kernel: Kernel, data: Observations) -> StateSpacePosterior:
        model = Model(kernel, self.tolerance)
        return StateSpacePosterior(kernel, data, model, self._order(data.X[model.column]))

    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        posterior = self.condition(kernel, data)
        return posterior.trend.log_evidence, posterior.gradient(inputs)

    def budget(self, kernel: Kernel) -> str:
        features = [term.features for term in expand(kernel, self.tolerance)[0]]
        series = [each for each in features if isinstance(each, Harmonics)]
        if not series:
            return "exact"
        counts = " + ".join(str(each.harmonics) for each in series)
        error = max(each.error for each in series)
        return f"{counts} harmonics, within {error:.1g} of a periodic term's variance"
