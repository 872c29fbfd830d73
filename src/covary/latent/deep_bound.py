"""A deep GP's variational bound on a minibatch, and its gradient (Salimbeni & Deisenroth 2017).

Each row passes through the layers twice, with opposite normal draws. The pair's errors cancel in
the gradient for the variances, which is what makes natural gradients usable in hidden layers.
"""

from typing import Any, NamedTuple

import numpy as np

from covary.latent.layer import Features, Layer, through_factor
from covary.latent.network import Network
from covary.numerics import LOG_2PI, Array
from covary.numerics.threads import blocks, parallel_sum

_ROWS_A_BLOCK = 256


class LayerGradient(NamedTuple):
    """Of the expected log likelihood."""

    kernel: Array
    Z: Array
    mean: Array
    curvature: Array  # −2 times that for the weights' covariances


class Estimate(NamedTuple):
    value: float
    noise: float
    layers: list[LayerGradient]


def expected_log_likelihood(
    network: Network, X: Array, y: Array, draws: Array, weight: float
) -> Estimate:
    """`weight` times its sum over these rows. `draws` are normal, by layer, row and output."""

    def block(rows: slice) -> tuple[Any, ...]:
        return _block(network, X[:, rows].copy(), y[rows], draws[:, rows], weight)

    value, by_noise, *sums = parallel_sum(block, blocks(len(y), _ROWS_A_BLOCK))
    gradients = []
    for i, layer in enumerate(network.layers):
        by_kernel, by_Z, by_mean, curvature = sums[4 * i : 4 * i + 4]
        moment = layer.mean @ by_mean.T + (layer.learned @ curvature).sum(axis=0)
        more_kernel, more_Z = through_factor(layer.basis, moment)
        gradients.append(LayerGradient(by_kernel + more_kernel, by_Z + more_Z, by_mean, curvature))
    return Estimate(value, by_noise, gradients)


class _Passage:
    """Some points' way through one layer."""

    def __init__(self, layer: Layer, X: Array) -> None:
        self.layer, self.features = layer, Features(layer.basis, X)
        V = self.features.V
        self.mean = V @ layer.mean
        self.variance, self.shrunk = layer.variances(V, self.features.prior_variance)

    def pull_back(self, by_mean: Array, precision: Array) -> tuple[Array, list[Array]]:
        """The gradient for the points, and a `LayerGradient` that still lacks the part through L.

        `precision` is −2 times the gradient for the variances.
        """
        V = self.features.V
        by_V = by_mean @ self.layer.mean.T
        by_V += np.einsum("dij,id->ij", self.shrunk, precision)
        curvature = V.T @ np.multiply(precision.T[:, :, None], V, out=self.shrunk)
        by_kernel, by_X, by_Z = self.features.pull_back(by_V, -0.5 * precision.sum(axis=1))
        return by_X, [by_kernel, by_Z, V.T @ by_mean, curvature]


def _block(network: Network, X: Array, y: Array, draws: Array, weight: float) -> tuple[Any, ...]:
    n, passages = len(y), []
    draws = np.concatenate([draws, -draws], axis=1)
    for layer, normal in zip(network.hidden, draws, strict=True):
        passage = _Passage(layer, X)
        passages.append(passage)
        mean, std = passage.mean, np.sqrt(passage.variance)
        if len(passages) == 1:
            X, mean, std = np.tile(X, 2), np.tile(mean, (2, 1)), np.tile(std, (2, 1))
            y, weight = np.tile(y, 2), weight / 2
        X = network.shifted(X, mean + std * normal)

    top, noise = _Passage(network.top, X), network.noise
    residual = (y - network.level)[:, None] - top.mean
    misfit = (residual**2 + top.variance).sum() / noise
    value = -0.5 * weight * (misfit + len(y) * (np.log(noise) + LOG_2PI))
    by_X, sums = top.pull_back(weight / noise * residual, np.full((len(y), 1), weight / noise))

    for passage, normal in zip(passages[::-1], draws[::-1], strict=True):
        by_mean = by_X[network.moved].T * network.units
        by_std = by_mean * normal
        if passage is passages[0]:
            by_mean, by_std = by_mean[:n] + by_mean[n:], by_std[:n] + by_std[n:]
        through, more = passage.pull_back(by_mean, -by_std / np.sqrt(passage.variance))
        by_X, sums = through if passage is passages[0] else by_X + through, more + sums
    return value, 0.5 * weight * (misfit - len(y)) / noise, *sums
