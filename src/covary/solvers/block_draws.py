"""Joint draws at more points than a covariance matrix could hold, from coarse to fine.

An evenly spread quarter of the points is drawn first, by the same method or, once it is small,
exactly. The rest follow in blocks of neighbours, each given the nearest points already drawn and a
few from all over. Every block is thus filled in among known values, which is what prevents seams.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from covary.errors import InputError
from covary.kernels.geometry import bisect
from covary.numerics import Array, Indices
from covary.numerics.linalg import cholesky, covariance_root, solve_triangle
from covary.numerics.threads import blocks, own_threads, parallel_map, thread_count

EXACT = 3000  # draws at up to this many points are exact
_THINNING = 4
_BLOCK, _NEAR, _FAR = 256, 640, 64  # a block's points, and those that it is conditioned on
_NEIGHBOURS = 100  # of each point, among which the near ones are chosen
_NUGGETS = np.geomspace(1e-11, 1e4, 16)  # as shares of a block's largest variance
_PROBES = 16  # draws that are thrown away, so that those returned stay exactly normal
_PLAUSIBLE = 4.0  # the most that the probes' mean squared z-score may be, at any point

Covariance = Callable[[Indices], Array]


@own_threads
def joint_draws(
    covariance: Covariance, coordinates: Array, count: int, rng: np.random.Generator
) -> Array:
    """Zero-mean normal draws, one a row, in time and memory about linear in the points.

    `covariance` gives the matrix for the points at some positions, and may be called from several
    threads. `coordinates` has one column a point; near points should be the most correlated.
    """
    places = np.ascontiguousarray(coordinates.T)

    def exactly(points: Indices, count: int) -> Array:
        root = covariance_root(covariance(points))
        return rng.standard_normal((count, root.shape[1])) @ root.T

    if len(places) <= EXACT:
        return exactly(np.arange(len(places)), count)
    levels = [KDTree(places, leafsize=1).indices]  # any stride through this is spread evenly
    while len(levels[0]) > EXACT:
        levels.insert(0, levels[0][::_THINNING])
    draws = np.empty((_PROBES + count, len(places)), order="F")
    draws[:, levels[0]] = exactly(levels[0], len(draws))
    for level in levels[1:]:
        _fill_in(draws, level, covariance, places, rng)
    return draws[_PROBES:]


def _fill_in(
    draws: Array, level: Indices, covariance: Covariance, places: Array, rng: np.random.Generator
) -> None:
    """Draw the points of a level that the coarser one lacks."""
    coarse = level[::_THINNING]
    groups = bisect(np.delete(level, slice(None, None, _THINNING)), places, _BLOCK)
    order = np.concatenate([coarse, *groups])
    starts = len(coarse) + np.cumsum([0, *map(len, groups)])
    far = np.linspace(0, len(coarse) - 1, _FAR).astype(np.int64)
    tree = KDTree(places[order])
    slack = max(places.shape[1] - 3, 0) / 4  # an exact search in many columns is not linear

    def prepare(i: int) -> tuple[Indices, Indices, Iterator[Array]]:
        found = tree.query(places[groups[i]], _NEIGHBOURS, eps=slack)[1].T.ravel()
        near, ranks = np.unique(found[found < starts[i]], return_index=True)
        given = order[np.union1d(near[np.argsort(ranks)[:_NEAR]], far)]
        factors = _factors(covariance(np.r_[given, groups[i]]), len(given))
        return given, groups[i], chain([next(factors)], factors)

    for batch in blocks(len(groups), 2 * thread_count()):
        for given, new, factors in parallel_map(prepare, range(len(groups))[batch]):
            # Earlier blocks disagree a little where they meet. A very smooth kernel would amplify
            # that without limit, so the nugget grows until their values are plausible.
            for L in factors:
                scores = solve_triangle(L[: len(given), : len(given)], draws[:, given].T).T
                if (scores[:_PROBES] ** 2).mean(axis=0).max() < _PLAUSIBLE:
                    break
            normals = rng.standard_normal((len(draws), len(new)))
            draws[:, new] = np.hstack([scores, normals]) @ np.tril(L[len(given) :], len(given)).T


def _factors(C: Array, given: int) -> Iterator[Array]:
    """Cholesky factors of C, with ever larger nuggets on the first `given` points."""
    if not np.isfinite(C).all():
        raise InputError("The covariance of these points is not finite. Check the kernel.")
    nuggets = np.zeros(len(C))
    everywhere = True  # until there is a factor, the nugget is for rounding errors
    for share in _NUGGETS:
        nuggets[: None if everywhere else given] = share * np.abs(C.diagonal()).max() + 1e-300
        L = np.array(C.T, order="F")
        L[np.diag_indices_from(L)] += nuggets
        if cholesky(L):
            everywhere = False
            yield L
