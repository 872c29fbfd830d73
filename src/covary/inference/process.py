"""A GP model with all of its hyperparameters, and the rows that it is fitted to."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covary.kernels import Kernel
from covary.numerics import Array, Indices
from covary.parameters import Parametrised
from covary.solvers.base import Gradient, Observations
from covary.warps import Warp, Warps


@dataclass(frozen=True)
class Rows:
    """Training rows as numbers, in the user's units."""

    X: Array  # one row an input, one column a point
    y: Array
    H: Array  # the basis of the mean's unknown part
    offset: Array  # the mean's known part
    known_noise: Array | None = None  # replaces the likelihood's, except where it is NaN
    gap_noise: Array | None = None  # on the warped scale, for not knowing an empty input
    given: Array | None = None  # for the likelihood: exposures, trials or sides of censoring

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Any) -> Rows:
        def optional(column: Array | None) -> Array | None:
            return None if column is None else column[rows]

        return Rows(
            np.ascontiguousarray(self.X[:, rows]),
            self.y[rows],
            self.H[rows],
            self.offset[rows],
            optional(self.known_noise),
            optional(self.gap_noise),
            optional(self.given),
        )

    def sample(self, most: int) -> Indices:
        """The positions of all the rows or, if there are more, of `most` of them at random."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))

    def joined(self, *more: Rows) -> Rows:
        each = self, *more

        def optional(name: str, default: float) -> Array | None:
            parts = [(getattr(rows, name), len(rows)) for rows in each]
            if all(part is None for part, _ in parts):
                return None
            return np.concatenate([np.full(n, default) if p is None else p for p, n in parts])

        return Rows(
            np.hstack([rows.X for rows in each]),
            np.concatenate([rows.y for rows in each]),
            np.vstack([rows.H for rows in each]),
            np.concatenate([rows.offset for rows in each]),
            optional("known_noise", np.nan),
            optional("gap_noise", 0.0),
            optional("given", np.nan),
        )

    def noise(self, learned: float, target: Warp | None = None) -> Array:
        """The variance of each row, on the scale of this warp."""
        noise = np.full(len(self), learned)
        if self.known_noise is not None:
            known = self.known_noise * (np.exp(2 * target.log_slope(self.y)) if target else 1.0)
            noise = np.where(np.isnan(known), noise, known)
        return noise if self.gap_noise is None else noise + self.gap_noise


@dataclass(frozen=True)
class Query:
    """Rows to predict at. The fields are those of `Rows`."""

    X: Array
    H: Array
    offset: Array
    known_noise: Array | float | None = None
    gap_noise: Array | float = 0.0
    given: Array | None = None


class Process(Parametrised):
    kernel: Kernel
    likelihood: Any  # a `Gaussian`, except in a `LatentProcess`
    warps: Warps = Warps()

    @property
    def parts(self) -> tuple[Parametrised, ...]:
        return self.kernel, self.likelihood, self.warps

    def with_parts(self, parts: list[Any]) -> Self:
        return self.changed(kernel=parts[0], likelihood=parts[1], warps=parts[2])

    def observations(self, rows: Rows) -> Observations:
        """What the solver sees: warped rows, less the known part of the mean."""
        target = self.warps.target
        Y = np.empty((len(rows), 1 + rows.H.shape[1]), order="F")
        np.subtract(target.forward(rows.y), rows.offset, out=Y[:, 0])
        Y[:, 1:] = rows.H
        return Observations(self.warps.points(rows.X), Y, rows.noise(self.likelihood.noise, target))

    def log_jacobian(self, rows: Rows, weights: Array | float = 1.0) -> float:
        """What turns a density of the warped targets into one of the targets."""
        target = self.warps.target
        return float((weights * target.log_slope(rows.y)).sum()) if target else 0.0

    def pull_back(self, rows: Rows, by: Gradient, weights: Array | float = 1.0) -> Array:
        """A solver's gradient as one for `values`, with that of `log_jacobian` added."""
        by_learned, by_log_slope = by.noise, weights
        if rows.known_noise is not None:  # it reaches the warped scale through the slope
            by_learned = by.noise[np.isnan(rows.known_noise)]
            known = replace(rows, gap_noise=None).noise(0.0, self.warps.target)
            by_log_slope = weights + 2 * by.noise * known
        rest = [by_learned.sum(), *self.warps.target.pull_back(rows.y, by.y, by_log_slope)]
        if by.X is not None:
            rest += self.through_input_warps(rows, by.X)
        return np.concatenate([by.kernel, rest])

    def through_input_warps(self, rows: Rows, by_X: Array) -> list[float]:
        """A gradient for the warped inputs as one for their warps."""
        pairs = zip(self.warps.positions, self.warps.inputs, strict=True)
        return [by for k, warp in pairs for by in warp.pull_back(rows.X[k], by_X[k], 0.0)]
