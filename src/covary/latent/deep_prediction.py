"""A deep GP's predictions: a mixture of normals, one for each way through the hidden layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from covary.distributions import Distribution, Mixture, Normal
from covary.distributions.normal import require_joint_memory
from covary.latent.layer import Layer
from covary.latent.network import Network
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.threads import own_threads

PATHS = 48
_JOINT_PATHS = 64


def even_normals(size: int) -> Array:
    """A row of `size` normal values for each path: a Latin hypercube, and its mirror image."""
    rng, half = np.random.default_rng(0), PATHS // 2
    sizes = np.tile(ndtri(0.5 + (np.arange(half) + 0.5) / PATHS), (size, 1))
    draws = (rng.permuted(sizes, axis=1) * rng.choice([-1, 1], sizes.shape)).T
    draws /= np.sqrt(np.mean(sizes**2, axis=1))
    return np.vstack([draws, -draws])


@dataclass(frozen=True)
class Query:
    """Rows to predict at. `doubt` is the standard deviation of each cell, if any was empty."""

    network: Network
    X: Array
    doubt: Array | None

    def paths(self) -> Iterator[Array]:
        """The top layer's inputs. All rows take the same draws, so none depends on the others."""
        network, width = self.network, len(self.network.moved)
        if self.doubt is None and not network.hidden:
            yield self.X
            return
        depth, first = len(network.hidden) * width, None
        for normals in even_normals(depth + len(self.X)):
            X = self.X if self.doubt is None else self.X + self.doubt * normals[depth:, None]
            for i, layer in enumerate(network.hidden):
                if X is self.X:
                    mean, variance = first = first or layer.moments(X)
                else:
                    mean, variance = layer.moments(X)
                X = network.shifted(X, mean + np.sqrt(variance) * normals[i * width :][:width])
            yield X

    def joint_paths(self, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """The same, with the rows correlated as the hidden layers have them."""
        network, outputs = self.network, range(len(self.network.moved))
        same = self.doubt is None and bool(network.hidden)  # the first layer's inputs
        draws = [network.hidden[0].deviations(self.X, d, count, rng) for d in outputs if same]
        for path in range(count):
            X = (
                self.X
                if self.doubt is None
                else self.X + self.doubt * rng.normal(size=self.X.shape)
            )
            for layer in network.hidden:
                scatter = [
                    draws[d][path] if X is self.X else layer.deviations(X, d, 1, rng)[0]
                    for d in outputs
                ]
                X = network.shifted(X, layer.values(X) + np.transpose(scatter))
            yield X

    def mean(self) -> Array:
        total, count = np.zeros(self.X.shape[1]), 0
        for X in self.paths():
            total, count = total + self.network.top.values(X)[:, 0], count + 1
        return self.network.level + total / count

    def distribution(self, noise: Array) -> Distribution:
        if self.doubt is None and not self.network.hidden:
            return self.given(self.X, noise)
        require_memory(4.0 * PATHS * len(noise), "This prediction", "Ask for fewer rows at once.")
        marginals = (self.given(X, noise) for X in self.paths())
        return DeepMixture([Normal.independent_rows(m.mean, m.var) for m in marginals], self, noise)

    def given(self, X: Array, noise: Array) -> Normal:
        """The prediction, were these the top layer's inputs."""
        mean, variance = self.network.top.moments(X)
        scatter = _Scatter(self.network.top, X)
        return Normal(self.network.level + mean[:, 0], scatter, variance[:, 0], noise)


@dataclass(frozen=True)
class _Scatter:
    layer: Layer
    X: Array

    def covariance(self, A: Array | None) -> Array:
        require_joint_memory(self.X.shape[1] if A is None else len(A))
        return self.layer.covariance(self.X, 0, A)

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        return self.layer.deviations(self.X, 0, count, rng)


class DeepMixture(Mixture):
    """Its components describe single rows. Whatever ties rows together takes joint paths."""

    def __init__(self, components: list[Normal], query: Query, noise: Array) -> None:
        super().__init__(components)
        self.query, self.noise = query, noise

    def _paths(self, count: int, rng: np.random.Generator) -> list[Normal]:
        with own_threads:
            return [self.query.given(X, self.noise) for X in self.query.joint_paths(count, rng)]

    @cached_property
    def _joint(self) -> tuple[Mixture, Array]:
        """Centred joint paths, and the factor that gives each row its own, better known, spread."""
        paths = self._paths(_JOINT_PATHS, np.random.default_rng(0))
        joint = Mixture(paths)
        for path in paths:
            path.mean = path.mean - joint.mean
        return Mixture(paths), self.std / np.maximum(joint.std, 1e-150)

    @property
    def cov(self) -> Array:
        joint, factor = self._joint
        return joint.cov * np.outer(factor, factor)

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        """A long table's draws share paths, since each path costs a factorisation."""
        paths = self._paths(min(count, max(_JOINT_PATHS, 2**15 // max(len(self), 32))), rng)
        shares = np.array_split(np.arange(count), len(paths))
        draws = [path._sample(len(share), rng) for path, share in zip(paths, shares, strict=True)]
        return rng.permutation(np.vstack(draws))

    def _linear(self, A: Array) -> Mixture:
        joint, factor = self._joint
        parts = [path._linear(A * factor) for path in joint.components]
        for part in parts:
            part.mean = part.mean + A @ self.mean
        return Mixture(parts)
