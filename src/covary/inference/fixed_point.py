"""Iterating a rule until the sites stand still."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from covary.inference.site_solving import SiteSolver
from covary.inference.sites import RULES, Marginals, Proposal, Sites, Targets
from covary.likelihoods import Likelihood
from covary.numerics import Array
from covary.solvers.base import NotCovariance, Posterior

MOST_STEPS = 300
_MEMORY = 6  # earlier steps that the extrapolation draws on
_ROUNDING, _PATIENCE = 1e-6, 8  # a gap this small that has stopped falling is rounding error
_STALLED = 60  # steps without a fifth off the gap, after which it will not close in time
_NEAR = 1e-4  # a gap below which the bound's own errors may hide a gain
_NAMES = {"laplace": "Laplace's method", "ep": "EP", "variational": "Variational inference"}


class NotConverged(NotCovariance):
    """The sites found no fixed point. A search treats such a θ as one without evidence."""


class Position(Protocol):
    """Where an iteration stands: at each row's site, or at sums of the sites."""

    @property
    def gap(self) -> float:
        """About the nats between this posterior and the proposed one."""

    @property
    def merit(self) -> float:
        """What a step must raise."""

    @property
    def step(self) -> tuple[Array, Array]:
        """The place, and the change that the rule proposes."""

    def weighed(self, change: Array) -> Array:
        """Each change as a vector whose squared length is about its nats."""

    def guarded(self, plain: Array, far: Array) -> Array:
        """An extrapolated place, kept safe by the one that a plain step leads to."""


class State(NamedTuple):
    sites: Sites
    posteriors: list[Posterior]
    marginals: Marginals
    proposal: Proposal
    log_evidence: float
    gap: float

    @property
    def merit(self) -> float:
        return self.log_evidence if self.proposal.merit is None else self.proposal.merit

    @property
    def step(self) -> tuple[Array, Array]:
        return np.array(self.sites), np.subtract(self.proposal.sites, self.sites)

    def weighed(self, change: Array) -> Array:
        return _weighed(change, self.proposal)

    def guarded(self, plain: Array, far: Array) -> Array:
        precision, shift = far
        kept = np.clip(precision, 0.3 * plain[0], 3 * plain[0])
        return np.array([kept, shift + (kept - precision) * self.proposal.mean])


def _weighed(change: Array, at: Proposal) -> Array:
    """A change of the sites as one of the marginals' variances and means, in their own units."""
    pull = (change[..., 1, :, :] - change[..., 0, :, :] * at.mean) * np.sqrt(at.variance)
    both = np.stack([change[..., 0, :, :] * at.variance, pull], axis=-3)
    return both.reshape(*change.shape[:-3], -1)


def visit(solver: SiteSolver, targets: Targets, sites: Sites, inference: str) -> State:
    with np.errstate(all="ignore"):
        posteriors = solver.condition(sites)
        marginals = solver.marginals(posteriors, inference)
        proposal = RULES[inference](targets, sites, marginals)
        value = sum(posterior.trend.log_evidence for posterior in posteriors) + proposal.correction
        change = _weighed(np.subtract(proposal.sites, sites), proposal)
        gap = float(change @ change)
    return State(
        sites, posteriors, marginals, proposal, value, gap if np.isfinite(value + gap) else np.inf
    )


def converge(
    solver: SiteSolver,
    targets: Targets,
    sites: Sites,
    inference: str,
    tolerance: Callable[[float], float],
) -> State:
    def at(place: Array) -> State:
        return visit(solver, targets, Sites(*place), inference)

    start = visit(solver, targets, sites, inference)
    return iterate(at, start, inference, targets.likelihood, tolerance)


def iterate[P: Position](
    at: Callable[[Array], P],
    state: P,
    inference: str,
    likelihood: Likelihood,
    tolerance: Callable[[float], float],
) -> P:
    """Damped steps, with Anderson's extrapolation for all but Newton's method. They end when the
    gap is within the `tolerance` for the gap that they began with."""
    enough = tolerance(state.gap)
    history: list[tuple[Array, Array]] = []
    widest = 0.7 if likelihood.shift_free else 1.0  # classes overshoot one another
    step, least, idle = widest, state.gap, 0
    for _ in range(MOST_STEPS):
        if state.gap < enough or (state.gap < _ROUNDING and idle > _PATIENCE):
            return state
        if not np.isfinite(state.gap) or idle > _STALLED:
            break
        here, change = state.step
        remembered = [] if inference == "laplace" else history[-_MEMORY:]
        try:
            new = at(_extrapolated(here, change, step, remembered, state))
        except NotCovariance:
            new = None
        # Extrapolation is drawn to saddles as much as to peaks, so it must raise the bound too.
        strict = bool(remembered) and inference == "variational" and state.gap > _NEAR
        if new and (
            (new.gap < state.gap and not strict) or _tolerable(new, state, inference, step)
        ):
            history = [*remembered, (here, change)]
            state, step = new, min(1.5 * step, widest)
        elif remembered:
            history = []
        else:
            step /= 2 if new and new.gap < 1e6 * state.gap else 10
        least, idle = (state.gap, 0) if state.gap < 0.8 * least else (least, idle + 1)
    raise not_converged(inference, likelihood)


def not_converged(inference: str, likelihood: Likelihood) -> NotConverged:
    others = [f"inference={m!r}, " for m in likelihood.methods if m in RULES and m != inference]
    return NotConverged(
        f"{_NAMES[inference]} did not converge, so there is no answer to "
        f"give. Try {''.join(others[:1])}a kernel of less variance, a constant mean, or another "
        "likelihood."
    )


def _tolerable(new: Position, old: Position, inference: str, step: float) -> bool:
    """Whether to take a step that leaves the sites further from still."""
    if inference == "ep":  # it has nothing that must rise
        return new.gap < 2 * old.gap or (step < 0.2 and new.gap < 100 * old.gap)
    return bool(np.isfinite(new.gap)) and new.merit >= old.merit - 1e-9


def _extrapolated(
    here: Array, change: Array, step: float, history: list[tuple[Array, Array]], at: Position
) -> Array:
    plain = here + step * change
    if not history:
        return plain
    moves = here - np.array([sites for sites, _ in history])
    turns = change - np.array([changes for _, changes in history])
    A = at.weighed(turns)
    gram = A @ A.T
    scale = np.sqrt(gram.diagonal()) + 1e-300
    gram = gram / scale / scale[:, None] + 1e-9 * np.eye(len(A))
    weights = np.linalg.solve(gram, A @ at.weighed(change) / scale) / scale
    return at.guarded(plain, plain - np.tensordot(weights, moves + step * turns, 1))
