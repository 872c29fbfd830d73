"""How much a kernel lets each input matter, and what tuning it could have gained from noise."""

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array, Mask

_STOPS = np.array([0, 0.13, 0.31, 0.5, 0.73, 0.89, 1])  # uneven, so that no period fits them all


def reach(kernel: Kernel, X: Array) -> Array:
    """For each input, the prior standard deviation of the most that it alone changes f.

    A length scale does not say this by itself: a long one with a large variance is a steep line.
    """
    stops = np.quantile(X, _STOPS, axis=1, method="nearest").T
    middle = np.repeat(stops[:, [len(_STOPS) // 2]], len(_STOPS), axis=1)
    variances = np.zeros(len(X))
    for k in range(len(X)):
        points = middle.copy()
        points[k] = stops[k]
        K = kernel.matrix(points, points)
        variances[k] = np.max(K.diagonal() + K.diagonal()[:, None] - 2 * K)
    return np.sqrt(variances)


def matters(reach: Array, spread: float, noise: float) -> Mask:
    """An input does not if its reach is lost in the noise, and small beside the target's spread."""
    return reach > np.clip(noise, 0.01 * spread, 0.25 * spread)


def optimism(reach: Array, tuned: int) -> float:
    """The leave-one-out log density that `tuned` hyperparameters may owe to noise alone.

    Each one that is in play gains about a nat (Akaike 1974), and picking k columns out of d about
    k log(d / k) more (Foster & George 1994).
    """
    if not reach.any():
        return 0.0
    shares = reach**2 / (reach @ reach)
    picked = 1 / (shares @ shares)  # the effective number of columns
    return float(min(tuned, 1 + picked * (1 + np.log(len(reach) / picked))))
