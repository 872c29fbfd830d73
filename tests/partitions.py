"""What the tests of the samplers share."""

import numpy as np


def partitions(n):
    """Every partition of n rows, with its labels in order of appearance."""
    found = [()]
    for _ in range(n):
        found = [(*labels, k) for labels in found for k in range(max(labels, default=-1) + 2)]
    return found


def assert_same_means(independent, chained, batches=25):
    """Geweke's comparison, with the chain's standard errors from the means of batches."""
    means = np.mean(np.split(np.array(chained, dtype=float), batches), axis=1)
    variance = np.var(independent, axis=0) / len(independent) + means.var(axis=0, ddof=1) / batches
    z = (means.mean(axis=0) - np.mean(independent, axis=0)) / np.sqrt(variance)
    assert np.abs(z).max() < 4, z
