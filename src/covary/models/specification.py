"""GPRegressor's arguments, checked and turned into objects."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from covary import solvers
from covary.errors import InputError, choices
from covary.inference.beliefs import Method
from covary.inference.process import Process, Rows
from covary.kernels import Kernel, Matern, parse_kernel
from covary.likelihoods import Gaussian
from covary.means import Mean
from covary.numerics import Array
from covary.parameters import Fixed, Param
from covary.selection import warping
from covary.tables.frames import row_names
from covary.tables.schema import Schema, Table
from covary.warps import Log, Warp, Warps


def _one_of(name: str, value: Any, known: tuple[Any, ...]) -> Any:
    if not (isinstance(value, str | None) and value in known):
        raise InputError(f"{name} cannot be {value!r}. {choices(value, known)}")
    return value


@dataclass(frozen=True)
class Specification:
    kernel: Kernel | None
    mean: Any
    noise: Param | None
    method: Method
    solver: solvers.Solver | str
    warp: str | None

    @classmethod
    def of(cls, model: Any) -> "Specification":
        kernel, noise, solver = model.kernel, model.noise, model.solver
        kernel = parse_kernel(kernel) if isinstance(kernel, str) else kernel
        if not isinstance(kernel, Kernel | None):
            raise InputError(f"kernel must come from covary.kernels, or be text, not {kernel!r}.")
        if not callable(model.mean):
            _one_of("mean", model.mean, ("constant", "zero", "linear"))
        if not isinstance(noise, Param | None):
            if not isinstance(noise, int | float | np.number) or not 0 <= noise < np.inf:
                raise InputError(
                    f"noise must be None, a variance of 0 or more, or a Param, not {noise!r}. "
                    "Variances for each row go to fit(X, y, noise=...)."
                )
            noise = Fixed(noise)
        _one_of("likelihood", model.likelihood, ("gaussian",))
        if not isinstance(solver, solvers.Solver):
            _one_of("solver", solver, ("auto", *solvers.CATALOGUE))
        method = _one_of("hyperparameters", model.hyperparameters, get_args(Method))
        warp = _one_of("warp", model.warp, ("auto", None, "log"))
        return cls(kernel, model.mean, noise, method, solver, warp)

    @property
    def starting_kernel(self) -> Kernel:
        return self.kernel or Matern(nu=2.5)

    @property
    def given_warp(self) -> Warp:
        return Log() if self.warp == "log" else Warp()

    @property
    def is_automatic(self) -> bool:
        """Whether the evidence chooses the kernel's structure."""
        return self.kernel is None and self.method != "fixed"

    def check_target(self, y: Array, table: Table, what: str = "The target") -> None:
        if self.warp == "log" and len(wrong := np.flatnonzero(y <= 0)):
            raise InputError(
                f"{what} is {y[wrong[0]]:g} in {row_names(table, wrong)}, and warp='log' needs "
                "values above 0. warp='auto' takes any."
            )

    def fit_mean(self, X: Array, y: Array, schema: Schema) -> Mean:
        if self.mean == "constant":
            return Mean.constant(X, self.given_warp.forward(y))
        if self.mean == "linear":
            return Mean.linear(X, self.given_warp.forward(y), schema.numeric)
        return Mean.known(X)

    def known_mean(self, table: Table) -> Array:
        """The user's mean function at each row, on the warped scale."""
        if not callable(self.mean):
            return np.zeros(len(table))
        argument = table.copy() if isinstance(table, pd.DataFrame) else table.astype(float)
        values = np.asarray(self.mean(argument), dtype=float)
        if values.size not in (1, len(table)):
            raise InputError(
                f"The mean function must give one number for each of the {len(table)} rows. "
                f"It gave the shape {values.shape}."
            )
        values = np.broadcast_to(values.ravel(), len(table))
        if len(wrong := np.flatnonzero(~np.isfinite(values))):
            raise InputError(
                f"The mean function gave {values[wrong[0]]} for {row_names(table, wrong)}. "
                "It must give a finite number, even for a row with empty cells."
            )
        self.check_target(values, table, "The mean function")
        return self.given_warp.forward(values)

    def process(self, rows: Rows, schema: Schema) -> Process:
        """The model before it is fitted."""
        noise = self.noise
        if rows.known_noise is not None:
            noise = Fixed(float(np.median(rows.known_noise)))
        warps = Warps(self.given_warp)
        if self.warp == "auto" and self.is_automatic:
            # A mean or a noise that the user stated is about the target as it is.
            target = self.mean == "constant" and noise is None
            numbers = np.array([column.kind == "number" for column in schema.inputs])
            warps = warping.candidates(rows, numbers, target)
        return Process(self.starting_kernel.bind(schema.columns), Gaussian(noise), warps)
