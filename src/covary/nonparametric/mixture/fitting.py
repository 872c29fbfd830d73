"""From rows to a posterior: by the sampler, or for many rows by variational inference."""

from dataclasses import dataclass, replace

import numpy as np

from covary.nonparametric.draws import choose, some
from covary.nonparametric.mixture import gibbs, variational
from covary.nonparametric.mixture.clusters import Clusters, Prior, Tally
from covary.nonparametric.mixture.components import Components, normalised
from covary.nonparametric.mixture.representative import representative
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Array, Indices

MOST_SAMPLED = 5000  # rows, unless the sampler is asked for
_START_ROWS = 2000
_GROWTH_ROWS = 50_000
_PROBE_ROWS, _PROBE_SWEEPS = 600, 30
_MOST_ROUNDS, _MOST_GROWN = 4, 100
_STRAY_ODDS = np.log(100)
_MOST_PREDICTIVE_FLOATS = 2**22


@dataclass(frozen=True)
class Posterior:
    clusters: Clusters  # of the representative partition
    predictive: Components
    counts: Array  # entry k is the probability of k clusters
    alpha: float
    partitions: np.ndarray  # draws × rows, and no draws after variational inference


def by_sampling(
    rows: Rows, prior: Prior, learn_alpha: bool, sweeps: int, rng: np.random.Generator
) -> Posterior:
    chain = gibbs.Chain(rows, prior, gibbs.scattered(rows, rng), rng, learn_alpha)
    draws, counts = gibbs.sample(chain, sweeps)
    floats = sum(
        draw.clusters.tally.scatter.size + draw.clusters.tally.levels.size for draw in draws
    )
    return Posterior(
        representative(draws, rows),
        _predictive([draw.clusters for draw in draws[:: 1 + floats // _MOST_PREDICTIVE_FLOATS]]),
        np.bincount(counts) / len(counts),
        float(np.mean([draw.clusters.prior.alpha for draw in draws])),
        np.array([draw.labels for draw in draws], dtype=np.int32),
    )


def by_variation(
    rows: Rows, prior: Prior, learn_alpha: bool, sweeps: int, rng: np.random.Generator
) -> Posterior:
    """The sampler finds clusters in a few rows. More rows refine them, and show what it missed."""
    few = rows.take(some(rows.size, _START_ROWS, rng))
    start = by_sampling(few, prior, learn_alpha, sweeps, rng)
    clusters = Clusters(start.clusters.prior._replace(alpha=start.alpha), start.clusters.tally)
    more = rows.take(some(rows.size, _GROWTH_ROWS, rng))
    clusters = variational.settle(_with_strays(clusters, more, rng), more)
    for _ in range(_MOST_ROUNDS):
        count = len(clusters)
        if count >= _MOST_GROWN or len(split := _split(clusters, more, rng)) == count:
            break
        if len(clusters := variational.settle(split, more)) <= count:
            break
    if more.size < rows.size:
        clusters = variational.settle(_with_strays(clusters, rows, rng), rows)
    certain, no_draws = np.eye(len(clusters) + 1)[-1], np.zeros((0, rows.size), dtype=np.int32)
    return Posterior(clusters, _predictive([clusters]), certain, start.alpha, no_draws)


def undivided(rows: Rows, prior: Prior) -> Posterior:
    """For a table in which no column varies."""
    labels = np.zeros(rows.size, dtype=np.int64)
    clusters = Clusters(prior, Tally.of(rows, labels, 0))
    return Posterior(clusters, _predictive([clusters]), np.eye(2)[1], prior.alpha, labels[None])


def labelled(posterior: Posterior, rows: Rows) -> tuple[Posterior, Indices]:
    """Each row's likeliest cluster, the largest first, without those that are no row's."""
    prior, tally = posterior.clusters.prior, posterior.clusters.tally
    labels = posterior.clusters.predictive().likeliest(rows)
    sizes = np.bincount(labels, minlength=len(tally.size))
    order = np.argsort(-sizes, kind="stable")
    clusters = Clusters(prior, tally.take(order[: np.count_nonzero(sizes)]))
    return replace(posterior, clusters=clusters), np.argsort(order)[labels]


def _predictive(draws: list[Clusters]) -> Components:
    totals = [len(draws) * (draw.tally.size.sum() + draw.prior.alpha) for draw in draws]
    return Components.join([d.with_new().predictive(t) for d, t in zip(draws, totals, strict=True)])


def _probe(rows: Rows, prior: Prior, rng: np.random.Generator) -> Tally:
    """The clusters that a short chain finds in some of these rows, scaled up to all of them."""
    few = rows.take(some(rows.size, _PROBE_ROWS, rng))
    labels = np.zeros(few.size, dtype=np.int64)
    chain = gibbs.Chain(few, prior, labels, rng, learn_alpha=False, learn_prior=False)
    chain.refresh()
    draws = [chain.step() for _ in range(_PROBE_SWEEPS)]
    return variational.settle(draws[-1].clusters, few).tally.times(rows.size / few.size)


def _split(clusters: Clusters, rows: Rows, rng: np.random.Generator) -> Clusters:
    # Rows drawn by their shares are a fair sample of a cluster, tails and all.
    labels = choose(clusters.expected().in_blocks(rows, lambda terms: terms), rng)
    parts = [_probe(rows.take(labels == k), clusters.prior, rng) for k in np.unique(labels)]
    return Clusters(clusters.prior, Tally.beside(*parts))


def _with_strays(clusters: Clusters, rows: Rows, rng: np.random.Generator) -> Clusters:
    """With new clusters for the rows that would much rather start one than join one."""
    prior, tally = clusters.prior, clusters.tally
    growth = rows.size / tally.size.sum()
    odds = clusters.with_new().predictive().in_blocks(rows, lambda t: t[-1] - normalised(t[:-1])[1])
    strays = np.flatnonzero(odds > _STRAY_ODDS + np.log(growth))
    found = [_probe(rows.take(strays), prior, rng)] if len(strays) else []
    return Clusters(prior, tally.times(growth).beside(*found))
