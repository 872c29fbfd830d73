"""Sites: a normal in f that stands for each row's likelihood, and the three rules that set them.

To a solver, a site is an observation `shift / precision` with the noise `1 / precision`. A rule
reads the posterior's marginals, and gives new sites and what the true likelihood adds to the
evidence of the old ones. Arrays have a row for each latent function, and f here lacks the known
part of its mean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covary.likelihoods.base import Likelihood, Local
from covary.likelihoods.gaussian import log_normal
from covary.numerics import Array

WEAKEST = 1e-8  # of a site's precision, in the likelihood's unit: solvers need a finite noise


class Sites(NamedTuple):
    precision: Array
    shift: Array

    @classmethod
    def of(cls, mean: Array, variance: Array) -> Sites:
        return cls(1 / variance, mean / variance)

    @property
    def mean(self) -> Array:
        return self.shift / self.precision

    def moved(self, distance: Array) -> Sites:
        return Sites(self.precision, self.shift + self.precision * distance)

    def take(self, rows: Any) -> Sites:
        return Sites(self.precision[:, rows], self.shift[:, rows])


class Marginals(NamedTuple):
    """Of f at the rows or, for EP, of f given all the other rows. Laplace needs no variance."""

    mean: Array
    variance: Array


class Proposal(NamedTuple):
    sites: Sites
    correction: float  # to the sites' own evidence
    mean: Array  # of f under the old sites, and its variance: these weigh a change in the sites
    variance: Array
    merit: float | None = None  # what a step must raise, if that is not the evidence


@dataclass(frozen=True)
class Targets:
    """Rows as a likelihood sees them."""

    likelihood: Likelihood
    y: Array
    offset: Array

    def arguments(self, at: Marginals) -> tuple[Array, Array]:
        """The marginals as the likelihood takes them."""
        mean = at.mean + self.offset
        return (mean[0], at.variance[0]) if len(mean) == 1 else (mean, at.variance)

    def ask(self, method: str, at: Marginals) -> Local:
        """The likelihood's `expected` or `tilted`."""
        value, first, second = self.likelihood.by_blocks(method, self.y, *self.arguments(at))
        return Local(value, np.atleast_2d(first), np.atleast_2d(second))

    def slopes(self, mean: Array) -> Array:
        return self.likelihood.slopes(self.y, (mean + self.offset)[0])

    def log_density(self, f: Array) -> Array:
        """f may have further axes in front."""
        f = f + self.offset
        return self.likelihood.log_density(self.y, f[..., 0, :] if f.shape[-2] == 1 else f)

    def first_sites(self) -> Sites:
        mean, variance = np.atleast_2d(*self.likelihood.start(self.y))
        return Sites.of(mean - self.offset, variance)

    def floored(self, precision: Array) -> Array:
        return np.maximum(precision, WEAKEST / self.likelihood.units)

    def anchored(self, mean: Array) -> Array:
        """Where only differences matter, the latents sum to 0 at the solution. Saying so at once
        saves the many steps that independent sites would take to find it."""
        return mean - mean.mean(axis=0) if self.likelihood.shift_free else mean


def _log_sites(sites: Sites, at: Array, variance: Array | float = 0.0) -> float:
    return float(log_normal(sites.mean - at, variance + 1 / sites.precision).sum())


def laplace(targets: Targets, sites: Sites, at: Marginals) -> Proposal:
    """A Newton step to the mode (Rasmussen & Williams, §3.4). `at.variance` is the prior's."""
    value, first, second, _ = targets.slopes(at.mean)
    precision = targets.floored(-second[None])
    alpha, fit = sites.shift - sites.precision * at.mean, float(value.sum())
    return Proposal(
        Sites(precision, precision * at.mean + first),
        fit - _log_sites(sites, at.mean),
        at.mean,
        1 / (sites.precision + 1 / at.variance),
        fit - 0.5 * float((alpha * at.mean).sum()),
    )


def natural_step(targets: Targets, at: Marginals) -> tuple[Sites, float]:
    """The sites after a natural-gradient step of size 1 on the lower bound (Khan & Lin 2017), and
    the expected log likelihood before it."""
    value, first, second = targets.ask("expected", at)
    precision = targets.floored(-second)
    return Sites(precision, precision * targets.anchored(at.mean) + first), float(value.sum())


def variational(targets: Targets, sites: Sites, at: Marginals) -> Proposal:
    new, fit = natural_step(targets, at)
    expected = _log_sites(sites, at.mean) - 0.5 * float((sites.precision * at.variance).sum())
    return Proposal(new, fit - expected, *at)


def expectation_propagation(targets: Targets, sites: Sites, cavity: Marginals) -> Proposal:
    """Every site at once takes the moments of its tilted distribution (R & W, §3.6)."""
    value, first, second = targets.ask("tilted", cavity)
    precision = targets.floored(-second / np.maximum(1 + cavity.variance * second, 1e-14))
    variance = cavity.variance / (1 + cavity.variance * sites.precision)
    mean = variance * (cavity.mean / cavity.variance + sites.shift)
    centre = cavity.mean + (targets.anchored(mean) - mean)
    new = Sites(precision, precision * centre + first * (1 + cavity.variance * precision))
    return Proposal(new, float(value.sum()) - _log_sites(sites, *cavity), mean, variance)


Rule = Callable[[Targets, Sites, Marginals], Proposal]
RULES: dict[str, Rule] = {
    "laplace": laplace,
    "ep": expectation_propagation,
    "variational": variational,
}
