"""A fitted GP: its posterior at the mode of the hyperparameters, and at draws about that mode."""

from dataclasses import dataclass, replace

import numpy as np

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.warped import Warped
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode
from covary.inference.process import Process, Rows
from covary.numerics import Array, Indices
from covary.solvers.base import Posterior


@dataclass(frozen=True)
class Query:
    """Rows to predict at. The fields are those of `Rows`."""

    X: Array
    H: Array
    offset: Array
    known_noise: Array | float | None = None
    gap_noise: Array | float = 0.0


@dataclass(frozen=True)
class _Joint:
    """What ties a posterior's predictions together: a `distributions.normal.Shared`."""

    posterior: Posterior
    X: Array
    H: Array

    def covariance(self, A: Array | None) -> Array:
        return self.posterior.covariance(self.X, self.H, A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return self.posterior.deviations(self.X, self.H, count, rng)


@dataclass(frozen=True)
class Member:
    """The posterior at one θ."""

    theta: Array
    process: Process
    posterior: Posterior

    @classmethod
    def at(cls, mode: Mode) -> "Member":
        return cls(mode.theta, mode.process, mode.posterior)

    def latent_mean(self, X: Array, H: Array) -> Array:
        """On the warped scale, less the offset."""
        return self.posterior.moments(self.process.warps.points(X), H, variance=False)[0]

    def predict(self, query: Query, latent: bool, mean_only: bool) -> Distribution:
        X, warp = self.process.warps.points(query.X), self.process.warps.target
        mean, variance = self.posterior.moments(X, query.H, variance=bool(warp) or not mean_only)
        mean += query.offset
        if latent:
            noise: Array | float = 0.0
        elif query.known_noise is None:
            noise = self.process.likelihood.noise
        else:
            noise = query.known_noise * np.exp(2 * warp.log_slope(warp.inverse(mean)))
        joint = _Joint(self.posterior, X, query.H)
        return Warped.of(
            Normal(mean, joint, variance, np.zeros_like(mean) + noise + query.gap_noise), warp
        )

    def leave_one_out(self, rows: Rows, wanted: Indices) -> Distribution:
        mean, variance = self.posterior.leave_one_out(wanted)
        normal = Normal.independent_rows(mean + rows.offset[wanted], variance)
        return Warped.of(normal, self.process.warps.target)


@dataclass(frozen=True)
class Ensemble:
    evidence: Evidence
    mode: Member
    draws: list[Member]

    @classmethod
    def at(cls, evidence: Evidence, theta: Array, draws: list[Array]) -> "Ensemble":
        def member(theta: Array) -> Member:
            return Member(theta, evidence.space.process(theta), evidence.posterior(theta))

        mode, *members = evidence.each(member, [theta, *draws])
        return cls(evidence, mode, members)

    def on(self, rows: Rows, appended: bool) -> "Ensemble":
        """The same θ given other rows, which is quicker if they start with the present ones."""
        process, solver = self.mode.process, self.evidence.solver
        solver.check(process.kernel, len(rows))
        solver = solver.plan(process.kernel, process.observations(rows), revise=not appended)
        evidence = replace(self.evidence, rows=rows, solver=solver)
        if not appended:
            return self.at(evidence, self.mode.theta, [member.theta for member in self.draws])
        if len(rows) == len(self.evidence.rows):
            return self

        def extend(member: Member) -> Member:
            data = member.process.observations(rows)
            return replace(member, posterior=member.posterior.extended(data, solver))

        mode, *draws = evidence.each(extend, [self.mode, *self.draws])
        return Ensemble(evidence, mode, draws)

    @property
    def members(self) -> list[Member]:
        """Those that predictions average over."""
        return self.draws or [self.mode]

    def predict(self, query: Query, latent: bool, mean_only: bool) -> Distribution:
        each = self.evidence.each(lambda m: m.predict(query, latent, mean_only), self.members)
        return Mixture.of(each)

    def leave_one_out(self, wanted: Indices) -> Distribution:
        rows = self.evidence.rows
        return Mixture.of(self.evidence.each(lambda m: m.leave_one_out(rows, wanted), self.members))
