"""Inducing points and normal noise: one pass for the bound, and one more for its gradient."""

from typing import Any, NoReturn

import numpy as np

from covary.errors import InputError
from covary.inference.process import Process
from covary.numerics import Array
from covary.partitioned.partitions import Partitions
from covary.partitioned.whole import Piece
from covary.solvers.base import Observations
from covary.solvers.inducing_bound import Bound, InducingPosterior
from covary.solvers.inducing_sums import Basis, Sums


class _NotHere(InputError, AttributeError):
    """`dir`, and so a notebook, asks a model for all its properties."""


class WithoutRows:
    """For a posterior whose `data` are only a sample of the rows that it was given."""

    def solve(self, *_: Any) -> NoReturn:
        raise _NotHere(
            "This needs a number for each training row, and after a fit on Dask those are not "
            "here. Fit the model to a table in memory."
        )

    direct_weights = solve


class SummedPosterior(WithoutRows, InducingPosterior):
    def __init__(self, bound: Bound, data: Observations, log_jacobian: float = 0.0) -> None:
        super().__init__(bound, data, bound.basis.Z.T)
        self.log_jacobian = log_jacobian


def bound(process: Process, points: Array, pieces: Partitions) -> tuple[Bound, float]:
    """And the log Jacobian of the target's warp."""
    basis = Basis.of(process.kernel, points.T)
    *sums, jacobian = pieces.sum(_sums, process, basis)

    def misfit(coefficients: Array) -> Array:
        return pieces.sum(_misfit, process, basis, coefficients)[0]

    return Bound(basis, Sums(*sums), misfit), jacobian


def gradient(process: Process, bound: Bound, pieces: Partitions) -> Array:
    """For the process's values."""
    (by_values,) = pieces.sum(_gradient, process, bound.for_rows())
    by_kernel = bound.through_points(None)
    return by_values + np.pad(by_kernel, (0, len(by_values) - len(by_kernel)))


def _sums(process: Process, basis: Basis, piece: Piece) -> tuple[Any, ...]:
    return *Sums.of(basis, process.observations(piece.rows)), process.log_jacobian(piece.rows)


def _misfit(process: Process, basis: Basis, coefficients: Array, piece: Piece) -> tuple[Array]:
    return (basis.misfit(process.observations(piece.rows), coefficients),)


def _gradient(process: Process, bound: Bound, piece: Piece) -> tuple[Array]:
    by_Z = np.zeros_like(bound.basis.Z) if process.warps.inputs else None
    by = bound.through_rows(process.observations(piece.rows), by_Z)
    return (process.pull_back(piece.rows, by),)
