"""How much each input matters to a fit, and what tuning the fit could have gained from noise."""

from collections.abc import Callable

import numpy as np

from covary.numerics import Array, Mask
from covary.numerics.threads import blocks

_STOPS = np.array([0, 0.13, 0.31, 0.5, 0.73, 0.89, 1])  # uneven, so that no period fits them all
_CELLS_A_CALL = 4_000_000


def reach(function: Callable[[Array], Array], X: Array) -> Array:
    """How far each input, moved over its range, moves the function from the first few points.

    A length scale does not say this by itself: a long one with a large variance is a steep line.
    """
    stops = np.quantile(X, _STOPS, axis=1, method="nearest").T
    starts = X[:, : np.clip(200 // len(X), 2, 16)]
    paths = np.repeat(starts[:, :, None], len(_STOPS), axis=2)
    result = np.empty(len(X))
    for block in blocks(len(X), _CELLS_A_CALL // paths.size):
        moved = np.arange(len(X))[block]
        points = np.repeat(paths[:, None], len(moved), axis=1)
        points[moved, np.arange(len(moved))] = stops[moved, None]
        values = function(points.reshape(len(X), -1)).reshape(points.shape[1:])
        result[block] = np.sqrt(np.mean(np.ptp(values, axis=2) ** 2, axis=1))
    return result


def matters(reach: Array, spread: float, noise: float) -> Mask:
    """An input does not if its reach is lost in the noise, and small beside the target's spread."""
    return (reach > np.clip(2 * noise, 0.01 * spread, 0.3 * spread)) & (spread > 0)


def optimism(reach: Array, tuned: int, rows: int, priors: bool) -> float:
    """The leave-one-out log density that `tuned` hyperparameters may owe to noise alone.

    Each one that is in play gains about a nat (Akaike 1974), and picking k columns out of d about
    k log(d / k) more (Foster & George 1994).
    """
    if not reach.any():
        return 0.0
    if not priors:  # all are in play, with the correction for few rows of Hurvich & Tsai (1989)
        return tuned * rows / max(rows - tuned - 1, 1)
    shares = (reach / reach.max()) ** 2
    picked = shares.sum() ** 2 / (shares @ shares)  # the effective number of columns
    gain = min(tuned, 1 + picked * (1 + np.log(len(reach) / picked)))
    # Priors tie the length scales together. Fits to simulated noise then stay under this bound.
    return float(min(gain, 3 * np.sqrt(rows)))
