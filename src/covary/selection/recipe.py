"""From rows and whatever the user specified to a fitted process. docs/method.md has the reasons."""

from dataclasses import replace

import numpy as np

from covary.errors import warn
from covary.inference.beliefs import Method
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.inference.search import find_mode, pilot_sizes
from covary.kernels import Matern
from covary.selection import warping
from covary.solvers import Solver
from covary.warps import ShiftedLog, Warp

_SETTLED = {"average": 0.1, "map": 1e-8, "ml": 1e-8}  # nats left to gain
_ROWS_FOR_DETAIL = 350
_DETAIL_GAIN = 4.0  # nats
_CLEAR_WARP_GAIN = 0.3  # nats a row


def learn(
    process: Process,
    rows: Rows,
    solver: Solver,
    method: Method,
    choose_kernel: bool,
    rng: np.random.Generator,
) -> Mode:
    objective = Objective.of(process, rows, solver, method)
    if method == "fixed":
        return objective.at(objective.evidence.space.theta(process))
    # Rival modes are the rule in few columns, and rare in many.
    restarts = 1 if choose_kernel and len(rows.X) > 3 else 3
    sizes = pilot_sizes(len(rows), 200 if choose_kernel else 500)
    mode = find_mode(objective, rng.permutation(len(rows)), sizes, restarts)
    if choose_kernel:
        mode = _with_detail(_with_fair_target(_with_supported_warps(mode)))
    return _settle(mode)


def relearn(mode: Mode, rows: Rows) -> Mode:
    """The same structure, after a small change in the rows."""
    objective = mode.objective.using(rows=rows)
    if objective.beliefs.method == "fixed":
        return objective.at(mode.theta)
    return _settle(objective.climb(mode.theta))


def _settle(mode: Mode) -> Mode:
    mode = mode.refined(_SETTLED[mode.objective.beliefs.method])
    if not mode.converged and np.isfinite(mode.value):
        warn("The hyperparameters were still moving when the search ended. Try a simpler kernel.")
    return mode


def _climb(mode: Mode, process: Process) -> Mode:
    objective, theta = mode.rivalled_by(process)
    return objective.climb(theta)


def _with_supported_warps(mode: Mode) -> Mode:
    warps = warping.supported(mode)
    if len(warps.values) == len(mode.process.warps.values):
        return mode
    return _climb(mode, replace(mode.process, warps=warps))


def _with_fair_target(mode: Mode) -> Mode:
    """Give up a warp of the target that buys a little density with worse means."""
    process, rows = mode.process, len(mode.objective.evidence.rows)
    if rows < _ROWS_FOR_DETAIL or not isinstance(process.warps.target, ShiftedLog):
        return mode
    straight = _climb(mode, replace(process, warps=replace(process.warps, target=Warp())))
    if mode.value - straight.value > _CLEAR_WARP_GAIN * rows:
        return mode
    worse = warping.left_out_error(mode) > 1.01 * warping.left_out_error(straight)
    return straight if worse else mode


def _with_detail(mode: Mode) -> Mode:
    """Add a rougher term with length scales of its own, if the evidence gains by it."""
    process, rows = mode.process, mode.objective.evidence.rows
    if len(rows) < (50 if len(rows.X) <= 3 else _ROWS_FOR_DETAIL):
        return mode
    smooth = process.kernel
    assert isinstance(smooth, Matern) and smooth.table
    rough = Matern(nu=1.5).bind(smooth.table)
    scatter = float(np.median(mode.posterior.data.noise)) + 1e-8 * smooth.variance
    options = [
        replace(
            process,
            kernel=smooth
            + rough.changed(lengthscale=smooth.lengthscale * finer, variance=share * scatter),
        )
        for finer, share in [(0.3, 2.0), (0.05, 0.5)]
    ]
    objective, _ = mode.rivalled_by(options[0])
    starts = [objective.evidence.space.theta(option) for option in options]
    richer = objective.climb(objective.highest(starts, 1)[0])
    return richer if richer.value > mode.value + _DETAIL_GAIN else mode
