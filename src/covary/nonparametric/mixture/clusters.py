"""The conjugate prior of a cluster, and the posterior of clusters given their rows.

Numbers: Σ ~ inverse Wishart(ν, diag ψ) and μ ~ N(0, Σ/κ). Each category: a Dirichlet
distribution about the column's overall shares.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from covary.nonparametric.mixture.components import Components
from covary.nonparametric.mixture.rows import Rows
from covary.numerics import Array, Indices


class Prior(NamedTuple):
    alpha: float  # the Dirichlet process's concentration
    kappa: float
    nu: float
    psi: Array
    pseudocounts: Array  # of every level
    edges: Indices  # where each column's levels start, then their total

    def by_column(self, values: Array) -> Array:
        """Sums over each column's levels, on the last axis."""
        return np.add.reduceat(values, self.edges[:-1], axis=-1)

    def by_level(self, values: Array) -> Array:
        return np.repeat(values, np.diff(self.edges), axis=-1)


class Tally(NamedTuple):
    """The sufficient statistics of each cluster."""

    size: Array
    mean: Array
    scatter: Array
    levels: Array

    @classmethod
    def of(cls, rows: Rows, labels: Indices, n_levels: int) -> Tally:
        """Of rows without empty numbers, and labels that leave out no cluster."""
        size = np.bincount(labels)
        ends, X = np.cumsum(size), rows.numbers[np.argsort(labels, kind="stable")]
        mean = np.add.reduceat(X, ends - size) / size[:, None]
        X -= np.repeat(mean, size, axis=0)
        scatter = np.array([X[a:b].T @ X[a:b] for a, b in zip(ends - size, ends, strict=True)])
        cells = (labels[:, None] * n_levels + rows.codes)[rows.codes >= 0]
        levels = np.bincount(cells, minlength=len(size) * n_levels).reshape(len(size), n_levels)
        return cls(size.astype(float), mean, scatter, levels.astype(float))

    def take(self, which: Any) -> Tally:
        return Tally(*(part[which] for part in self))

    def times(self, factor: float) -> Tally:
        return Tally(factor * self.size, self.mean, factor * self.scatter, factor * self.levels)

    def beside(self, *others: Tally) -> Tally:
        return Tally(*map(np.concatenate, zip(self, *others, strict=True)))

    def pooled(self, other: Tally) -> Tally:
        """Each cluster merged with its counterpart."""
        size, step = self.size + other.size, other.mean - self.mean
        between = (self.size * other.size / size)[:, None, None] * outer(step)
        mean = self.mean + (other.size / size)[:, None] * step
        return Tally(size, mean, self.scatter + other.scatter + between, self.levels + other.levels)


def outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None]


def halves(nu: Any, columns: int) -> Array:
    """The arguments of the gamma functions in the multivariate one of ν/2, on a new last axis."""
    return (np.asarray(nu)[..., None] - np.arange(columns)) / 2


