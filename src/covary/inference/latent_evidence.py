"""An approximate log evidence as a function of θ, for a likelihood that is not handled exactly."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from covary.inference import minibatches
from covary.inference.approximation import Approximation
from covary.inference.evidence import Evidence
from covary.inference.fixed_point import State, converge
from covary.inference.hinge import hinge_sites
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Rows
from covary.inference.site_solving import SIDE_BY_SIDE, SiteSolver, dual_change, lightened
from covary.inference.sites import Marginals, Sites, Targets
from covary.numerics import Array
from covary.solvers import Inducing
from covary.solvers.base import NotCovariance, Posterior

TIGHT, LOOSE = 1e-12, 1e-3  # nats between the sites and the next, for each thousand rows
_GLANCE = 0.3  # the same, to rank starts
_FORCING = 1e-4  # the share of the gap that a step of θ opens, which a search leaves open
_STEP = 1e-4


@dataclass
class Memory:
    """The sites of the latest gradient, from which those for a near θ are few steps away.

    `posterior` and `value` only read it, so work that is shared among threads has one result.
    They lack the target's warp, so that they serve under another.
    """

    rows: Rows | None = None
    sites: Sites | None = None
    glances: dict[bytes, tuple[Rows, Sites]] = field(default_factory=dict)  # by θ


@dataclass(frozen=True)
class LatentEvidence(Evidence):
    tolerance: float = TIGHT
    forcing: float = _FORCING
    memory: Memory = field(default_factory=Memory, compare=False)

    def process(self, theta: Array) -> LatentProcess:
        process = self.space.process(theta)
        assert isinstance(process, LatentProcess)
        return process

    def each[Item, Result](
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> list[Result]:
        if len(self.rows) < SIDE_BY_SIDE:  # a step spends longer in the interpreter than a solve
            return [function(item) for item in items]
        return super().each(function, items)

    @property
    def work(self) -> int:
        return 2 * len(self.rows) * self.space.template.likelihood.latents

    @property
    def chains_at_once(self) -> int:
        """They would share the memory, and so depend on each other's timing."""
        return 1

    def precise(self) -> LatentEvidence:
        return replace(self, tolerance=TIGHT, forcing=0.0, memory=replace(self.memory, glances={}))

    def rough(self) -> LatentEvidence:
        return replace(self, tolerance=LOOSE)

    def remember(self, posterior: Posterior) -> None:
        assert isinstance(posterior, Approximation)
        self._memorise(posterior.process, posterior.sites)

    def _memorise(self, process: LatentProcess, sites: Sites) -> None:
        self.memory.rows, self.memory.sites = self.rows, self._unwarped(process, sites)

    def _unwarped(self, process: LatentProcess, sites: Sites) -> Sites:
        return sites.moved(-process.displacement(self.rows)) if process.warps.target else sites

    def inherit(self, other: Evidence) -> None:
        assert isinstance(other, LatentEvidence)
        self.memory.rows, self.memory.sites = other.memory.rows, other.memory.sites

    @property
    def _remembered(self) -> Sites | None:
        return self.memory.sites if self.memory.rows is self.rows else None

    def planned(self, theta: Array, revise: bool = False) -> LatentEvidence:
        process, rows = self.process(theta), self.rows
        sites = self._remembered or process.targets(rows).first_sites()
        data = process.as_observations(process.warps.points(rows.X), rows.H, sites)[0]
        return replace(self, solver=self.solver.plan(process.kernels[0], data, revise))

    def _settle(
        self, solver: SiteSolver, start: Sites | None, least: float, forcing: float = 0.0
    ) -> State:
        process, rows = solver.process, self.rows
        targets, method = process.targets(rows), process.inference

        def tolerance(first_gap: float) -> float:
            return max(least, min(LOOSE, forcing * first_gap)) * max(len(rows) / 1000, 1)

        if start:
            start = start.moved(process.displacement(rows)) if process.warps.target else start
            with suppress(NotCovariance):
                return converge(solver, targets, start, method, tolerance)
        start = targets.first_sites()
        if isinstance(self.solver, Inducing):
            start = minibatches.swept(process, rows, self.solver, start)
        return converge(solver, targets, start, method, tolerance)

    def posterior(self, theta: Array, start: Sites | None = None) -> Approximation:
        process = self.process(theta)
        solver = SiteSolver.of(process, self.rows, self.solver)
        if process.inference == "mode":
            return self.given(theta, hinge_sites(solver, process.targets(self.rows)), np.nan)
        # Laplace's evidence is not stationary in the sites, so it needs them twice as exact.
        tolerance = max(self.tolerance ** (2 if process.inference == "laplace" else 1), TIGHT)
        state = self._settle(solver, start or self._remembered, tolerance)
        latents = list(map(lightened, state.posteriors))
        value = state.log_evidence + process.log_jacobian(self.rows)
        return Approximation(process, state.sites, latents, value)

    def given(self, theta: Array, sites: Sites, log_evidence: float) -> Approximation:
        """The posterior for sites that were found before."""
        process = self.process(theta)
        latents = SiteSolver.of(process, self.rows, self.solver).condition(sites)
        return Approximation(process, sites, list(map(lightened, latents)), log_evidence)

    def extended(self, theta: Array, posterior: Posterior) -> Approximation:
        assert isinstance(posterior, Approximation)
        process = self.process(theta)
        sites = np.array(process.targets(self.rows).first_sites())
        sites[..., : len(posterior.data)] = posterior.sites
        return self.posterior(theta, self._unwarped(process, Sites(*sites)))

    def value(self, theta: Array, posterior: Posterior | None = None) -> float:
        return (posterior or self.posterior(theta)).trend.log_evidence

    def glance(self, theta: Array) -> float:
        solver = SiteSolver.of(self.process(theta), self.rows, self.solver)
        state = self._settle(solver, self._remembered, _GLANCE)
        sites = self._unwarped(solver.process, state.proposal.sites)
        self.memory.glances[theta.tobytes()] = self.rows, sites
        return state.log_evidence + solver.process.log_jacobian(self.rows)

    def _start(self, theta: Array) -> Sites | None:
        rows, sites = self.memory.glances.pop(theta.tobytes(), (None, None))
        return sites if rows is self.rows else self._remembered

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        """EP's evidence and the variational bound are stationary in the sites, so those are held.
        Laplace's also moves with the mode (Rasmussen & Williams, §5.5.1)."""
        process, rows = self.process(theta), self.rows
        solver = SiteSolver.of(process, rows, self.solver)
        state = self._settle(solver, self._start(theta), self.tolerance, self.forcing)
        self._memorise(process, state.sites)
        targets, value, nudge = process.targets(rows), state.log_evidence, None
        if process.inference == "laplace":
            value, nudge, terms = _laplace_terms(solver, targets, state)
        else:
            terms = row_terms(process.inference, state.marginals)
        inputs = bool(process.warps.inputs)
        by_kernels, by_X = solver.gradient(state.posteriors, inputs, nudge)
        by_warps = through_warps(process, rows, state.marginals, by_X)
        by_values = process.gathered(by_kernels, scores(targets, terms).sum(axis=1), by_warps)
        return value + process.log_jacobian(rows), self.space.chain(theta, by_values)


