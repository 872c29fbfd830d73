"""Mean-field inference: coordinate ascent on the bound, with merges that raise it."""

from typing import NamedTuple

import numpy as np

from covary import progress
from covary.nonparametric.mixture.clusters import Clusters, Tally, outer
from covary.nonparametric.mixture.components import Components, normalised
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Array
from covary.numerics.threads import parallel_sum

_MOST_PASSES = 200
_TOLERANCE = 3e-5  # nats a row
_PASSES_BETWEEN_MERGES = 5
_SMALLEST = 0.25  # rows
_LEAST_OVERLAP = 1e-3  # of the smaller cluster, for a merge to be worth a pass


class Pass(NamedTuple):
    clusters: Clusters  # updated
    bound: float  # before the update, up to a constant
    overlap: Array  # the rows that each two clusters share


def update(clusters: Clusters, rows: Rows) -> Pass:
    """Share the rows among the clusters, and tally them again."""
    components = clusters.expected()
    size, first, second, levels, overlap, total = parallel_sum(
        lambda block: _sums(components, rows.take(block)), components.blocks(rows)
    )
    step = first / size[:, None]
    tally = Tally(size, components.mean + step, second - size[:, None, None] * outer(step), levels)
    kept = size >= min(_SMALLEST, size.max())
    updated = Clusters(clusters.prior, tally.take(kept))
    return Pass(updated, total - clusters.cost().sum(), overlap[kept][:, kept])


def _sums(components: Components, rows: Rows) -> tuple[Array | float, ...]:
    """Moments about the present means, which keeps the digits of tight clusters far apart."""
    terms, offsets, gaps = components.evaluate(rows)
    shares, total = normalised(terms)
    weighted = offsets * shares[:, None]
    second = weighted @ offsets.mT
    for at, columns, covariance in gaps:
        cells = columns[:, :, None] * offsets.shape[1] + columns[:, None]
        doubt = _totals(cells, covariance * shares[:, at, None, None], second[0].size)
        second += doubt.reshape(second.shape)
    levels = np.zeros_like(components.log_levels)
    for codes in rows.codes.T:
        levels += _totals(codes + 1, shares, levels.shape[1] + 1)[:, 1:]
    return shares.sum(axis=1), weighted.sum(axis=2), second, levels, shares @ shares.T, total.sum()


def _totals(places: np.ndarray, weights: Array, length: int) -> Array:
    return np.array([np.bincount(places.ravel(), row.ravel(), length) for row in weights])


def merge(clusters: Clusters, overlap: Array, rows: Rows) -> Clusters:
    """Try each cluster with the one that it overlaps most, all in one pass over the rows."""
    count, tally = len(clusters), clusters.tally
    partner = np.where(np.eye(count, dtype=bool), -1, overlap).argmax(axis=1)
    pairs = np.unique(np.sort([np.arange(count), partner], axis=0), axis=1)
    a, b = pairs[:, overlap[*pairs] > _LEAST_OVERLAP * tally.size[pairs].min(axis=0)]
    if count == 1 or not len(a):
        return clusters
    merged = Clusters(clusters.prior, tally.take(a).pooled(tally.take(b)))

    def changes(terms: Array) -> Array:
        shares, total = normalised(terms[:count])
        rest = np.maximum(1 - shares[a] - shares[b], 1e-300)
        return np.logaddexp(np.log(rest), terms[count:] - total).sum(axis=1, keepdims=True)

    both, cost = Components.join([clusters.expected(), merged.expected()]), clusters.cost()
    gains = both.in_blocks(rows, changes).sum(axis=1) + cost[a] + cost[b] - merged.cost()
    free, chosen = np.ones(count, dtype=bool), []
    for k in np.argsort(-gains):
        if gains[k] > 0 and free[a[k]] and free[b[k]]:
            free[[a[k], b[k]]] = False
            chosen.append(k)
    if not chosen:
        return clusters
    return Clusters(clusters.prior, tally.take(free).beside(merged.tally.take(chosen)))


def settle(clusters: Clusters, rows: Rows) -> Clusters:
    """Update and merge until neither helps. The clusters may come from a sample of the rows."""
    before = -np.inf
    for number in range(1, _MOST_PASSES + 1):
        progress.report(f"Refining {len(clusters)} clusters on {rows.size:,} rows: pass {number}")
        count, stale = len(clusters), abs(clusters.tally.size.sum() - rows.size) > 0.5
        clusters, bound, overlap = update(clusters, rows)
        still, before = abs(bound - before) < _TOLERANCE * rows.size, -np.inf if stale else bound
        if still or number % _PASSES_BETWEEN_MERGES == 0:
            clusters = merge(clusters, overlap, rows)
        if still and len(clusters) == count:
            break
    return clusters
