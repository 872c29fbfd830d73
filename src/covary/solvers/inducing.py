"""Inducing points: which ones to use. `inducing_bound` has the algebra."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from covary.errors import InputError
from covary.kernels import Kernel
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.threads import own_threads, thread_count
from covary.solvers.base import Gradient, NotCovariance, Observations, Solver, require_count
from covary.solvers.inducing_bound import Bound, InducingPosterior
from covary.solvers.inducing_sums import Basis, require_noise
from covary.solvers.placement import place

_ENOUGH = 0.002  # nats a row that the bound may pay for unexplained variance
_MOST_UNASKED, _MOST_RICHER, _MOST_ASKED = 1024, 2048, 20_000
_CHEAP_POINTS, _CHEAP_PAIRS = 64, 2**17  # up to here, moving the points is quick
_MOST_MOVES = 200
_JUDGES = 2000  # old rows and new ones, on which the points are compared after an update
_SLIGHT = 0.1  # of the noise: a missed variance that is no reason to place the points again


@dataclass(frozen=True, eq=False)
class Inducing(Solver):
    """A lower bound on the evidence from M inducing points, in O(nM²) time and O(M² + n) memory.

    It suits any kernel, noisy data, and length scales that are long beside the gaps between rows.

    Parameters
    ----------
    count
        How many points at most. None adds them until they miss little, up to 1,024.
    optimise
        Whether a fit also moves the points by gradient. None does so for a small `count` and table.
    points
        Your own points, one a row, as the kernel sees them. They move only if `optimise` is True.

    Examples
    --------
    >>> from covary import GPRegressor
    >>> x = np.linspace(0, 6, 500)
    >>> model = GPRegressor("RBF()", noise=0.01, hyperparameters="fixed", solver=Inducing(15))
    >>> model.fit(x, np.sin(x)).predict([1.0]).round(2)
    array([0.84])
    """

    name = "inducing"
    exact = False

    count: int | None = None
    optimise: bool | None = None
    points: Any = field(default=None, repr=False)
    placed: bool = field(default=False, kw_only=True, repr=False)  # `plan` chose the points
    covered: int = field(default=0, kw_only=True, repr=False)  # for so many of the first rows

    def __post_init__(self) -> None:
        if self.count is not None:
            require_count("count", self.count, _MOST_ASKED)
            self.__dict__["count"] = int(self.count)
        if self.optimise not in (None, True, False):
            raise InputError(f"optimise must be True, False or None, not {self.optimise!r}.")
        if self.points is not None:
            self.__dict__["points"] = _as_points(self.points)

    @property
    def _size(self) -> int:
        return (self.count or _MOST_UNASKED) if self.points is None else len(self.points)

    @property
    def _free(self) -> bool:
        """Whether the points are ours to choose."""
        return self.placed or self.points is None

    @property
    def _may_move(self) -> bool:
        if self.optimise is None:
            return self._free and self.count is not None and self.count <= _CHEAP_POINTS
        return self.optimise

    @property
    def revisions(self) -> int:  # type: ignore[override]
        """Moving the points and θ by turns takes many more rounds than placing them does."""
        return 20 if self._may_move else 4 * self._free

    def check(self, kernel: Kernel, rows: int) -> None:
        size = min(self._size, rows) if self.points is None else self._size
        require_memory(
            (8.0 + 2 * thread_count()) * size**2,
            f"The inducing solver with {size:,} points",
            "Use fewer points.",
        )

    @own_threads
    def plan(self, kernel: Kernel, data: Observations, revise: bool = False) -> Self:
        require_noise(data)
        if self.points is not None and self.points.shape[1] != len(data.X):
            raise InputError(
                f"The inducing points have {self.points.shape[1]} columns, and the inputs "
                f"{len(data.X)}. Give one row for each point."
            )
        if self.placed and self.covered < len(data):
            revise = revise or self._misses_new_rows(kernel, data)
            return replace(self, covered=len(data)).plan(kernel, data, revise)
        rivals = [] if self.points is None else [self]
        if not rivals or (revise and self.placed):
            Z = place(kernel, data, self.count or _MOST_UNASKED, 0.0 if self.count else _ENOUGH)
            rivals.append(replace(self, points=Z.T, placed=True, covered=len(data)))
        if revise:
            rivals = [rival._moved(kernel, data) for rival in rivals]
        if len(rivals) == 1:
            return rivals[0]
        return max(rivals, key=lambda rival: rival.log_evidence(kernel, data))

    def _misses_new_rows(self, kernel: Kernel, data: Observations) -> bool:
        """Whether they are, on average, further from the points than any old row.

        A row acts only through the points, so out there it would teach nothing.
        """
        basis = Basis.of(kernel, self.points.T)

        def missed(start: int, stop: int) -> Array:
            rows = data.take(np.arange(start, stop, 1 + (stop - start) // _JUDGES))
            V = basis.whitener @ kernel.matrix(basis.Z, rows.X)
            return (kernel.diagonal(rows.X) - np.einsum("ij,ij->j", V, V)) / rows.noise

        new = missed(self.covered, len(data)).mean()
        return bool(new > _SLIGHT and new > missed(0, max(self.covered, 1)).max())

    def _moved(self, kernel: Kernel, data: Observations) -> Self:
        """With the points' numeric coordinates moved uphill, if that is wanted."""
        cheap = len(data) * self._size <= _CHEAP_PAIRS
        if not self._may_move or not (self.optimise or cheap):
            return self
        assert kernel.table is not None
        # Steps are measured in about the spacing of the points.
        unit = data.X.std(axis=1) * self._size ** (-1 / len(data.X))
        unit[list(kernel.table.categorical)] = 0

        def at(step: Array) -> Array:
            return self.points + unit * step.reshape(self.points.shape)

        def loss(step: Array) -> tuple[float, Array]:
            slope = np.zeros_like(self.points)
            try:
                bound = _bound(kernel, at(step), data)
            except NotCovariance:
                return np.inf, slope.ravel()
            by_Z = np.zeros_like(bound.basis.Z)
            bound.gradient(data, by_Z)
            slope[bound.basis.kept] = unit * by_Z.T
            return -bound.trend.log_evidence, -slope.ravel()

        options = {"maxfun": _MOST_MOVES, "maxcor": 30}
        start = np.zeros(self.points.size)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        return replace(self, points=at(best.x))

    @own_threads
    def condition(self, kernel: Kernel, data: Observations) -> InducingPosterior:
        return InducingPosterior(_bound(kernel, self.points, data), data, self.points)

    @own_threads
    def evidence(self, kernel: Kernel, data: Observations, inputs: bool) -> tuple[float, Gradient]:
        bound = _bound(kernel, self.points, data)
        by_Z = np.zeros_like(bound.basis.Z) if inputs else None
        return bound.trend.log_evidence, bound.gradient(data, by_Z)

    def richer(self) -> Self | None:
        exhausted = self._size < (self.count or 0)
        if exhausted or self._size >= _MOST_RICHER:
            return None
        return replace(self, count=min(2 * self._size, _MOST_RICHER), points=None, placed=False)

    def budget(self, kernel: Kernel) -> str:
        return f"{self._size:,} point{'s' * (self._size != 1)}"


def _bound(kernel: Kernel, points: Array, data: Observations) -> Bound:
    return Bound.of(Basis.of(kernel, points.T), data)


def _as_points(given: Any) -> Array:
    try:
        points = np.array(given, dtype=float, order="C")
    except TypeError, ValueError:
        points = np.empty(0)
    if points.ndim not in (1, 2) or not points.size or not np.isfinite(points).all():
        raise InputError("points must be finite numbers, with one row for each inducing point.")
    return points.reshape(len(points), -1)
