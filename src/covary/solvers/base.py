"""The solver contract, and all that is the same for every solver.

The model is y = H β + f(X) + noise, with f a zero-mean GP and a flat prior on β. A solver treats
y and the columns of H alike, as the columns of one matrix Y, and `Trend` integrates β out.
C stands for the covariance of the observations, K + diag(noise).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from covary.errors import InputError
from covary.kernels import Kernel
from covary.numerics import LOG_2PI, Array, Indices
from covary.solvers.block_draws import joint_draws


class NotCovariance(InputError):
    """The matrix has no Cholesky factor."""


@dataclass(frozen=True)
class Observations:
    X: Array  # one row an input, one column a point
    Y: Array  # y, then the columns of H
    noise: Array  # a variance for each point

    def __len__(self) -> int:
        return len(self.Y)

    def take(self, rows: Indices) -> Observations:
        return Observations(self.X.take(rows, axis=1), self.Y[rows].copy("F"), self.noise[rows])


class Gradient(NamedTuple):
    """Of the log evidence."""

    kernel: Array
    noise: Array
    y: Array
    X: Array | None

    @classmethod
    def zeros(cls, kernel: Kernel, data: Observations, inputs: bool) -> Self:
        by_X = np.zeros_like(data.X) if inputs else None
        return cls(np.zeros(len(kernel.values)), np.zeros(len(data)), np.zeros(len(data)), by_X)


class Trend(NamedTuple):
    """The posterior of β, and the evidence without it (Rasmussen & Williams, eq. 2.42–2.45)."""

    log_evidence: float
    residual: Array  # [1, −β], so that Y @ residual = y − H β
    root: Array  # β has the covariance root @ root.T

    @classmethod
    def fit(cls, gram: Array, log_determinant: float, n: int) -> Self:
        """From YᵀC⁻¹Y and log |C|."""
        q, misfit = len(gram) - 1, gram[0, 0]
        if q == 1:  # the usual constant, for which arrays would take five times as long
            precision, level = gram[1, 1], gram[0, 1] / gram[1, 1]
            residual, root = np.array([1.0, -level]), np.array([[precision**-0.5]])
            misfit -= level * gram[0, 1]
            log_determinant += np.log(precision)
        elif q:
            root = np.linalg.inv(np.linalg.cholesky(gram[1:, 1:])).T
            projected = gram[0, 1:] @ root
            residual = np.append(1.0, -root @ projected)
            misfit -= projected @ projected
            log_determinant -= 2 * np.log(root.diagonal()).sum()
        else:
            residual, root = np.ones(1), np.zeros((0, 0))
        return cls(-0.5 * float(misfit + log_determinant + (n - q) * LOG_2PI), residual, root)

    @property
    def mixing(self) -> Array:
        """M such that, with U = C⁻¹Y M, the evidence's gradient for C is (U Uᵀ − C⁻¹) / 2."""
        M = np.zeros((len(self.residual),) * 2)
        M[:, 0], M[1:, 1:] = self.residual, self.root
        return M


