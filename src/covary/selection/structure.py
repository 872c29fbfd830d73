"""The default model's structure: which warps it keeps, and whether it needs a second term."""

from dataclasses import replace

import numpy as np

from covary.inference.objective import Mode
from covary.inference.process import Process
from covary.kernels import Matern
from covary.selection import warping
from covary.warps import ShiftedLog, Warp

_MANY_ROWS = 350
_DETAIL_GAIN = 4.0  # nats
_CLEAR_WARP_GAIN = 0.3  # nats a row


def choose(mode: Mode) -> Mode:
    return with_detail(_with_fair_target(_with_supported_warps(mode)))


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
    if rows < _MANY_ROWS or not isinstance(process.warps.target, ShiftedLog):
        return mode
    straight = _climb(mode, replace(process, warps=replace(process.warps, target=Warp())))
    if mode.value - straight.value > _CLEAR_WARP_GAIN * rows:
        return mode
    worse = warping.left_out_error(mode) > 1.01 * warping.left_out_error(straight)
    return straight if worse else mode


def with_detail(mode: Mode) -> Mode:
    """Add a rougher term with length scales of its own, if the evidence gains by it."""
    process, rows = mode.process, mode.objective.evidence.rows
    smooth = process.kernel
    if not isinstance(smooth, Matern) or len(rows) < (50 if len(rows.X) <= 3 else _MANY_ROWS):
        return mode
    assert smooth.table
    rough = Matern(nu=1.5).bind(smooth.table)
    noise = rows.noise(process.likelihood.noise, process.warps.target)
    scatter = float(np.median(noise)) + 1e-8 * smooth.variance
    terms = [
        rough.changed(lengthscale=smooth.lengthscale * finer, variance=share * scatter)
        for finer, share in [(0.3, 2.0), (0.05, 0.5)]
    ]
    options = [replace(process, kernel=smooth + term) for term in terms]
    objective, _ = mode.rivalled_by(options[0])
    starts = [objective.evidence.space.theta(option) for option in options]
    richer = objective.climb(objective.highest(starts, 1)[0])
    return richer if richer.value > mode.value + _DETAIL_GAIN else mode
