"""The prior's own parameters are learned, so clusters may be far tighter than the table.

α ~ Gamma(1, 1). κ and each ψⱼ/ν, a typical cluster's variance, ~ Gamma(½, ½). The logs of ν − d
and of each category's total pseudocount are uniform on a grid. κ is kept below 1, so that clusters
lie at least as far apart as they are wide: otherwise one cluster could be any number of copies.
"""

from functools import cache

import numpy as np
from scipy.special import gammainc, gammaincinv, gammaln

from covary.nonparametric.draws import choose
from covary.nonparametric.mixture.clusters import Prior, Tally, halves, level_evidence
from covary.nonparametric.mixture.components import Components
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Array, Indices

SHAPE = RATE = 0.5
STRENGTHS = np.geomspace(0.25, 4096, 15)


@cache
def nu_grid(columns: int) -> Array:
    return columns + np.geomspace(1, 30 * (columns + 1), 40)


@cache
def _wishart_constants(columns: int) -> Array:
    nu = nu_grid(columns)
    return columns * nu / 2 * np.log(nu / 2) - gammaln(halves(nu, columns)).sum(axis=1)


def first_prior(rows: Rows, edges: Indices, alpha: float | None) -> Prior:
    d = rows.numbers.shape[1]
    counts = np.bincount(rows.codes[rows.codes >= 0], minlength=edges[-1]).astype(float) + 0.5
    prior = Prior(alpha or 1.0, 0.1, d + 2.0, np.full(d, 0.1 * (d + 2)), counts, edges)
    return prior._replace(pseudocounts=2 * counts / prior.by_level(prior.by_column(counts)))


def suited(prior: Prior, whole: Tally) -> Prior:
    """With the ν under which one cluster of all the standardised rows is likeliest.

    In a wide table ν moves slowly, and while it is too low every row would rather be alone.
    """
    size, d = whole.size[0], len(prior.psi)
    nu = nu_grid(d)
    spreads = np.maximum(np.linalg.eigvalsh(whole.scatter[0]), 0)
    evidence = (gammaln(halves(nu + size, d)) - gammaln(halves(nu, d))).sum(axis=1)
    evidence += d * nu / 2 * np.log(nu) - (nu + size) / 2 * np.log(nu[:, None] + spreads).sum(
        axis=1
    )
    best = float(nu[evidence.argmax()])
    return prior._replace(nu=best, psi=np.full(d, best))


def draw_alpha(alpha: float, clusters: int, rows: int, rng: np.random.Generator) -> float:
    """By the auxiliary variable of Escobar and West (1995)."""
    rate = 1 - np.log(rng.beta(alpha + 1, rows))
    return float(rng.gamma(clusters + (rng.random() * (clusters + rows * rate) < clusters)) / rate)


def draw_pseudocounts(prior: Prior, levels: Array, rng: np.random.Generator) -> Array:
    """A column that says nothing of the clusters gets a strong prior, and then costs nothing."""
    if not levels.size:
        return prior.pseudocounts
    shares = prior.pseudocounts / prior.by_level(prior.by_column(prior.pseudocounts))
    grid = prior._replace(pseudocounts=STRENGTHS[:, None, None] * shares)
    return shares * prior.by_level(STRENGTHS[choose(level_evidence(grid, levels).sum(axis=1), rng)])


def draw_spreads(prior: Prior, drawn: Components, rng: np.random.Generator) -> Prior:
    """κ, then ν with ψ integrated out, then ψ, given the clusters' means and precisions."""
    count, d = drawn.mean.shape
    distance = np.einsum("ki,kij,kj->", drawn.mean, drawn.precision, drawn.mean)
    kappa = _gamma_below_one(SHAPE + count * d / 2, RATE + distance / 2, prior.kappa, rng)
    nu = nu_grid(d)
    shape = SHAPE + count * nu / 2
    rate = RATE + np.outer(nu / 2, np.einsum("kii->i", drawn.precision))
    at = choose(
        count * _wishart_constants(d)
        + nu / 2 * np.linalg.slogdet(drawn.precision)[1].sum()
        + d * gammaln(shape)
        - shape * np.log(rate).sum(axis=1),
        rng,
    )
    psi = nu[at] * rng.gamma(shape[at], size=d) / rate[at]
    return prior._replace(kappa=float(kappa), nu=float(nu[at]), psi=psi)


def _gamma_below_one(shape: float, rate: float, present: float, rng: np.random.Generator) -> float:
    if (mass := gammainc(shape, rate)) > 1e-200:
        return float(gammaincinv(shape, mass * (1 - rng.random())) / rate)
    # So far in the tail it is nearly a power law, which makes a good Metropolis proposal.
    proposed = rng.power(shape - rate)
    log_odds = rate * (np.log(proposed / present) - proposed + present)
    return float(proposed if log_odds > -rng.exponential() else present)
