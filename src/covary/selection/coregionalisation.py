"""Learning several outputs at once. Each observed cell is a row, whose last input is its output."""

from dataclasses import replace
from typing import Any

import numpy as np

from covary.inference.beliefs import Beliefs, Method
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.inference.search import find_mode
from covary.inference.space import Space
from covary.kernels import Coregion, Kernel, Matern, Sum
from covary.kernels.base import Combination, OnColumns
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian
from covary.likelihoods.base import CATALOGUE
from covary.numerics import Array, Indices
from covary.parameters import Fixed, Guess, parameter
from covary.selection.recipe import follow, settle
from covary.solvers import Dense, Solver
from covary.solvers.base import Observations

_PILOT = 800  # cells
_FEWEST_FOR_DETAIL = 40
_DETAIL_GAIN = 1.5  # nats for each output


def outputs_of(X: Array) -> Indices:
    return X[-1].astype(np.intp)


class OutputNoise(Gaussian):
    """A noise variance for each output. `scales` are the outputs' own variances."""

    noise: Any = parameter(per_column=True, zero_if_fixed=True)
    scales: Any = 1.0

    def guesses(self, variance: float) -> list[Guess]:
        return super().guesses(np.array(self.scales))  # type: ignore[arg-type]


del CATALOGUE["OutputNoise"]


class OutputProcess(Process):
    def observations(self, rows: Rows) -> Observations:
        noise = self.likelihood.noise[outputs_of(rows.X)]
        return Process.observations(
            self.changed(likelihood=self.likelihood.changed(noise=noise)), rows
        )


class OutputEvidence(Evidence):
    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        process, rows = self.space.process(theta), self.rows
        value, by = self.solver.evidence(process.kernel, process.observations(rows), inputs=False)
        learned = True if rows.known_noise is None else np.isnan(rows.known_noise)
        by_noise = np.bincount(
            outputs_of(rows.X), by.noise * learned, len(process.likelihood.noise)
        )
        gradient = self.space.chain(theta, np.r_[by.kernel, by_noise])
        return value + process.log_jacobian(rows), gradient


def coregionalised(kernel: Kernel, inputs: Columns, stacked: Columns) -> Kernel:
    """Each term of the kernel times a `Coregion` of its own, unless the user has put one in."""
    output = stacked.names[-1]
    if not any(isinstance(owner, Coregion) for owner, _ in kernel.walk()):
        terms = kernel.kernels if isinstance(kernel, Sum) else (kernel,)
        kernel = sum(Coregion() * term for term in terms)  # type: ignore[assignment]

    def named(part: Any) -> Any:
        """With its columns spelled out, so that it leaves the output's alone."""
        if isinstance(part, Coregion):
            return part if part.columns else part.changed(columns=(output,))
        if isinstance(part, Combination):
            return part.with_parts([named(each) for each in part.kernels])
        return spelled_out(part.bind(inputs))

    def spelled_out(part: Any) -> Any:
        if isinstance(part, OnColumns):
            part = part.changed(columns=tuple(part.table.names[k] for k in part.inputs))  # type: ignore[union-attr]
        return part.with_parts([spelled_out(each) for each in part.parts])

    return named(kernel).bind(stacked)


def objective_of(process: Process, rows: Rows, solver: Solver, method: Method) -> Objective:
    space = Space(process)
    return Objective(OutputEvidence(space, rows, solver), Beliefs(space, rows, method, solver))


def learn(
    process: Process, rows: Rows, solver: Solver, method: Method, luck: Array, automatic: bool
) -> Mode:
    """`luck` ranks the cells for a pilot fit. It is the same for the cells of one row."""
    whole = objective_of(process, rows, solver, method)
    if method == "fixed":
        start = whole.evidence.space.theta(process)
        return whole.planned(start).at(start)
    outputs, count = outputs_of(rows.X), len(process.likelihood.noise)
    each = len(rows) if len(rows) <= 1.25 * _PILOT else max(_PILOT // count, 30)
    cells = [np.flatnonzero(outputs == j) for j in range(count)]
    some = rows.take(np.sort(np.concatenate([c[np.argsort(luck[c])[:each]] for c in cells])))
    pilot = whole.using(rows=some, solver=Dense())
    mode = find_mode(pilot, np.arange(len(some)), [len(some)], restarts=2)
    if len(some) < len(rows) or not isinstance(solver, Dense):
        objective = whole.using(solver=solver.for_learning()).planned(mode.theta)
        mode = objective.climb(mode.theta)
    if automatic and len(rows) >= _FEWEST_FOR_DETAIL:
        mode = _with_detail(mode)
    return settle(mode) if isinstance(solver, Dense) else follow(mode)


def _with_detail(mode: Mode) -> Mode:
    """Add a rougher term with correlations of its own, if the evidence gains by it. At a very
    short range it is noise that a row's outputs share."""
    process: Any = mode.process
    evidence, (between, smooth) = mode.objective.evidence, process.kernel.kernels
    noise = np.maximum(process.likelihood.noise, 1e-8 * between.variance)
    held = isinstance(process.likelihood.params["noise"], Fixed)
    rough = Matern(nu=1.5, variance=Fixed(1), columns=smooth.columns).bind(smooth.table)

    def option(shorter: float, share: float, kept: float) -> Process:
        detail = between.changed(variance=share * noise) * rough.changed(
            lengthscale=shorter * smooth.lengthscale
        )
        likelihood = process.likelihood if held else process.likelihood.changed(noise=kept * noise)
        return replace(process, kernel=process.kernel + detail, likelihood=likelihood)

    options = [option(*sizes) for sizes in [(0.3, 2, 0.7), (0.05, 0.7, 0.3), (0.003, 0.7, 0.3)]]
    objective = objective_of(
        options[0], evidence.rows, evidence.solver, mode.objective.beliefs.method
    )
    starts = [objective.evidence.space.theta(each) for each in options]
    richer = objective.climb(objective.highest(starts, 1)[0])
    return richer if richer.value > mode.value + _DETAIL_GAIN * len(noise) else mode