class Posterior(ABC):
    """A GP given observations. New points come as X, with their rows of the basis as H."""

    kernel: Kernel
    data: Observations
    trend: Trend
    jitter: float = 0.0  # added to the noise because a factorisation failed without it

    @abstractmethod
    def solve(self, B: Array) -> Array:
        """C⁻¹B."""

    def precision_diagonal(self) -> Array:
        """The diagonal of C⁻¹, for a posterior that has no `leave_one_out` of its own."""
        raise NotImplementedError

    @abstractmethod
    def project(self, X: Array, variance: bool) -> tuple[Array, Array | None]:
        """k(X, ·) C⁻¹Y and, if asked, the variance of f(X) were β known."""

    @abstractmethod
    def conditional_covariance(self, X: Array, A: Array | None = None) -> Array:
        """The covariance of f(X), or of A f(X), were β known."""

    def extended(self, data: Observations, solver: Solver) -> Posterior:
        """The posterior given `data`, which starts with the present rows. `solver` is planned."""
        return solver.condition(self.kernel, data)

    def conditional_draws(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws of f(X) less its mean were β known, one a row."""

        def covariance(points: Indices) -> Array:
            return self.conditional_covariance(X.take(points, axis=1))

        return joint_draws(covariance, self.kernel.coordinates(X), count, rng)

    def _with_trend(self, projected: Array, H: Array) -> tuple[Array, Array]:
        """The mean, and the root of the covariance that comes from not knowing β."""
        unexplained = H - projected[:, 1:]
        mean = projected[:, 0] - unexplained @ self.trend.residual[1:]
        return mean, unexplained @ self.trend.root

    def moments(self, X: Array, H: Array, variance: bool = True) -> tuple[Array, Array]:
        """The mean and variance of H β + f(X). The variance is zero unless asked for."""
        projected, conditional = self.project(X, variance)
        mean, root = self._with_trend(projected, H)
        if conditional is None:
            return mean, np.zeros_like(mean)
        return mean, np.maximum(conditional, 0) + np.einsum("ij,ij->i", root, root)

    def covariance(self, X: Array, H: Array, A: Array | None = None) -> Array:
        """The covariance of H β + f(X), or of A times it."""
        root = self._with_trend(self.project(X, False)[0], H)[1]
        root = root if A is None else A @ root
        return self.conditional_covariance(X, A) + root @ root.T

    def deviations(self, X: Array, H: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of H β + f(X) less its mean, one a row."""
        root = self._with_trend(self.project(X, False)[0], H)[1]
        draws = self.conditional_draws(X, count, rng)
        return draws + rng.standard_normal((count, root.shape[1])) @ root.T

    def duals(self) -> Array:
        """C⁻¹Y M. Its first column is α = C⁻¹(y − H β)."""
        return self.solve(self.data.Y) @ self.trend.mixing

    def direct_weights(self, X: Array) -> Array:
        """k(X, ·) C⁻¹."""
        return self.solve(self.kernel.matrix(X, self.data.X).T).T

    def weights(self, X: Array, H: Array) -> Array:
        """W such that the mean at X is W y."""
        direct = self.direct_weights(X)
        return direct + self._with_trend(direct @ self.data.Y, H)[1] @ self.duals()[:, 1:].T

    def leave_one_out(self, rows: Indices) -> tuple[Array, Array]:
        """The mean and variance of these y given all the others (Rasmussen & Williams, 5.12)."""
        return self._left_out(rows, self.duals()[rows], self.precision_diagonal()[rows])

    def _left_out(self, rows: Indices, duals: Array, full: Array) -> tuple[Array, Array]:
        """From these rows' duals, and their entries on the diagonal of C⁻¹."""
        # A row that alone determines part of β cannot be predicted: its variance is then huge.
        precision = np.maximum(full - (duals[:, 1:] ** 2).sum(axis=1), 1e-12 * full)
        return self.data.Y[rows, 0] - duals[:, 0] / precision, 1 / precision


def require_count(name: str, value: object, most: int) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or not 0 < value <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


class Solver(ABC):
    """A way to do a GP's linear algebra.

    A solver is a frozen dataclass. Its fields, numbers and arrays, are all that a model file
    keeps of it; anything else that it holds, `plan` must be able to work out again.
    """

    name: ClassVar[str]
    exact: ClassVar[bool] = True
    slack: ClassVar[float] = 2e-5  # nats a row, which a default fit of many rows leaves ungained
    revisions: ClassVar[int] = 0  # how often a fit may revise the plan as θ moves

    @abstractmethod
    def check(self, kernel: Kernel, rows: int) -> None:
        """Raise an InputError, quickly, if this job is not for this solver."""

    def lowest(self, owner: object, name: str) -> float:
        """The least value of a parameter that it can take. A fit keeps above that."""
        return -np.inf

    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        """This solver, ready for these rows: with their order, neighbours or inducing points.

        The plan then serves every θ, so the evidence is smooth. Choices that were made for the
        first of these rows stand, unless it is asked to `revise` them for this kernel.
        """
        return self

    @abstractmethod
    def condition(self, kernel: Kernel, data: Observations) -> Posterior: ...

    @abstractmethod
    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        """The log evidence and its gradient, for X too if `inputs`."""

    def log_evidence(self, kernel: Kernel, data: Observations) -> float:
        return self.condition(kernel, data).trend.log_evidence

    def for_learning(self) -> Self:
        """A quicker version, yet to be planned, whose evidence peaks at about the same θ."""
        return self

    def for_predicting(self) -> Solver:
        """Undoes `for_learning`."""
        return self

    def richer(self) -> Self | None:
        """An approximation with about twice the budget for predictions, yet to be planned."""
        return None

    def budget(self, kernel: Kernel) -> str:
        """For the summary."""
        return "exact"

    @property
    def settings(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.init}  # type: ignore[arg-type]