@dataclass(frozen=True)
class Clusters:
    prior: Prior
    tally: Tally

    def __len__(self) -> int:
        return len(self.tally.size)

    @cached_property
    def _updated(self) -> tuple[Array, Array, Array, Array]:
        """κ, ν and the mean given the rows, and a root C of the inverse of Ψ: C Cᵀ = Ψ⁻¹."""
        prior, (size, mean, scatter, _) = self.prior, self.tally
        kappa = prior.kappa + size
        psi = (
            np.diag(prior.psi) + scatter + (prior.kappa * size / kappa)[:, None, None] * outer(mean)
        )
        np.einsum("kii->ki", psi)[:] *= 1 + 1e-12  # against rounding, in a very thin cluster
        root = np.linalg.inv(np.linalg.cholesky(psi)).mT
        return kappa, prior.nu + size, mean * (size / kappa)[:, None], root

    @property
    def _dirichlet(self) -> tuple[Array, Array]:
        """Each level's count with the prior's, and the total of its column."""
        counts = self.tally.levels + self.prior.pseudocounts
        return counts, self.prior.by_level(self.prior.by_column(counts))

    def predictive(self, total: float = 1.0) -> Components:
        """Of a new row. A cluster weighs its size over `total`, and an empty one α."""
        (kappa, nu, mean, root), size = self._updated, self.tally.size
        dof = nu - mean.shape[1] + 1
        precision = (dof * kappa / (kappa + 1))[:, None, None] * (root @ root.mT)
        weight = np.where(size > 0, size, self.prior.alpha) / total
        return Components(np.log(weight), mean, precision, dof, np.log(np.divide(*self._dirichlet)))

    def with_new(self) -> Clusters:
        """With an empty cluster last, which stands for all that no row has joined."""
        empty = Tally(*(np.zeros_like(part[:1]) for part in self.tally))
        return Clusters(self.prior, self.tally.beside(empty))

    def draw(self, rng: np.random.Generator) -> Components:
        """Each cluster's parameters, with precisions by Bartlett's decomposition."""
        kappa, nu, mean, root = self._updated
        A = np.tril(rng.standard_normal(root.shape))
        np.einsum("kii->ki", A)[:] = np.sqrt(2 * rng.standard_gamma(halves(nu, mean.shape[1])))
        root = root @ A
        step = np.linalg.solve(root.mT, rng.standard_normal((*mean.shape, 1)))[..., 0]
        if (levels := self.tally.levels).size:
            gammas = rng.standard_gamma(self._dirichlet[0]) + 1e-300
            levels = np.log(gammas / self.prior.by_level(self.prior.by_column(gammas)))
        mean = mean + step / np.sqrt(kappa)[:, None]
        return Components(np.zeros(len(nu)), mean, root @ root.mT, np.full(len(nu), np.inf), levels)

    def expected(self) -> Components:
        """Terms that are the posterior mean of log weight and log density (Bishop, §10.2.1)."""
        kappa, nu, mean, root = self._updated
        d = mean.shape[1]
        doubt = digamma(halves(nu, d)).sum(axis=1) - d * np.log(nu / 2) - d / kappa
        levels = np.subtract(*map(digamma, self._dirichlet))
        precision = nu[:, None, None] * (root @ root.mT)
        log_weight = digamma(self.tally.size) + doubt / 2
        return Components(log_weight, mean, precision, np.full(len(nu), np.inf), levels)

    def cost(self) -> Array:
        """What each cluster takes off the variational bound: its divergence from the prior."""
        prior, size, (kappa, nu, mean, root) = self.prior, self.tally.size, self._updated
        d, ratio = mean.shape[1], prior.kappa / kappa
        white = np.einsum("ki,kij->kj", mean, root)
        normal = (d * (ratio - 1 - np.log(ratio)) + prior.kappa * nu * (white**2).sum(axis=1)) / 2
        root = np.sqrt(prior.psi)[:, None] * root
        wishart = (
            nu / 2 * ((root**2).sum(axis=(1, 2)) - d)
            - prior.nu * np.log(np.einsum("kii->ki", root)).sum(axis=1)
            + (gammaln(halves(prior.nu, d)) - gammaln(halves(nu, d))).sum(axis=1)
            + size / 2 * digamma(halves(nu, d)).sum(axis=1)
        )
        counts, totals = self._dirichlet
        dirichlet = (self.tally.levels * (digamma(counts) - digamma(totals))).sum(axis=1)
        dirichlet -= level_evidence(prior, self.tally.levels).sum(axis=1)
        weight = size * digamma(size) - gammaln(size) - np.log(prior.alpha)
        return normal + wishart + dirichlet + weight

    def centre_cost(self) -> float:
        """What the evidence would lose if the prior's centre were unknown, up to a constant.

        It is taken from the rows. Many tiny clusters would get its columns for nothing, while one
        large cluster pays for its own mean. In a wide table that outweighs all else.
        """
        weights = 1 / (1 / self.prior.kappa + 1 / self.tally.size)
        precision = np.einsum("k,kij->ij", weights, self.expected().precision)
        return float(np.linalg.slogdet(precision)[1] / 2)


def level_evidence(prior: Prior, levels: Array) -> Array:
    """The log probability of each cluster's labels in each column."""
    before, after = prior.pseudocounts, prior.pseudocounts + levels
    totals = gammaln(prior.by_column(before)) - gammaln(prior.by_column(after))
    return prior.by_column(gammaln(after) - gammaln(before)) + totals
