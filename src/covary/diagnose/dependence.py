"""Signs that rows are not independent, so that leaving one out leaves its like behind."""

import numpy as np
import pandas as pd

from covary.numerics import Array

_MOST_CELLS = 500_000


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
    salt = np.arange(len(X), dtype=np.uint64)[:, None]
    hashes = pd.util.hash_array(((X + 0.0).view(np.uint64) + salt).ravel()).reshape(X.shape)
    without_each = hashes.sum(axis=0) - hashes
    return max(pd.Index(keys).duplicated(keep=False).mean() for keys in without_each)
