"""The accelerated Gibbs scan of Doshi-Velez and Ghahramani (2009), compiled.

It keeps the weights' posterior, and takes each row out of it and back by a rank-one update. So it
mixes as a collapsed sampler does, at a cost a row that does not grow with the rows.
"""

import math

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled, inlined


@inlined
def _project(z: Array, M: Array, B: Array, pull: Array, mean: Array) -> float:
    """pull = M z and mean = z B. Returns z M z."""
    spread = 0.0
    for j in range(len(mean)):
        mean[j] = 0.0
    for k in range(len(z)):
        pull[k] = 0.0
        for other in range(len(z)):
            pull[k] += M[k, other] * z[other]
        spread += pull[k] * z[k]
        if z[k]:
            for j in range(len(mean)):
                mean[j] += z[k] * B[k, j]
    return spread


@inlined
def _absorb(x: Array, M: Array, B: Array, pull: Array, mean: Array, gain: float) -> None:
    for k in range(len(pull)):
        for other in range(len(pull)):
            M[k, other] -= gain * pull[k] * pull[other]
        for j in range(len(x)):
            B[k, j] += gain * pull[k] * (x[j] - mean[j])


@inlined
def _log_density(cells: float, misfit: float, spread: float) -> float:
    return -(cells * math.log(1 + spread) + misfit / (1 + spread)) / 2


@compiled
def scan(
    X: Array,  # in units of each column's noise, with a guess in each empty cell
    seen: np.ndarray,
    Z: Array,  # the design, then empty slots
    takers: Array,
    M: Array,  # the weights' covariance
    B: Array,  # and mean
    ratio: float,
    births: Indices,  # for each row, a draw from the prior of how many features it alone has
    order: Indices,  # of the slots but the constant's
    uniforms: Array,
    normals: Array,  # one for each empty cell
    pull: Array,
    mean: Array,
) -> None:
    n, d = X.shape
    gap = 0
    for i in range(n):
        x, z = X[i], Z[i]
        spread = _project(z, M, B, pull, mean)
        _absorb(x, M, B, pull, mean, -1 / (1 - spread))
        spread = _project(z, M, B, pull, mean)
        cells = misfit = 0.0
        for j in range(d):
            cells += seen[i, j]
            misfit += seen[i, j] * (x[j] - mean[j]) * (x[j] - mean[j])
        own = free = 0
        for place in range(len(order)):
            k = order[place]
            takers[k] -= z[k]
            if takers[k] == 0:
                own, free = own + (z[k] > 0), free + 1
                continue
            sign, flipped = 1 - 2 * z[k], 0.0
            for j in range(d):
                residual = x[j] - mean[j] - sign * B[k, j]
                flipped += seen[i, j] * residual * residual
            wider = spread + 2 * sign * pull[k] + M[k, k]
            odds = _log_density(cells, flipped, wider) - _log_density(cells, misfit, spread)
            odds += sign * math.log(takers[k] / (n - takers[k]))
            if uniforms[i, k] * (1 + math.exp(-odds)) < 1:
                z[k], misfit, spread = z[k] + sign, flipped, wider
                for j in range(d):
                    mean[j] += sign * B[k, j]
                for other in range(len(z)):
                    pull[other] += sign * M[k, other]
        # Features that no other row has only add variance. Metropolis, proposing from the prior.
        wider = spread + (births[i] - own) * ratio
        odds = _log_density(cells, misfit, wider) - _log_density(cells, misfit, spread)
        if births[i] <= free and uniforms[i, 0] < math.exp(odds):
            own = births[i]
        for k in order:
            if takers[k] == 0:
                z[k] = 1.0 if own > 0 else 0.0
                own -= 1
            takers[k] += z[k]
        spread = _project(z, M, B, pull, mean)
        for j in range(d):
            if not seen[i, j]:
                x[j] = mean[j] + math.sqrt(1 + spread) * normals[gap]
                gap += 1
        _absorb(x, M, B, pull, mean, 1 / (1 + spread))
