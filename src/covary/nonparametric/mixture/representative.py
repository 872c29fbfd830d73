"""One partition that stands for the posterior."""

import numpy as np
from scipy.special import xlogy

from covary.nonparametric.mixture import variational
from covary.nonparametric.mixture.clusters import Clusters
from covary.nonparametric.mixture.gibbs import Draw
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Indices

_MOST_CANDIDATES = 16


def distance(labels: Indices, partitions: Indices) -> float:
    """The mean variation of information from the partitions, up to a constant, times the rows."""
    width = labels.max() + 1
    starts = np.arange(len(partitions))[:, None] * (partitions.max() + 1)
    own, joint = np.bincount(labels), np.bincount(((starts + partitions) * width + labels).ravel())
    return float(xlogy(own, own).sum() - 2 * xlogy(joint, joint).sum() / len(partitions))


def representative(draws: list[Draw], rows: Rows) -> Clusters:
    """The most central draw, rid of its chance labels and of the clusters that others lack."""
    partitions = np.array([draw.labels for draw in draws])
    candidates = draws[:: -(-len(draws) // _MOST_CANDIDATES)]
    central = min(candidates, key=lambda draw: distance(draw.labels, partitions))
    clusters = variational.settle(central.clusters, rows)
    terms = clusters.predictive().in_blocks(rows, lambda terms: terms)
    kept, least = np.arange(len(clusters)), distance(terms.argmax(axis=0), partitions)
    for k in np.argsort(clusters.tally.size):
        if len(rest := kept[kept != k]) and (
            (without := distance(terms[rest].argmax(axis=0), partitions)) <= least
        ):
            kept, least = rest, without
    if len(kept) == len(clusters):
        return clusters
    return variational.settle(Clusters(clusters.prior, clusters.tally.take(kept)), rows)
