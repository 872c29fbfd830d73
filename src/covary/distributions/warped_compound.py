"""Heavy-tailed noise on a warped scale, seen in the user's units."""

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import ndtr

from covary.distributions.base import Distribution
from covary.distributions.compound import Compound
from covary.distributions.warped import NODES, Warped, mehler
from covary.numerics import Array
from covary.numerics.threads import blocks
from covary.warps import Warp

_WEIGHTS = hermite_e.hermegauss(len(NODES))[1] / np.sqrt(2 * np.pi)


class WarpedCompound(Warped):
    """warp.inverse(f + noise), with f normal and the noise symmetric and alike in every row."""

    def __init__(self, base: Compound, warp: Warp) -> None:
        self.base, self.warp, self._f = base, warp, base.latents[0]  # type: ignore[assignment]
        likelihood, zero = base.likelihood, np.zeros(1)
        noise = -np.sign(NODES) * likelihood.quantile_given(ndtr(-np.abs(NODES)), zero)
        self._given_f = np.empty((len(base), len(NODES)))
        self.mean, self.var = np.empty(len(base)), np.empty(len(base))
        for rows in blocks(len(base), 256):
            f = self._f.mean[rows, None] + self._f.std[rows, None] * NODES
            values = warp.inverse(f[..., None] + noise)
            self._given_f[rows] = values @ _WEIGHTS
            self.mean[rows] = self._given_f[rows] @ _WEIGHTS
            self.var[rows] = (values - self.mean[rows, None, None]) ** 2 @ _WEIGHTS @ _WEIGHTS
        # Some of a heavy tail's variance lies beyond the last nodes, where the warp has no effect.
        self.var += max(likelihood.moments(zero, zero)[1][0] - noise**2 @ _WEIGHTS, 0)

    @property
    def cov(self) -> Array:
        covariance = mehler(self._f, self._given_f)
        np.fill_diagonal(covariance, self.var)
        return covariance


def unwarped(observed: Compound, warp: Warp) -> Distribution:
    return WarpedCompound(observed, warp) if warp else observed
