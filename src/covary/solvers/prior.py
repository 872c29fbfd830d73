"""A GP before it sees any rows."""

from dataclasses import dataclass

import numpy as np

from covary.distributions.normal import Normal, require_joint_memory
from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.solvers.block_draws import joint_draws


@dataclass(frozen=True)
class _Prior:
    kernel: Kernel
    X: Array

    def covariance(self, A: Array | None) -> Array:
        require_joint_memory(self.X.shape[1] if A is None else len(A))
        product = self.kernel.times(self.X, self.X, None if A is None else A.T)
        return product if A is None else A @ product

    def deviations(self, count: int, rng: np.random.Generator) -> Array:
        def covariance(points: Indices) -> Array:
            return _Prior(self.kernel, self.X.take(points, axis=1)).covariance(None)

        return joint_draws(covariance, self.kernel.coordinates(self.X), count, rng)


def prior_normal(kernel: Kernel, X: Array, mean: Array) -> Normal:
    return Normal(mean, _Prior(kernel, X), kernel.diagonal(X), np.zeros(len(mean)))
