"""What a row's empty cells could hold, given its others.

A few cells often fit several places on the map, so one best position would be overconfident.
Instead a row is taken to lie near one of the training rows, where the map is about linear. That is
a mixture of factor analysers (Ghahramani & Hinton 1996), which is conditioned in closed form.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from covary.latent.encoding import slopes
from covary.latent.gplvm_bound import Positions
from covary.latent.layer import Layer
from covary.numerics import Array, Indices
from covary.numerics.threads import blocks, parallel_map

_MOST_ANCHORS, _MOST_FLOATS = 500, 2**22
_NEIGHBOURS = 4  # whose spread is a component's
_ROUNDS = 12


@dataclass(frozen=True)
class Filler:
    """Component a has the values mean[a] + loadings[a] u + noise, with u standard normal."""

    mean: Array
    loadings: Array
    doubt: Array  # the map's own variance
    noise: Array  # of each column

    @classmethod
    def learn(cls, layer: Layer, noise: float, positions: Positions, Y: Array) -> Self:
        """Each column's noise is fitted by EM, with every row kept from its own component."""
        size, width = len(positions.mean), Y.shape[1]
        count = min(len(Y), _MOST_ANCHORS, max(_MOST_FLOATS // (width * size**2), 50))
        positions, Y = positions.take(slice(count)), Y[:count]
        X = positions.mean
        J, (mean, doubt) = slopes(layer, X), layer.moments(X)
        places = X.T * np.sqrt((J**2).mean(axis=(0, 1)))
        near = KDTree(places).query(places, min(_NEIGHBOURS + 1, count))[1][:, 1:]
        spread = ((X[:, near] - X[:, :, None]) ** 2).mean(axis=2)
        spread += 0 if positions.std is None else positions.std**2
        loadings = J * np.sqrt(spread).T[:, None]
        filler = cls(mean, loadings, doubt, np.full(width, noise + 0.05))
        observed = (~np.isnan(Y)).sum(axis=0)
        for _ in range(_ROUNDS):
            guess, variance = filler._surface(Y, np.arange(count))
            errors = np.nansum((Y - guess) ** 2 + variance, axis=0)
            filler = replace(filler, noise=(errors + filler.noise.mean()) / (observed + 1))
        return filler

    def __call__(self, Y: Array) -> tuple[Array, Array]:
        """The mean and variance of each cell, were it empty."""
        size = _MOST_FLOATS // (4 * len(self.mean) * self.loadings.shape[2] ** 2)
        parts = parallel_map(lambda rows: self._surface(Y[rows]), blocks(len(Y), min(size, 256)))
        mean, variance = map(np.vstack, zip(*parts, strict=True))
        return mean, variance + self.noise

    def _surface(self, Y: Array, own: Indices | None = None) -> tuple[Array, Array]:
        """The moments of the values less their noise."""
        (count, width, size), n = self.loadings.shape, len(Y)
        J, f = self.loadings.transpose(1, 0, 2), self.mean.T  # by column, then component
        JJ = (J[..., None] * J[..., None, :]).reshape(width, -1)
        Jf = (J * f[..., None]).reshape(width, -1)
        empty, y = np.isnan(Y), np.nan_to_num(Y)
        patterns, pattern = np.unique(empty, axis=0, return_inverse=True)
        precision = (~patterns / self.noise @ JJ).reshape(-1, count, size, size) + np.eye(size)
        C = np.linalg.inv(precision)[pattern]
        weight = ~empty / self.noise
        pull = (weight * y @ J.reshape(width, -1) - weight @ Jf).reshape(n, count, size)
        u = np.einsum("iapq,iaq->iap", C, pull)
        score = 2 * (weight * y) @ f - weight @ f**2 + np.einsum("iap,iap->ia", u, pull)
        score -= np.linalg.slogdet(precision)[1][pattern]
        if own is not None:
            score[np.arange(n), own] = -np.inf
        share = softmax(0.5 * score, axis=1)
        first = (share[..., None] * u).reshape(n, -1)
        second = (share[..., None, None] * (C + u[..., None] * u[..., None, :])).reshape(n, -1)
        mean = share @ self.mean + first @ J.reshape(width, -1).T
        square = share @ self.mean**2 + 2 * first @ Jf.T + second @ JJ.T
        return mean, np.maximum(square - mean**2, 0) + (
            0 if own is not None else share @ self.doubt
        )
