"""Rows that are copies of other rows, target included.

Taken as independent measurements, copies say that there is no noise at all: a GP then threads
every point, and predicts new rows badly. So where repeated inputs nearly always repeat the target
too, each set of copies counts once. Replicates that differ are left alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from covary.numerics import Array, Indices

_AGREEING = 0.9  # the share of repeated inputs whose targets must all be equal
_FEWEST_TO_ECHO = 10


def fingerprints(X: Array) -> np.ndarray:
    """A 64-bit hash of each point."""
    keys = np.zeros(X.shape[1], dtype=np.uint64)
    for row in X:
        keys = pd.util.hash_array(keys ^ (row + 0.0).view(np.uint64), categorize=False)
    return keys


def has_copies(X: Array, y: Array) -> bool:
    if (np.diff(np.sort(y)) > 0).all():  # far quicker than hashing millions of rows
        return False
    repeated, agreeing = _tally(pd.factorize(fingerprints(X))[0], y)
    if not repeated.any() or agreeing[repeated].mean() < _AGREEING:
        return False
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return bool(shares @ shares < 0.5)  # else targets would often agree by chance


def contradictions(X: Array, y: Array) -> Indices:
    """The rows whose target differs from that of the first row with their inputs."""
    group = pd.factorize(fingerprints(X))[0] if len(y) else np.zeros(0, dtype=np.int64)
    return np.flatnonzero(y != y[_firsts(group)][group])


def _tally(group: Indices, y: Array) -> tuple[np.ndarray, np.ndarray]:
    """For each group: has it several rows, and have they all one target?"""
    sizes = np.bincount(group)
    return sizes > 1, np.bincount(group, y != y[_firsts(group)][group]) == 0


def _firsts(group: Indices) -> Indices:
    """The first row of each group, given groups numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


@dataclass(frozen=True)
class Copies:
    distinct: Indices  # the rows that count
    original: Indices  # for every row, its place in `distinct`
    chance: float  # that a new row with known inputs is a copy too
    known: pd.Series  # the target by fingerprint

    @classmethod
    def find(cls, X: Array, y: Array) -> Copies:
        group, keys = pd.factorize(fingerprints(X))
        repeated, agreeing = _tally(group, y)
        firsts = _firsts(group)
        stands_for = np.where(agreeing[group], firsts[group], np.arange(len(y)))
        distinct, original = np.unique(stands_for, return_inverse=True)
        # Laplace's rule of succession.
        chance = (agreeing[repeated].sum() + 1) / (repeated.sum() + 2)
        known = pd.Series(y[firsts], index=keys)[agreeing]
        return cls(distinct, original, chance if repeated.sum() >= _FEWEST_TO_ECHO else 0.0, known)

    def targets(self, X: Array) -> Array:
        """The known target at each of these points, or NaN."""
        return self.known.reindex(fingerprints(X)).to_numpy()

    def share_out(self, values: Array) -> Array:
        """Divide what belongs to each distinct row, on the last axis, among its copies."""
        return (values / np.bincount(self.original))[..., self.original]
