"""Active learning: which rows are most worth labelling."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary.decide.doubt import Doubt, doubt
from covary.errors import InputError, choices
from covary.numerics import Array, Indices, Mask
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import blocks, own_threads
from covary.solvers.base import require_count

# Given the first doubt, the variances and covariance that are left, and the rows that stand for
# the pool.
Criterion = Callable[[Doubt, Array, Array, Mask], Array]

_SHORTLIST = 1000  # rows whose joint covariance is held, unless the batch needs more
_ROWS_A_BLOCK = 20_000
_MOST_AT_ONCE = 2000


def _variance(first: Doubt, variance: Array, *_: Any) -> Array:
    return variance.sum(axis=0)


def _integrated(first: Doubt, variance: Array, covariance: Array, typical: Mask) -> Array:
    """By how much a label would lower the variance over the whole pool (Cohn 1996)."""
    reach = np.einsum("cij,cij,j->ci", covariance, covariance, 1.0 * typical)
    return (reach / (variance + first.scatter)).sum(axis=0)


def _bald(first: Doubt, variance: Array, *_: Any) -> Array:
    """The information in a label (Houlsby et al. 2011). It falls as a normal label's would."""
    now, before = (np.log1p(v / first.scatter).sum(axis=0) for v in (variance, first.variance))
    return first.information * now / np.maximum(before, 1e-300)


CRITERIA: dict[str, Criterion] = {"integrated": _integrated, "variance": _variance, "bald": _bald}


def most_informative(
    model: Any, X_pool: Any, n: int = 10, *, criterion: str = "integrated", random_state: Any = 0
) -> Indices:
    """The positions of the n rows to label next, the best first.

    Each is chosen as if those before it were labelled, so a batch does not repeat itself.

    Parameters
    ----------
    model
        A fitted regressor or classifier of covary's, or a pipeline that ends in one.
    criterion
        "integrated" (the greatest drop in variance over the pool), "variance" or "bald".
    random_state
        Draws the shortlist of a pool with more than 1,000 rows.

    Examples
    --------
    >>> from covary import GPRegressor
    >>> x = np.array([0, 0.5, 1, 1.5, 2, 8, 8.5, 9])
    >>> most_informative(GPRegressor().fit(x, np.sin(x)), [1.2, 5.0, 8.2], n=1)
    array([1])
    """
    if not isinstance(criterion, str) or criterion not in CRITERIA:
        raise InputError(f"criterion cannot be {criterion!r}. {choices(criterion, CRITERIA)}")
    if hasattr(model, "steps"):
        model, X_pool = model[-1], model[:-1].transform(X_pool) if len(model) > 1 else X_pool
    if not hasattr(model, "predict_dist"):
        raise InputError(f"The model must be one of covary's, such as GPRegressor, not {model!r}.")
    pool = X_pool.iloc if hasattr(X_pool, "iloc") else np.atleast_1d(X_pool)
    if isinstance(X_pool, list) and pool.dtype.kind == "U":  # keep numbers beside labels
        pool = np.array(X_pool, dtype=object)
    if not (size := len(pool[:])):
        raise InputError("The pool has no rows to choose from.")
    require_count("n", n, min(size, _MOST_AT_ONCE))
    with own_threads:
        rows, typical = _shortlist(model, pool, size, max(_SHORTLIST, 2 * n), random_state)
        return rows[_greedy(doubt(model, pool[rows], joint=True), CRITERIA[criterion], typical, n)]


def _shortlist(model: Any, pool: Any, size: int, most: int, seed: Any) -> tuple[Indices, Mask]:
    """Half at random, to stand for the pool, and half the most doubtful of the rest."""
    classes = len(getattr(model, "classes_", [0]))
    require_memory((classes + 4.0) * min(size, most) ** 2, "This batch", "Ask for fewer rows.")
    if size <= most:
        return np.arange(size), np.ones(size, dtype=bool)
    parts = blocks(size, _ROWS_A_BLOCK // classes)
    variance = np.concatenate([doubt(model, pool[p], False).variance.sum(axis=0) for p in parts])
    drawn = generator(seed).choice(size, most // 2, replace=False)
    variance[drawn] = np.inf
    rows = np.sort(np.argpartition(-variance, most)[:most])
    return rows, np.isin(rows, drawn)


def _greedy(first: Doubt, criterion: Criterion, typical: Mask, count: int) -> list[int]:
    """A normal's covariance after a label does not depend on what the label is."""
    assert first.covariance is not None
    covariance = first.covariance
    chosen: list[int] = []
    variance = np.einsum("cii->ci", covariance)  # a view, which follows the updates
    first.variance[:] = variance
    for _ in range(count):
        scores = criterion(first, np.maximum(variance, 0), covariance, typical)
        scores[chosen] = -np.inf
        chosen.append(row := int(scores.argmax()))
        for C, scatter in zip(covariance, first.scatter[:, row], strict=True):
            C -= np.outer(C[row], C[row] / (max(C[row, row], 0) + scatter))
    return chosen
