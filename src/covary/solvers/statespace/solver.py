"""The state-space solver."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from covary.errors import InputError
from covary.kernels import CentredPeriodic, Kernel, Periodic
from covary.solvers.base import Gradient, Observations, Solver
from covary.solvers.statespace.features import Harmonics, shortest_lengthscale
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.ordering import Order
from covary.solvers.statespace.posterior import StateSpacePosterior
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
    unroll: ClassVar[bool] = True  # compile a loop for each small state, which takes seconds
    tolerance: float = TOLERANCE
    order: Order = field(default=Order(), init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.tolerance, float) or not 0 < self.tolerance <= 1e-3:
            raise InputError(
                f"tolerance must be above 0 and at most 0.001, not {self.tolerance!r}."
            )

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
        expand(kernel, self.tolerance)

    def lowest(self, owner: object, name: str) -> float:
        if isinstance(owner, Periodic | CentredPeriodic) and name == "lengthscale":
            return shortest_lengthscale(self.tolerance)
        return super().lowest(owner, name)

    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        planned, times = replace(self), data.X[expand(kernel, self.tolerance)[1]]
        object.__setattr__(planned, "order", self.order.of(times)[0])
        return planned

    def condition(self, kernel: Kernel, data: Observations) -> StateSpacePosterior:
        return StateSpacePosterior(Model(kernel, self.tolerance, self.unroll), data, self.order)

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
