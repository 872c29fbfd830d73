"""The posterior under a likelihood that is not handled exactly: a normal one for each latent."""

from dataclasses import dataclass

import numpy as np

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.compound import Compound
from covary.distributions.side_by_side import SideBySide
from covary.distributions.warped import Warped
from covary.distributions.warped_compound import unwarped
from covary.inference.latent_process import LatentProcess
from covary.inference.process import Query, Rows
from covary.inference.site_solving import cavity
from covary.inference.sites import Marginals, Sites
from covary.numerics import Array, Indices
from covary.solvers.base import Posterior


@dataclass(frozen=True)
class Joint:
    """What ties a posterior's predictions together: a `distributions.normal.Shared`."""

    posterior: Posterior
    X: Array
    H: Array

    def covariance(self, A: Array | None) -> Array:
        return self.posterior.covariance(self.X, self.H, A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return self.posterior.deviations(self.X, self.H, count, rng)


class Approximation(Posterior):
    """As a `Posterior` it is that of the first latent function, given the sites."""

    def __init__(
        self, process: LatentProcess, sites: Sites, latents: list[Posterior], log_evidence: float
    ) -> None:
        self.process, self.sites, self.latents = process, sites, latents
        self.kernel, self.data, self.jitter = latents[0].kernel, latents[0].data, latents[0].jitter
        self.trend = latents[0].trend._replace(log_evidence=log_evidence)

    def solve(self, B: Array) -> Array:
        return self.latents[0].solve(B)

    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        return self.latents[0].project(X, variance)

    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        return self.latents[0].conditional_covariance(X, A)

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return self.latents[0].conditional_draws(X, count, rng)

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        return self.latents[0].leave_one_out(rows)

    def _with_trend(self, projected: Array, H: Array) -> tuple[Array, Array]:
        return super()._with_trend(projected, self.process.basis(H, 0))

    def fitted_mean(self, H: Array) -> Array:
        """The first latent function's prior mean with its fitted coefficients, less the offset."""
        level = (
            self.duals()[:, 0].sum() * self.process.likelihood.level
            if self.process.level_in_kernel
            else 0.0
        )
        return level - self.process.basis(H, 0) @ self.trend.residual[1:]

    def means(self, X: Array, H: Array) -> Array:
        """Of every latent function, less the offset. X is on the warped scale."""
        basis = self.process.basis
        return np.array([p.moments(X, basis(H, k), False)[0] for k, p in enumerate(self.latents)])

    def normals(self, query: Query, latents: list[Posterior] | None = None) -> list[Normal]:
        """Of each latent function at the query's rows."""
        process, out = self.process, []
        X = process.warps.points(query.X)
        offset, doubt = process.spread(query.offset), process.spread(query.gap_noise)
        for k, posterior in enumerate(latents or self.latents):
            H = process.basis(query.H, k)
            mean, variance = posterior.moments(X, H)
            joint = Joint(posterior, X, H)
            out.append(Normal(mean + offset[k], joint, variance, doubt[k] + np.zeros(len(mean))))
        return out

    def predict(self, query: Query, latent: bool) -> Distribution:
        return self.distribution(self.normals(query), query.given, latent)

    def distribution(
        self, normals: list[Normal], given: Array | None, latent: bool
    ) -> Distribution:
        likelihood, warp = self.process.likelihood, self.process.warps.target
        if latent:
            return SideBySide(normals) if likelihood.shift_free else Warped.of(normals[0], warp)
        # A prediction is of the value itself, even for a row that was censored.
        likelihood = likelihood.on(None if likelihood.fact == "censored" else given)
        return unwarped(Compound.of(normals, likelihood), warp)

    def mixed(
        self, normals: list[Normal], shifts: list[Array], query: Query, latent: bool
    ) -> Distribution:
        """An equal mixture. Each latent function has its `shifts`, a row for each component."""
        moved = (
            list(map(Normal.shifted, normals, each, strict=True))
            for each in zip(*shifts, strict=True)
        )
        return Mixture.of([self.distribution(each, query.given, latent) for each in moved])

    def cavities(self, wanted: Indices) -> Marginals:
        """Each row without its own site, while the others' stay as they are."""
        each = (cavity(posterior, wanted) for posterior in self.latents)
        return Marginals(*map(np.array, zip(*each, strict=True)))

    def left_out(self, rows: Rows, wanted: Indices) -> Distribution:
        mean, variance = self.cavities(wanted)
        mean += self.process.spread(rows.offset[wanted])
        normals = list(map(Normal.independent_rows, mean, variance, strict=True))
        return self.distribution(normals, None if rows.given is None else rows.given[wanted], False)
