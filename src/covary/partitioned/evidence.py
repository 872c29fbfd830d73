"""The evidence of all the rows as a function of θ, in the form that the search for a mode takes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from covary.inference.beliefs import Method
from covary.inference.evidence import Evidence
from covary.inference.information import information
from covary.inference.latent_evidence import LOOSE, TIGHT, LatentEvidence
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Objective
from covary.inference.process import Process, Rows
from covary.numerics import Array
from covary.partitioned import summed, variational
from covary.partitioned.layout import Layout
from covary.partitioned.tiled_posterior import Local, TiledPosterior
from covary.partitioned.tiles import Plan, Tile, Tiling
from covary.partitioned.whole import Whole
from covary.solvers import Inducing, Solver, Vecchia
from covary.solvers.base import Posterior

_FEWEST_IN_A_TILE, _MOST_IN_A_TILE = 2000, 125_000  # rows, whose neighbours take 124 bytes each
_SAMPLED_A_TILE = 16


@dataclass(frozen=True)
class PartitionedEvidence(Evidence):
    """For normal noise. Its `rows` are those that left-out checks and the summary look at. The
    dense solver is asked for only where they are all the rows."""

    whole: Whole
    copies_once: bool = False
    plan: Plan | None = None
    partitioned = True

    @property
    def count(self) -> int:
        return self.whole.count

    def each[Item, Result](
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> list[Result]:
        return list(map(function, items))

    def _on_sample(self) -> Evidence:
        return Evidence(self.space, self.whole.sample, self.solver)

    def planned(self, theta: Array, revise: bool = False) -> Self:
        if not isinstance(solver := self.solver, Vecchia):
            return replace(self, solver=self._on_sample().planned(theta, revise).solver, plan=None)
        process = self.space.process(theta)
        own = self.plan
        same = (
            own
            and own.sampled == solver.sampled
            and own.process.values.tolist() == process.values.tolist()
        )
        if same:
            return self
        return replace(
            self, plan=Plan(self._tiling(process), process, solver.neighbours, solver.sampled)
        )

    def _tiling(self, process: Process) -> Tiling:
        """The rows move once. Later values of θ change little in what is near."""
        whole = self.whole
        source, sample = whole.require_source(), whole.sample
        if not whole.layout:
            wanted = max(whole.size, whole.count // _MOST_IN_A_TILE)
            most = min(wanted, whole.count // _FEWEST_IN_A_TILE, len(sample) // _SAMPLED_A_TILE)
            whole.layout = Layout.of(process, sample.X, whole.count, max(most, 1))
        if not whole.tiling:
            whole.tiling = Tiling.of(whole.layout, source, whole.seed, self.copies_once)
        return whole.tiling

    def posterior(self, theta: Array) -> Posterior:
        process, solver = self.space.process(theta), self.solver
        if isinstance(solver, Inducing):
            bound, jacobian = summed.bound(process, solver.points, self.whole.pieces)
            return summed.SummedPosterior(bound, process.observations(self.rows), jacobian)
        if not isinstance(solver, Vecchia):
            return super().posterior(theta)
        self.whole.require_source()
        assert self.plan
        here = replace(self, solver=solver.for_predicting()).planned(theta).plan
        trend, jacobian, jitter = self.plan.trend(process, once=here is self.plan)
        return TiledPosterior(
            Local(process, solver.reach, trend, jacobian, jitter), self.rows, here
        )

    def enriched(self, theta: Array, poorer: Posterior) -> Posterior:
        if isinstance(poorer, TiledPosterior) and isinstance(self.solver, Vecchia):
            return TiledPosterior(
                replace(poorer.local, reach=self.solver.reach), self.rows, poorer.plan
            )
        return self.posterior(theta)

    def value(self, theta: Array, posterior: Any = None) -> float:
        posterior = posterior or self.posterior(theta)
        return posterior.trend.log_evidence + posterior.log_jacobian

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        process = self.space.process(theta)
        posterior: Any = self.posterior(theta)
        if self.plan:
            by_values = self.plan.gradient(process, posterior.trend)
        else:
            by_values = summed.gradient(process, posterior.bound, self.whole.pieces)
        return self.value(theta, posterior), self.space.chain(theta, by_values)

    def information(self, theta: Array) -> Array:
        """That of a tile, or of the sample, in proportion."""
        sample = self._on_sample()
        if not self.plan:
            return information(sample, theta) * (self.count / len(sample.rows))
        tiles = self.plan.tiling.tiles.picked([0])
        return tiles.map(_information_a_row, sample.space, theta).compute()[0] * self.count


def _information_a_row(space: Any, theta: Array, tile: Tile) -> Array:
    rows = tile.rows
    return information(Evidence(space, rows, Vecchia()), theta) / len(rows)


@dataclass(frozen=True)
class PartitionedLatentEvidence(PartitionedEvidence):
    """For any other likelihood: the variational bound."""

    tolerance: float = LOOSE  # nats for each thousand rows
    memory: list[variational.Guide] = field(default_factory=list)  # the latest, if any

    def _on_sample(self) -> LatentEvidence:
        return LatentEvidence(self.space, self.whole.sample, self.solver, LOOSE)

    def precise(self) -> Self:
        return replace(self, tolerance=min(self.tolerance, TIGHT), memory=list(self.memory))

    def remember(self, posterior: Any) -> None:
        bounds = [latent.bound for latent in posterior.latents]
        self.memory[:] = [variational.Guide.of(posterior.process, bounds)]

    def _settled(self, theta: Array) -> variational.State:
        process, pieces = self.space.process(theta), self.whole.pieces
        assert isinstance(process, LatentProcess) and isinstance(self.solver, Inducing)
        if not self.memory:
            self.remember(self._on_sample().posterior(theta))
        tolerance = self.tolerance * max(self.count / 1000, 1)
        return variational.settled(process, self.solver.points, pieces, self.memory[0], tolerance)

    def posterior(self, theta: Array) -> Posterior:
        if self.solver.exact:
            return self._on_sample().posterior(theta)
        state = self._settled(theta)
        return variational.approximation(state.process, state.bounds, self.rows, state.merit)

    def enriched(self, theta: Array, poorer: Any) -> Posterior:
        """With the sites as they are, which takes one pass."""
        assert isinstance(self.solver, Inducing)
        guide = variational.Guide.of(poorer.process, [each.bound for each in poorer.latents])
        bound = variational.projected(guide, self.solver.points, self.whole.pieces)
        return summed.SummedPosterior(bound, poorer.data)

    def value(self, theta: Array, posterior: Any = None) -> float:
        return (posterior or self.posterior(theta)).trend.log_evidence

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        state = self._settled(theta)
        self.memory[:] = [variational.Guide.of(state.process, state.bounds)]
        return state.merit, self.space.chain(theta, variational.gradient(state, self.whole.pieces))


@dataclass(frozen=True)
class PartitionedObjective(Objective):
    evidence: PartitionedEvidence

    @classmethod
    def over(
        cls,
        whole: Whole,
        rows: Rows,
        process: Process,
        solver: Solver,
        method: Method,
        copies_once: bool = False,
    ) -> Self:
        local = Objective.of(process, rows, solver, method)
        job = local.evidence.space, rows, solver, whole
        if isinstance(local.evidence, LatentEvidence):
            latent = PartitionedLatentEvidence(*job, tolerance=local.evidence.tolerance)
            return cls(latent, local.beliefs)
        return cls(PartitionedEvidence(*job, copies_once), local.beliefs)

    def rival(self, process: Process) -> Objective:
        local = Objective.of(process, self.evidence.rows, self.evidence.solver, self.beliefs.method)
        return type(self)(replace(self.evidence, space=local.evidence.space), local.beliefs)

    def curvature(self, theta: Array, posterior: Posterior | None = None) -> Array:
        return self.evidence.information(theta) + self.beliefs.curvature(theta)
