"""A Markov chain over partitions, the prior's parameters and the empty cells."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from covary import progress
from covary.nonparametric.mixture import gibbs_loops, hyperprior, variational
from covary.nonparametric.mixture.clusters import Clusters, Prior, Tally
from covary.nonparametric.mixture.components import Components
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Indices

KEPT = 64  # draws
_SPARE_SLOTS = 8
_MOST_SEEDS = 40
_FEW = 3


class Draw(NamedTuple):
    labels: Indices
    clusters: Clusters


@dataclass
class Chain:
    rows: Rows
    prior: Prior
    labels: Indices
    rng: np.random.Generator
    learn_alpha: bool = True
    learn_prior: bool = True
    herding: bool = False  # a shortcut for the warm-up, which does not keep the posterior

    def __post_init__(self) -> None:
        self.gappy = np.flatnonzero(np.isnan(self.rows.numbers).any(axis=1))
        self.filled = Rows(np.nan_to_num(self.rows.numbers), self.rows.codes)

    def step(self, proposals: int = 2) -> Draw:
        """One scan of the rows, some split–merge proposals, and everything else once."""
        self.split_merge(proposals, self.scan())
        return self.refresh()

    def scan(self) -> gibbs_loops.Room:
        """Returns its room, which other moves may use until the prior changes."""
        labels, row, uniforms = self.labels + 1, 0, self.rng.random(self.rows.size)
        while row < len(labels):
            room = self._room(slots := int(labels.max()) + _SPARE_SLOTS)
            row = gibbs_loops.scan(room, labels, uniforms, np.empty(slots), row)
        self.labels = _compact(labels)
        return room

    def split_merge(self, proposals: int, room: gibbs_loops.Room | None = None) -> None:
        if (n := self.rows.size) > 1:
            uniforms, work = self.rng.random((proposals, 2 * n + 2)), np.zeros((2, n), np.int64)
            gibbs_loops.split_merge(room or self._room(4), self.labels, uniforms, *work)
        self.labels = _compact(self.labels)

    def refresh(self) -> Draw:
        """All but the partition, with the clusters' parameters drawn for the while."""
        prior, rng = self.prior, self.rng
        tally = Tally.of(self.filled, self.labels, prior.edges[-1])
        if self.learn_alpha:
            alpha = hyperprior.draw_alpha(prior.alpha, len(tally.size), self.rows.size, rng)
            prior = prior._replace(alpha=alpha)
        if self.learn_prior:
            pseudocounts = hyperprior.draw_pseudocounts(prior, tally.levels, rng)
            prior = prior._replace(pseudocounts=pseudocounts)
        draw = Draw(self.labels.copy(), Clusters(prior, tally))
        drawn = draw.clusters.draw(rng)
        self.prior = hyperprior.draw_spreads(prior, drawn, rng) if self.learn_prior else prior
        if len(self.gappy):
            for block in drawn.blocks(self.rows.take(self.gappy)):
                self._refill(self.gappy[block], drawn)
            self.labels = _compact(self.labels)
        return draw

    def _refill(self, rows: Indices, drawn: Components) -> None:
        """A row's label and empty cells together, or each would hold the other in place."""
        terms, offsets, gaps = drawn.evaluate(self.rows.take(rows))
        size, uniforms = np.bincount(self.labels, minlength=len(drawn)), self.rng.random(len(rows))
        if self.herding and size.max() > _FEW:
            # Bad first guesses strand rows in tiny clusters, which then confirm the guesses.
            terms[size <= _FEW] = -1e300
            self.labels[rows] = terms.argmax(axis=0)
            size = np.bincount(self.labels, minlength=len(drawn))
        gibbs_loops.reassign(self.labels, size, rows, np.ascontiguousarray(terms.T), uniforms)
        for at, columns, covariance in gaps:
            own = self.labels[rows[at]]
            root = np.linalg.cholesky(covariance[own, np.arange(len(at))])
            noise = np.einsum("rij,rj->ri", root, self.rng.standard_normal(columns.shape))
            guess = drawn.mean[own[:, None], columns] + offsets[own[:, None], columns, at[:, None]]
            self.filled.numbers[rows[at, None], columns] = guess + noise

    def _room(self, slots: int) -> gibbs_loops.Room:
        prior, (n, d) = self.prior, self.rows.numbers.shape
        heights, kappa, nu = np.empty(n + 1), float(prior.kappa), float(prior.nu)
        gibbs_loops.fill_heights(heights, d, float(prior.alpha), kappa, nu)
        empty: tuple[Any, ...] = (
            np.int64(0), np.zeros(d), np.diag(1 / prior.psi), np.log(prior.psi).sum(),
            prior.pseudocounts, prior.by_column(prior.pseudocounts),
        )  # fmt: skip
        state = [part[None].repeat(slots, axis=0) for part in empty]
        return gibbs_loops.Room._make([*self.filled, kappa, nu, heights, *state, np.empty(d + 3)])


