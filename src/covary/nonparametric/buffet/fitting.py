"""From rows to features: a search on some rows, then the chain on all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covary import progress
from covary.nonparametric.buffet import search
from covary.nonparametric.buffet.evidence import CONSTANT, SHAPE, Moments
from covary.nonparametric.buffet.features import Dishes
from covary.nonparametric.buffet.sampler import Chain
from covary.nonparametric.draws import some
from covary.numerics import Array, Mask

_SEARCH_ROWS = 2000
_SEARCHES = 3
_BLUR = 0.01  # without any noise, spare features would always pay for themselves


class Posterior(NamedTuple):
    dishes: Dishes  # in the units of X
    counts: Array  # entry k is the probability of k features
    alpha: float


def fit(X: Array, alpha: float | None, sweeps: int, rng: np.random.Generator) -> Posterior:
    """X may hold NaN. A column that does not vary gets no weights, and a noise of 0."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    varies, offset, noise = low < high, low.copy(), np.zeros(X.shape[1])
    if not varies.any():
        nothing = Dishes(np.zeros((0, len(low))), offset, noise, np.zeros(0))
        return Posterior(nothing, np.ones(1), alpha or 1.0)
    X = np.ascontiguousarray(X[:, varies])
    centre, scale = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    dishes, counts, alpha = _sample((X - centre) / scale, alpha, sweeps, rng)
    dishes = dishes.flipped(_upside_down(dishes, -centre / scale, len(X)))
    order = np.argsort(-dishes.shares, kind="stable")
    weights = np.zeros((len(order), len(low)))
    weights[:, varies], offset[varies] = (
        dishes.weights[order] * scale,
        centre + dishes.offset * scale,
    )
    noise[varies] = dishes.noise * scale**2
    return Posterior(Dishes(weights, offset, noise, dishes.shares[order]), counts, alpha)


def _sample(X: Array, alpha: float | None, sweeps: int, rng: np.random.Generator) -> Posterior:
    def empty(rows: Array) -> Chain:
        none, noise = np.zeros((len(rows), 0), dtype=bool), np.ones(rows.shape[1])
        return Chain(
            np.nan_to_num(rows), ~np.isnan(rows), none, rng, noise, alpha or 1.0, not alpha
        )

    sharp, X = X, X + rng.normal(0, _BLUR, X.shape)
    few = X[some(len(X), _SEARCH_ROWS, rng)]
    chain = max((search.grow(empty(few)) for _ in range(_SEARCHES)), key=search.score)
    if len(few) < len(X):
        dishes = _dishes(chain)
        Z, seen = dishes.likeliest(X), ~np.isnan(X)
        guess = (
            dishes.offset + Z @ dishes.weights + np.sqrt(dishes.noise) * rng.normal(size=X.shape)
        )
        chain = replace(chain, X=np.where(seen, X, guess), seen=seen).with_features(Z > 0)
        chain = search.grow(chain, patience=2)
    best, highest, counts, alphas = chain, -np.inf, [], []
    for sweep in range(sweeps):
        progress.report(f"Sampling features: sweep {sweep:,} of {sweeps:,}")
        moments = chain.step()
        if sweep >= sweeps // 2:
            counts.append(chain.Z.shape[1])
            alphas.append(chain.alpha)
            if (value := search.score(chain, moments)) > highest:
                best, highest = chain.with_features(chain.Z), value
    search.tidy(best)
    np.copyto(best.X, sharp, where=best.seen)
    return Posterior(_dishes(best), np.bincount(counts) / len(counts), float(np.mean(alphas)))


def _dishes(chain: Chain) -> Dishes:
    """Posterior means given the chain's features, with the guesses in empty cells averaged out."""
    moments = chain.moments()
    noise = moments.noise_rates(chain.ratio, chain.rate) / (SHAPE - 1 + moments.rows / 2)
    weights = moments.weights(chain.ratio)[0]
    for j in np.flatnonzero(~chain.seen.all(axis=0)):
        seen = chain.seen[:, j]
        own = Moments.of(chain.Z[seen], chain.X[seen, j, None])
        weights[:, j] = own.weights(chain.ratio)[0][:, 0]
    shares = (moments.takers + 0.5) / (moments.rows + 1)
    return Dishes(weights[1:], CONSTANT * weights[0], noise, shares)


def _upside_down(dishes: Dishes, zero: Array, rows: int) -> Mask:
    """With a free offset, having a feature and lacking its negative are the same model.

    If some combination of the features is a row of zeros, that one has none. Otherwise having a
    feature is the rarer state or, if neither is rare, the one that raises its main column.
    """
    if not len(dishes.shares):
        return np.zeros(0, dtype=bool)
    nearest = replace(dishes, shares=np.full_like(dishes.shares, 0.5)).likeliest(zero[None])[0] > 0
    misfit = np.mean((dishes.flipped(nearest).offset - zero) ** 2 / dishes.noise)
    if misfit < 0.5 + 4 * (1 + len(nearest)) / rows:
        return nearest
    main = np.abs(dishes.weights / np.sqrt(dishes.noise)).argmax(axis=1)
    lowers = dishes.weights[np.arange(len(main)), main] < 0
    return np.where(np.abs(dishes.shares - 0.5) > 1 / 6, dishes.shares > 0.5, lowers)
