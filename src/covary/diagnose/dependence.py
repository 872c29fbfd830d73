"""Signs that rows are not independent, so that leaving one out leaves its like behind."""

import numpy as np
import pandas as pd

from covary.numerics import Array, Indices, Mask

_MOST_CELLS = 500_000
_MOST_TO_LINK = 3000  # rows; all their distances are worked out
_FEWEST_GROUPS = 6
_GAP = 3.0  # how many times further apart groups are than the rows within them


def in_order(y: Array) -> bool:
    """Whether each row's target is like that of the row before."""
    y = y[:_MOST_CELLS] - y[:_MOST_CELLS].mean()
    return bool(y[1:] @ y[:-1] > max(0.3, 3 / np.sqrt(len(y))) * (y @ y))


def in_groups(X: Array) -> bool:
    """Whether many more rows than by chance repeat another's inputs, or all but one of them."""
    X = X[:, : _MOST_CELLS // len(X)]
    shuffled = np.random.default_rng(0).permuted(X, axis=1)
    return _share_with_sibling(X) > _share_with_sibling(shuffled) + 0.3


def _share_with_sibling(X: Array) -> float:
    return max(pd.Index(keys).duplicated(keep=False).mean() for keys in _keys_without_each(X))


def _keys_without_each(X: Array) -> np.ndarray:
    """For each input, a hash of every point's other inputs."""
    salt = np.arange(len(X), dtype=np.uint64)[:, None]
    hashes = pd.util.hash_array(((X + 0.0).view(np.uint64) + salt).ravel()).reshape(X.shape)
    return hashes.sum(axis=0) - hashes


def hidden_groups(X: Array, numeric: Mask) -> Indices | None:
    """A group for each point, if the inputs come in sets far more than their columns explain.

    Shuffling each input by itself keeps a grid's repeats and a category's, but breaks up a group.
    """
    X = np.ascontiguousarray(np.where(np.isnan(X), np.nanmean(X, axis=1, keepdims=True), X))
    varying = np.ptp(X, axis=1) > 0
    X, numbers = X[varying], numeric[varying]
    if len(X) < 2:
        return None
    shuffled = np.random.default_rng(0).permuted(X, axis=1)
    for find in (_sharing_traits, _siblings, _clumps):
        if (groups := find(X, numbers)) is not None and _count(groups) >= _FEWEST_GROUPS:
            chance = find(shuffled, numbers)
            if _count(groups) < 0.6 * (X.shape[1] if chance is None else _count(chance)):
                return groups
    return None


def _count(groups: Indices) -> int:
    return int(groups.max()) + 1


def _sharing_traits(X: Array, numbers: Mask) -> Indices | None:
    """Two measurements that repeat together, as a patient's height and weight do at each visit."""
    codes = [pd.factorize(row)[0] for row in X[numbers]]
    traits = sorted((c for c in codes if _count(c) <= len(c) // 2), key=_count, reverse=True)
    if len(traits) < 2:
        return None
    for other in traits[1:]:
        both = pd.factorize(traits[0] * _count(other) + other)[0]
        # One that only follows from the other, as a month does from a date, tells of no group.
        if _count(both) <= 1.2 * _count(traits[0]) and _count(other) >= 0.5 * _count(both):
            return both
    return None


def _siblings(X: Array, numbers: Mask) -> Indices | None:
    """Points that differ in one input at most, like one recipe tested at several ages."""
    each = [pd.factorize(keys)[0] for keys in _keys_without_each(X)]
    return min(each, key=_count)


def _clumps(X: Array, numbers: Mask) -> Indices | None:
    """Near copies: single linkage at a radius that can be trebled with little change."""
    from scipy.cluster.hierarchy import fcluster, linkage

    n = X.shape[1]
    if n > _MOST_TO_LINK or not numbers.any():
        return None
    tree = linkage((X[numbers] / X[numbers].std(axis=1, keepdims=True)).T, "single")
    radii = tree[n // 3 :, 2]
    now, later = (n - np.searchsorted(tree[:, 2], r, "right") for r in (radii, _GAP * radii))
    lasting = np.where(later >= _FEWEST_GROUPS, later / now, 0)
    if lasting.max() < 0.7:
        return None
    return fcluster(tree, radii[lasting.argmax()], "distance").astype(np.int64) - 1
