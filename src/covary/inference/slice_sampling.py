"""Draws of the latent values by elliptical slice sampling (Murray, Adams & MacKay 2010).

The ellipses come from a normal approximation to the posterior, and not from the prior. What is
left to slice is then the likelihood over the sites, which is nearly flat, so the chains mix in
far fewer steps and still have the exact posterior. Many chains step at once.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from covary import progress
from covary.distributions import Distribution
from covary.inference.approximation import Approximation
from covary.inference.fixed_point import NotConverged
from covary.inference.process import Query, Rows
from covary.numerics import Array
from covary.numerics.linalg import covariance_root
from covary.numerics.memory import require_memory
from covary.solvers import Dense
from covary.solvers.base import Posterior

MOST_ROWS = 2000
_CHAINS, _FIRST_STEPS, _MOST_STEPS = 32, 128, 16_384
_MIXED = 1.1  # R̂ of the worst of all the latent values
_JITTER = 1e-9  # of the prior variance, to condition on f itself


def slice_step(
    x: Array,
    height: Array,
    other: Array,
    log_ratio: Callable[[Array], Array],
    rng: np.random.Generator,
) -> None:
    """Move each chain, a row of x, along its ellipse through `other`. x and its height change."""
    level, angle = height - rng.exponential(size=len(x)), rng.uniform(0, 2 * np.pi, len(x))
    low, high, moving = angle - 2 * np.pi, angle, np.arange(len(x))
    while len(moving):
        tried = x[moving] * np.cos(angle)[:, None] + other[moving] * np.sin(angle)[:, None]
        value = log_ratio(tried)
        inside = value >= level[moving]
        x[moving[inside]], height[moving[inside]] = tried[inside], value[inside]
        low, high = np.where(angle < 0, angle, low), np.where(angle < 0, high, angle)
        moving, low, high = moving[~inside], low[~inside], high[~inside]
        angle = rng.uniform(low, high)


def draw(posterior: Approximation, rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """About `count` draws of f less its offset, of shape (draws, latents, rows)."""
    targets, sites = posterior.process.targets(rows), posterior.sites
    points = [(p, p.data.X, p.data.Y[:, 1:]) for p in posterior.latents]
    centre = np.array([p.moments(X, H, False)[0] for p, X, H in points])
    roots = [covariance_root(p.covariance(X, H)) for p, X, H in points]
    pull = sites.shift - sites.precision * centre

    def normal() -> Array:
        return np.hstack([rng.standard_normal((_CHAINS, R.shape[1])) @ R.T for R in roots])

    def log_ratio(x: Array) -> Array:
        away = x.reshape(-1, *centre.shape)
        stand_in = (away * (pull - 0.5 * sites.precision * away)).sum(axis=(1, 2))
        with np.errstate(all="ignore"):
            return np.fmax(targets.log_density(centre + away).sum(axis=1) - stand_in, -1e300)

    x, steps, each = normal(), _FIRST_STEPS, -(-count // _CHAINS)
    height = log_ratio(x)
    while steps <= _MOST_STEPS:  # each round is twice the last, which is then taken as warm-up
        progress.report(f"Sampling the latent values: {steps:,} steps")
        kept, sums, squares = [], np.zeros_like(x), np.zeros_like(x)
        for step in range(1, steps + 1):
            slice_step(x, height, normal(), log_ratio, rng)
            sums, squares = sums + x, squares + x * x
            if step * each % steps < each:
                kept.append(x.copy())
        if steps > _FIRST_STEPS and _r_hat(sums / steps, squares / steps) < _MIXED:
            return centre + np.reshape(kept, (-1, *centre.shape))
        steps *= 2
    raise NotConverged(
        f"The chains of latent values had not mixed after {2 * _MOST_STEPS:,} steps, so there is "
        "no answer to give. Use inference='auto'."
    )


def _r_hat(means: Array, squares: Array) -> float:
    """The worst ratio of the spread over all chains to that within one (Gelman & Rubin 1992)."""
    within = (squares - means**2).mean(axis=0)
    return float(np.sqrt(1 + (means.var(axis=0, ddof=1) / np.maximum(within, 1e-300)).max()))


class Sampled(Approximation):
    """Predictions average over draws of f at the rows. All else is the approximation's."""

    def __init__(self, guide: Approximation, draws: Array) -> None:
        super().__init__(guide.process, guide.sites, guide.latents, guide.trend.log_evidence)
        self.draws = draws
        self.exact = [self._given_f(latent) for latent in self.latents]

    @staticmethod
    def _given_f(latent: Posterior) -> Posterior:
        noise = _JITTER * latent.kernel.diagonal(latent.data.X) + 1e-300
        data = replace(latent.data, noise=noise, Y=latent.data.Y.copy(order="F"))
        data.Y[:, 0] = 0
        return Dense().condition(latent.kernel, data)

    def predict(self, query: Query, latent: bool) -> Distribution:
        size = (6.0 * len(self.draws) * len(self.exact) + 3 * len(self.data)) * len(query.H)
        require_memory(size, "A prediction from every draw", "Ask for fewer rows at once.")
        X, normals = self.process.warps.points(query.X), self.normals(query, self.exact)
        shifts = [
            self.draws[:, k] @ exact.weights(X, self.process.basis(query.H, k)).T
            for k, exact in enumerate(self.exact)
        ]
        return self.mixed(normals, shifts, query, latent)
