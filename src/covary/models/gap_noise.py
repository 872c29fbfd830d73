"""A training row with an empty input counts for less: its target could belong elsewhere.

It gets extra noise, equal to the variance of the fitted function over what the cell could hold.
That depends on the fit, so the two are found in turns.
"""

import numpy as np

from covary.inference.ensemble import Member
from covary.means import Mean
from covary.numerics import Array
from covary.tables.gaps import Filled


def first_guess(filled: Filled, target_variance: float) -> Array:
    """As if each input explained an equal share of the target."""
    scale = filled.imputer.scale
    shares = (filled.doubt[scale > 0] / scale[scale > 0, None]) ** 2
    noise = np.zeros(filled.X.shape[1])
    noise[filled.rows] = target_variance * shares.sum(axis=0) / max(len(shares), 1)
    return noise


def effect(member: Member, mean: Mean, filled: Filled) -> tuple[Array, Array]:
    """For each row, how far its gaps move the latent mean, and the variance that they add."""
    shift, variance = np.zeros((2, filled.X.shape[1]))
    if len(filled.rows):

        def latent(X: Array) -> Array:
            H = mean.basis(X)
            return member.latent_means(X, H) + H @ mean.coefficients

        average, spread = filled.effect(latent)
        shift, variance = np.zeros((2, *average.shape[:-1], filled.X.shape[1]))
        shift[..., filled.rows] = average - latent(np.ascontiguousarray(filled.X[:, filled.rows]))
        variance[..., filled.rows] = spread
    return shift, variance
