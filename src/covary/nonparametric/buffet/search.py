"""A good start for the chain, which by itself is slow to give birth to a feature of many rows."""

import itertools

import numpy as np

from covary import progress
from covary.nonparametric.buffet.evidence import RATIOS, Moments, design
from covary.nonparametric.buffet.sampler import MOST_FEATURES, Chain
from covary.numerics import Mask

_SWEEPS = 6
_PARTNERS = 4
_CLEAR_GAIN = 1.0


def score(chain: Chain, moments: Moments | None = None) -> float:
    return (moments or chain.moments()).log_joint(chain.alpha, RATIOS, chain.rate)


def grow(chain: Chain, patience: int = 6) -> Chain:
    """Add features that the residuals suggest, until `patience` tries in a row gain nothing."""
    failures = 0
    for _ in range(3 * MOST_FEATURES):
        count = chain.Z.shape[1]
        if failures == patience or count >= MOST_FEATURES:
            break
        progress.report(f"Searching for features: {count} so far")
        # After a failure, try several at once: one alone may fit only a blend of true features.
        new = _suggestions(chain, min(1 + failures + count // 8, MOST_FEATURES - count))
        trial = chain.with_features(np.column_stack([chain.Z, new]))
        for _ in range(2):
            for _ in range(_SWEEPS):
                trial.step(0)
            tidy(trial)
        chain.step(0)  # or a lucky state would stand against every trial
        tidy(chain, recombine=False)
        gain = score(trial) - score(chain)
        failures = 0 if gain > _CLEAR_GAIN and trial.Z.shape[1] > count else failures + 1
        chain = trial if gain > 0 else chain
    return chain


def _suggestions(chain: Chain, count: int) -> Mask:
    """The rows cut in two along directions in which their residuals vary most."""
    residuals = chain.X - design(chain.Z) @ chain.moments().weights(chain.ratio)[0]
    residuals /= np.sqrt(chain.noise)
    columns = []
    for _ in range(count):
        along = residuals @ residuals[chain.rng.integers(len(residuals))]
        for _ in range(4):  # the power method
            along = residuals @ (along @ residuals)
            along /= np.linalg.norm(along) + 1e-300
        residuals -= np.outer(along, along @ residuals)
        columns.append(_smaller_side(along))
    return np.column_stack(columns)


def _smaller_side(values: np.ndarray) -> Mask:
    """Of the cut that leaves the least variance within the two sides."""
    ordered, below = np.sort(values), np.arange(1, len(values) + 1)
    between = np.cumsum(ordered - ordered.mean()) ** 2 / (below * np.maximum(below[::-1] - 1, 1))
    side = values > ordered[between.argmax()]
    return side if side.mean() <= 0.5 else ~side


def tidy(chain: Chain, recombine: bool = True) -> None:
    """Recombine and drop features while that raises the joint density."""
    moments = chain.moments()
    best, improved = score(chain, moments), True
    while improved:
        improved = False
        for k, other in _pairs(chain, moments) if recombine else ():
            flipped = chain.recombined(k, other)
            for column in (flipped,) if k == other else (flipped, ~flipped):
                moved = moments.replaced(k, column, chain.Z, chain.X)
                if column.any() and (value := score(chain, moved)) > best + 1e-6:
                    chain.Z[:, k], moments, best, improved = column, moved, value, True
        for k in reversed(range(chain.Z.shape[1])):
            if (value := score(chain, moved := moments.without(k))) > best:
                chain.Z, moments, best, improved = np.delete(chain.Z, k, 1), moved, value, True
    chain.draw_scales(moments)


def _pairs(chain: Chain, moments: Moments) -> list[tuple[int, int]]:
    """Each feature with itself, and with those whose weights are most like its own."""
    weights = moments.weights(chain.ratio)[0][1:] / np.sqrt(chain.noise)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-300
    partners = np.argsort(-np.abs(weights @ weights.T), axis=1)[:, :_PARTNERS]
    return list(itertools.chain(*([(k, other) for other in row] for k, row in enumerate(partners))))