Terms = Callable[[Targets], Array]


def row_terms(inference: str, at: Marginals) -> Terms:
    """Each row's part of the evidence that depends on the likelihood's parameters."""
    return lambda targets: targets.ask("tilted" if inference == "ep" else "expected", at).value


def through_warps(process: LatentProcess, rows: Rows, at: Marginals, by_X: Array) -> Array:
    """The gradient for the warps. Only the variational bound has one of the target, and there the
    noise adds to f, so the slopes in y and f are opposite."""
    by_target, target = [], process.warps.target
    if target:
        by_y = -process.targets(rows).ask("expected", at).first[0]
        by_target = target.pull_back(rows.y, by_y, 1.0)
    return np.array([*by_target, *process.through_input_warps(rows, by_X)])


def _laplace_terms(
    solver: SiteSolver, targets: Targets, state: State
) -> tuple[float, Array, Terms]:
    """The evidence, with its determinant carried on to the proposed sites; the nudge of the sites
    that stands for the mode's movement; and the `row_terms`."""
    mode, noise = state.marginals.mean, 1 / state.sites.precision[0]
    variance = solver.marginals(state.posteriors, "variational").variance[0]
    nudge = 0.5 * variance * targets.slopes(mode)[3] * noise
    pull = nudge - noise * dual_change(state.posteriors[0], nudge)

    def terms(targets: Targets) -> Array:
        value, first, second, _ = targets.slopes(mode)
        return value + pull * first + 0.5 * variance * second

    lag = (state.proposal.sites.precision - state.sites.precision)[0]
    return state.log_evidence - 0.5 * float(variance @ lag), nudge, terms


def scores(targets: Targets, terms: Terms) -> Array:
    """The slope of each row's term in each of the likelihood's values, by central differences."""
    likelihood = targets.likelihood
    values = likelihood.values
    positive = [
        owner.domains[name].positive
        for owner, name in likelihood.walk()
        for _ in range(np.size(getattr(owner, name)))
    ]
    out = np.empty((len(values), len(targets.y)))
    for k, step in enumerate(np.diag(_STEP * np.where(positive, values, 1.0))):
        moved = (likelihood.with_values(values + sign * step) for sign in (1, -1))
        with np.errstate(all="ignore"):
            up, down = (terms(replace(targets, likelihood=each)) for each in moved)
        out[k] = (up - down) / (2 * step[k])
    return out