def _compact(labels: Indices) -> Indices:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def scattered(rows: Rows, rng: np.random.Generator) -> Indices:
    """Too many clusters, about seeds spread as in k-means++: merging is easier than splitting."""
    nearest, labels = np.full(rows.size, 1e300), np.zeros(rows.size, dtype=np.int64)
    X = np.nan_to_num(rows.numbers)
    for label in range(min(_MOST_SEEDS, 1 + rows.size // 5)):
        if not nearest.any():
            break
        seed = rng.choice(rows.size, p=nearest / nearest.sum())
        distance = np.nansum((rows.numbers - X[seed]) ** 2, axis=1)
        distance += (rows.codes != rows.codes[seed]).sum(axis=1)
        labels[distance < nearest] = label
        nearest = np.minimum(nearest, distance)
    return _compact(labels)


def _warm_up(chain: Chain, sweeps: int, herd: bool) -> Draw:
    draw = chain.refresh()
    for sweep in range(sweeps):
        progress.report(f"Warming up: {len(draw.clusters)} clusters")
        chain.herding = herd and sweep % 5 == 0
        draw = chain.step(_proposals(draw))
    chain.herding = False
    return draw


def _proposals(draw: Draw) -> int:
    """Each costs two clusters' rows, so these cost about what a scan does."""
    return min(len(draw.clusters), 20)


def _consolidate(chain: Chain, sweeps: int) -> float:
    """Run a while, then merge what the variational bound would. Returns that bound."""
    merged = variational.settle(_warm_up(chain, sweeps, herd=True).clusters, chain.rows)
    chain.labels = _compact(merged.predictive().likeliest(chain.rows))
    alpha = merged.prior.alpha
    rest = gammaln(alpha) - gammaln(alpha + chain.rows.size) - alpha * chain.learn_alpha
    return float(variational.update(merged, chain.rows).bound + rest - merged.centre_cost())


def sample(chain: Chain, sweeps: int) -> tuple[list[Draw], Indices]:
    """Evenly spaced draws from the second half, and the number of clusters at each of its steps."""
    # Many small clusters, a tight prior and a high α can hold each other up for ever. So a chain
    # that starts from one cluster competes with the one given.
    together = np.zeros_like(chain.labels)
    whole = Tally.of(chain.filled, together, chain.prior.edges[-1])
    rival = replace(chain, labels=together, prior=hyperprior.suited(chain.prior, whole))
    if _consolidate(chain, sweeps // 4) < _consolidate(rival, sweeps // 16):
        chain = rival
    # Only the warm-up may look at the state to choose how many moves to make.
    proposals = 1 + _proposals(_warm_up(chain, sweeps // 4, herd=False)) // 2
    draws, counts, left = [], [], sweeps // 2
    for sweep in range(left):
        progress.report(f"Clustering: sweep {sweeps - left + sweep:,} of {sweeps:,}")
        draw = chain.step(proposals)
        counts.append(len(draw.clusters))
        if sweep * KEPT // left != (sweep + 1) * KEPT // left:
            draws.append(draw)
    return draws, np.array(counts)
