"""The log posterior of the hyperparameters, and its peaks."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from covary import progress
from covary.inference.beliefs import Beliefs, Method
from covary.inference.block_laplace import evidence_type
from covary.inference.evidence import Evidence
from covary.inference.information import information
from covary.inference.latent_evidence import LOOSE, TIGHT, LatentEvidence
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Process, Rows
from covary.inference.space import Space
from covary.numerics import Array
from covary.numerics.optimise import maximise
from covary.solvers.base import NotCovariance, Posterior, Solver

ROUGH = 0.5  # nats left to gain, at which a trial fit stops


@dataclass(frozen=True)
class Objective:
    """The log evidence plus the log prior."""

    evidence: Evidence
    beliefs: Beliefs

    @classmethod
    def of(cls, process: Process, rows: Rows, solver: Solver, method: Method) -> Objective:
        space = Space(process)
        if isinstance(process, LatentProcess):
            tolerance = LOOSE if method == "average" else TIGHT
            evidence = evidence_type(process)(space, rows, solver, tolerance)
            return cls(evidence, Beliefs(space, rows, method, solver))
        return cls(Evidence(space, rows, solver), Beliefs(space, rows, method, solver))

    def rival(self, process: Process) -> Objective:
        """That of another structure, on the same rows."""
        evidence = self.evidence
        objective = Objective.of(process, evidence.rows, evidence.solver, self.beliefs.method)
        objective.evidence.inherit(evidence)
        return objective

    def using(self, **changes: Any) -> Objective:
        """The same beliefs, with other `rows` or another `solver`."""
        return replace(self, evidence=replace(self.evidence, **changes))

    def planned(self, theta: Array, revise: bool = False) -> Objective:
        return replace(self, evidence=self.evidence.planned(theta, revise))

    @property
    def finest_gain(self) -> float:
        """The more rows, the greater the gains that change no prediction."""
        rows = self.evidence.count
        if self.beliefs.method == "average":
            return max(min(3e-4 * rows, 0.3), self.evidence.solver.slack * rows)
        if rows > 2000:
            return 1e-7 * rows
        return 1e-6 if isinstance(self.evidence, LatentEvidence) else 0.0

    def value(self, theta: Array, glance: bool = False) -> float:
        of_evidence = self.evidence.glance if glance else self.evidence.value
        try:
            return of_evidence(theta) + self.beliefs.log_prior(theta)[0]
        except NotCovariance:
            return -np.inf

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        try:
            value, gradient = self.evidence.with_gradient(theta)
        except NotCovariance:
            return -np.inf, np.zeros_like(theta)
        progress.report(f"Learning from {self.evidence.count:,} rows: log evidence {value:,.1f}")
        prior, by_prior = self.beliefs.log_prior(theta)
        return value + prior, gradient + by_prior

    def curvature(self, theta: Array, posterior: Posterior | None = None) -> Array:
        return information(self.evidence, theta, posterior) + self.beliefs.curvature(theta)

    def climb(
        self,
        theta: Array,
        tolerance: float = ROUGH,
        curvature: Array | None = None,
        known: tuple[float, Array] | None = None,
    ) -> Mode:
        bounds = self.beliefs.lower, self.beliefs.upper
        theta, tolerance = self.beliefs.clip(theta), max(tolerance, self.finest_gain)
        peak = maximise(
            self.with_gradient, self.curvature, theta, bounds, tolerance, curvature, known
        )
        return Mode(self, peak.x, peak.value, peak.gradient, peak.curvature, peak.converged)

    def resume(self, mode: Mode, tolerance: float = ROUGH) -> Mode:
        known = (mode.value, mode.gradient) if mode.objective is self else None
        return self.climb(mode.theta, tolerance, mode.running_curvature, known)

    def at(self, theta: Array) -> Mode:
        """Stay at θ."""
        return Mode(self, theta, np.nan, np.zeros(len(theta)), np.eye(len(theta)))

    def highest(self, starts: list[Array], count: int) -> list[Array]:
        """The best few of these starts."""
        starts = list({start.tobytes(): self.beliefs.clip(start) for start in starts}.values())
        if len(starts) <= count:
            return starts
        values = self.evidence.each(partial(self.value, glance=True), starts)
        order = np.argsort(-np.array(values), kind="stable")
        return [starts[i] for i in order[:count]]


@dataclass(frozen=True)
class Mode:
    """Where a climb ended."""

    objective: Objective
    theta: Array
    value: float
    gradient: Array
    running_curvature: Array  # the optimiser's own estimate, which is free but rough
    converged: bool = True
    poorer: Posterior | None = None  # at the same θ, from which the posterior is quick to make

    @property
    def process(self) -> Process:
        return self.objective.evidence.space.process(self.theta)

    @cached_property
    def posterior(self) -> Posterior:
        if self.poorer:
            return self.objective.evidence.enriched(self.theta, self.poorer)
        return self.objective.evidence.posterior(self.theta)

    @cached_property
    def curvature(self) -> Array:
        return self.objective.curvature(self.theta, self.posterior)

    def using(self, solver: Solver) -> Mode:
        """The same θ with another solver, which is planned for it."""
        objective = self.objective.using(solver=solver).planned(self.theta)
        return replace(self, objective=objective, poorer=None)

    def enriched(self) -> Mode | None:
        """The same, with the solver's next larger budget."""
        solver = self.objective.evidence.solver.richer()
        return replace(self.using(solver), poorer=self.posterior) if solver else None

    def rivalled_by(self, process: Process) -> tuple[Objective, Array]:
        """The objective of another structure on the same rows, and θ at that process's values."""
        objective = self.objective.rival(process)
        return objective, objective.evidence.space.theta(process)
