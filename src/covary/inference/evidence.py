"""The log evidence as a function of θ."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from covary.inference.process import Rows
from covary.inference.space import Space
from covary.numerics import Array
from covary.numerics.threads import parallel_map, thread_count
from covary.solvers.base import Posterior, Solver

# With fewer rows the interpreter's lock makes threads a loss. With more, one job fills them all.
_SIDE_BY_SIDE = range(180, 2500)


@dataclass(frozen=True)
class Evidence:
    """It is a density of the targets in the user's units: it includes the warp's Jacobian."""

    space: Space
    rows: Rows
    solver: Solver

    def each[Item, Result](
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> list[Result]:
        """Do a job of about one evaluation's size for each item, side by side where that pays."""
        if len(self.rows) in _SIDE_BY_SIDE:
            return parallel_map(function, items)
        return [function(item) for item in items]

    @property
    def count(self) -> int:
        """Of the rows. `rows` is only a sample where they are spread over a cluster."""
        return len(self.rows)

    @property
    def work(self) -> int:
        """About the rows of an exact posterior that costs as much as this one."""
        return len(self.rows)

    @property
    def chains_at_once(self) -> int:
        return thread_count() if len(self.rows) in _SIDE_BY_SIDE else 1

    def planned(self, theta: Array, revise: bool = False) -> Evidence:
        """With the solver made ready for these rows, at this θ."""
        process = self.space.process(theta)
        solver = self.solver.plan(process.kernel, process.observations(self.rows), revise)
        return replace(self, solver=solver)

    def posterior(self, theta: Array) -> Posterior:
        process = self.space.process(theta)
        return self.solver.condition(process.kernel, process.observations(self.rows))

    def extended(self, theta: Array, posterior: Posterior) -> Posterior:
        """From the posterior given the first of these rows."""
        return posterior.extended(self.space.process(theta).observations(self.rows), self.solver)

    def enriched(self, theta: Array, poorer: Posterior) -> Posterior:
        """From the posterior that a solver with a smaller budget gave."""
        return poorer.extended(poorer.data, self.solver)

    def precise(self) -> Evidence:
        """The same, without the shortcuts that a search can afford."""
        return self

    def rough(self) -> Evidence:
        """The same, with them."""
        return self

    def remember(self, posterior: Posterior) -> None:
        """Let the search for later posteriors, if there is one, start from this."""

    def inherit(self, other: Evidence) -> None:
        """The same, from where the search of a like model on the same rows has got to."""

    def value(self, theta: Array, posterior: Posterior | None = None) -> float:
        process = self.space.process(theta)
        if posterior:
            warped = posterior.trend.log_evidence
        else:
            warped = self.solver.log_evidence(process.kernel, process.observations(self.rows))
        return warped + process.log_jacobian(self.rows)

    def glance(self, theta: Array) -> float:
        """The value, well enough to rank starts by."""
        return self.value(theta)

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        process, rows = self.space.process(theta), self.rows
        value, by = self.solver.evidence(
            process.kernel, process.observations(rows), inputs=bool(process.warps.inputs)
        )
        gradient = self.space.chain(theta, process.pull_back(rows, by))
        return value + process.log_jacobian(rows), gradient
