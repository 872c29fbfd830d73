"""Predictions of a few rows from several exact posteriors at once.

For one row, a posterior spends far longer in the interpreter than on its sums. Those of one model
at several θ have the same shapes, so each step is taken once for all of them.
"""

from collections.abc import Sequence

import numpy as np

from covary.kernels import Kernel, Stationary
from covary.kernels.pair_loops import abreast_sums
from covary.numerics import Array, substitution
from covary.solvers.base import Posterior
from covary.solvers.dense import DensePosterior


def _is_plain(term: Kernel) -> bool:
    """Whether the term's profile is the same at any θ."""
    same_sums = type(term).evaluate is Stationary.evaluate
    return same_sums and term.domains.keys() == Stationary.domains.keys()


class Abreast:
    def __init__(self, posteriors: Sequence[DensePosterior]) -> None:
        self.factors = [posterior.L.T for posterior in posteriors]
        self.X = np.array([posterior.data.X for posterior in posteriors])
        self.solved = np.array([posterior.solved for posterior in posteriors])
        self.coefficients = np.array([p.trend.residual[1:, None] for p in posteriors])
        self.roots = np.array([posterior.trend.root for posterior in posteriors])
        self.terms: list[tuple[Stationary, Array, Array]] = [
            (like[0], np.array([t.weights for t in like]), np.array([[t.variance] for t in like]))
            for like in zip(*(posterior.kernel.summands for posterior in posteriors), strict=True)
        ]
        self.prior = np.array([p.kernel.diagonal(p.data.X[:, :1].copy()) for p in posteriors])

    @classmethod
    def of(cls, posteriors: Sequence[Posterior]) -> Abreast | None:
        """None unless they are exact, with a sum of plain stationary terms for a kernel."""
        dense = [posterior for posterior in posteriors if type(posterior) is DensePosterior]
        suited = len(dense) == len(posteriors) and all(map(_is_plain, dense[0].kernel.summands))
        return cls(dense) if suited else None

    def moments(self, X: Array, H: Array, variance: bool) -> tuple[Array, Array]:
        """Those of `Posterior.moments`, with a first axis for the posteriors, as X has too."""
        count, _, rows = X.shape
        cross = np.zeros((count, rows * self.X.shape[2]))
        for term, weights, variances in self.terms:
            sums = np.empty(cross.size)
            abreast_sums(X, self.X, term.inputs, term.terms, weights, sums)
            cross += variances * term.profile(sums)[0].reshape(cross.shape)
        crosses = cross.reshape(count, rows, -1)
        projected = crosses @ self.solved
        unexplained = H - projected[..., 1:]
        mean = (projected[..., :1] - unexplained @ self.coefficients)[..., 0]
        if not variance:
            return mean, np.zeros_like(mean)
        for factor, each in zip(self.factors, crosses, strict=True):
            substitution.forward(factor, each)
        root = unexplained @ self.roots
        return mean, np.maximum(self.prior - np.vecdot(crosses, crosses), 0) + np.vecdot(root, root)
