"""A fitted GP: its posterior at the mode of the hyperparameters, and at draws about that mode."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.warped import Warped
from covary.inference import slice_sampling
from covary.inference.approximation import Approximation, Joint
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode
from covary.inference.process import Process, Query, Rows
from covary.numerics import Array, Indices
from covary.numerics.substitution import FEW
from covary.solvers.abreast import Abreast
from covary.solvers.base import Posterior

_LATENT_DRAWS = 1024


@dataclass(frozen=True)
class Member:
    """The posterior at one θ."""

    theta: Array
    process: Process
    posterior: Posterior

    @classmethod
    def at(cls, mode: Mode) -> Member:
        return cls(mode.theta, mode.process, mode.posterior)

    def latent_mean(self, X: Array, H: Array) -> Array:
        """On the warped scale, less the offset."""
        return self.posterior.moments(self.process.warps.points(X), H, variance=False)[0]

    def latent_means(self, X: Array, H: Array) -> Array:
        """The same, but with a row for each class if each has a function of its own."""
        if isinstance(self.posterior, Approximation) and self.process.likelihood.shift_free:
            return self.posterior.means(self.process.warps.points(X), H)
        return self.latent_mean(X, H)

    def predict(self, query: Query, latent: bool, mean_only: bool) -> Distribution:
        if isinstance(self.posterior, Approximation):
            return self.posterior.predict(query, latent)
        X, wanted = self.process.warps.points(query.X), self.needs_variance(mean_only)
        mean, variance = self.posterior.moments(X, query.H, wanted)
        return self.distribution(query, X, mean + query.offset, variance, latent)

    def needs_variance(self, mean_only: bool) -> bool:
        return bool(self.process.warps.target) or not mean_only

    def distribution(
        self, query: Query, X: Array, mean: Array, variance: Array, latent: bool
    ) -> Distribution:
        """From the moments of f at X, which is on the warped scale as they are."""
        warp = self.process.warps.target
        if latent:
            noise: Array | float = 0.0
        elif query.known_noise is None:
            noise = self.process.likelihood.noise
        else:
            noise = query.known_noise * np.exp(2 * warp.log_slope(warp.inverse(mean)))
        joint, independent = Joint(self.posterior, X, query.H), np.empty(len(mean))
        np.add(noise, query.gap_noise, out=independent)
        return Warped.of(Normal(mean, joint, variance, independent), warp)

    def leave_one_out(self, rows: Rows, wanted: Indices) -> Distribution:
        if isinstance(self.posterior, Approximation):
            return self.posterior.left_out(rows, wanted)
        mean, variance = self.posterior.leave_one_out(wanted)
        normal = Normal.independent_rows(mean + rows.offset[wanted], variance)
        return Warped.of(normal, self.process.warps.target)


@dataclass(frozen=True)
class Ensemble:
    evidence: Evidence
    mode: Member
    draws: list[Member]

    @classmethod
    def at(cls, evidence: Evidence, theta: Array, draws: list[Array]) -> Ensemble:
        def member(theta: Array) -> Member:
            return Member(theta, evidence.space.process(theta), evidence.posterior(theta))

        mode, *members = evidence.each(member, [theta, *draws])
        return cls(evidence, mode, members)

    def on(self, rows: Rows, appended: bool) -> Ensemble:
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
            return replace(member, posterior=evidence.extended(member.theta, member.posterior))

        mode, *draws = evidence.each(extend, [self.mode, *self.draws])
        return Ensemble(evidence, mode, draws)

    def sampled(self, rng: np.random.Generator) -> Ensemble:
        """With draws of the latent values in place of each member's approximation."""
        count, rows = -(-_LATENT_DRAWS // len(self.members)), self.evidence.rows

        def sample(job: tuple[Member, int]) -> Member:
            guide, source = job[0].posterior, np.random.default_rng(job[1])
            assert isinstance(guide, Approximation)
            draws = slice_sampling.draw(guide, rows, count, source)
            return replace(job[0], posterior=slice_sampling.Sampled(guide, draws))

        seeds = rng.integers(2**63, size=len(self.members)).tolist()
        members = self.evidence.each(sample, list(zip(self.members, seeds, strict=True)))
        return replace(self, draws=members) if self.draws else replace(self, mode=members[0])

    @property
    def members(self) -> list[Member]:
        """Those that predictions average over."""
        return self.draws or [self.mode]

    @cached_property
    def _abreast(self) -> Abreast | None:
        return Abreast.of([member.posterior for member in self.members])

    def predict(self, query: Query, latent: bool, mean_only: bool) -> Distribution:
        members = self.members
        if not (0 < query.X.shape[1] <= FEW and self.draws and self._abreast):
            each = self.evidence.each(lambda m: m.predict(query, latent, mean_only), members)
            return Mixture.of(each)
        X = np.array([member.process.warps.points(query.X) for member in members])
        means, variances = self._abreast.moments(X, query.H, self.mode.needs_variance(mean_only))
        parts = zip(members, X, means + query.offset, variances, strict=True)
        return Mixture.of([m.distribution(query, x, mu, var, latent) for m, x, mu, var in parts])

    def leave_one_out(self, wanted: Indices) -> Distribution:
        rows = self.evidence.rows
        return Mixture.of(self.evidence.each(lambda m: m.leave_one_out(rows, wanted), self.members))
