"""Which warps to try, and which of them the evidence supports."""

import numpy as np

from covary.inference.ensemble import Member
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode
from covary.inference.process import Rows
from covary.numerics import Array, Mask
from covary.warps import FencedLog, ShiftedLog, Warp, Warps

_MOST_INPUTS = 12  # in a wider table only the most skewed inputs are tried
_FEWEST_ROWS = 10
_ATOM = 0.1  # this share of targets tied at one end is a point mass, which no warp can model
_INPUT_EVIDENCE, _TARGET_EVIDENCE = 3.0, 1.0  # log Bayes factors; many inputs get a chance


def candidates(rows: Rows, inputs: Mask, target: bool, outliers: bool = False) -> Warps:
    if len(rows) < _FEWEST_ROWS:
        return Warps()
    skews = {int(k): abs(_skew(rows.X[k])) for k in np.flatnonzero(inputs) if _bendable(rows.X[k])}
    # Bending the even axis of a series or a map would distort whatever lies beyond it.
    if len(skews) > _MOST_INPUTS or len(rows.X) <= 2:
        ranked = sorted(skews, key=lambda k: -round(skews[k], 6))[:_MOST_INPUTS]
        skews = {k: skews[k] for k in sorted(ranked) if skews[k] > 0.7}
    y, family = (FencedLog.bulk(rows.y), FencedLog) if outliers else (rows.y, ShiftedLog)
    target = target and _bendable(y) and max((y == y.min()).mean(), (y == y.max()).mean()) < _ATOM
    return Warps(
        family.over(y) if target else Warp(),
        tuple(skews),
        tuple(ShiftedLog.over(rows.X[k]) for k in skews),
    )


def _bendable(x: Array) -> bool:
    """Whether x has a third value, besides its least and its greatest."""
    return bool(((x > x.min()) & (x < x.max())).any())


def _skew(x: Array) -> float:
    z = (x - x.mean()) / x.std()
    return float(np.mean(z * z * z))


def supported(mode: Mode) -> Warps:
    """The mode's warps, less those that could as well be straight (the Savage–Dickey ratio)."""
    warps, objective = mode.process.warps, mode.objective
    at = [s.entries[0] for s in objective.evidence.space.slots if isinstance(s.owner, ShiftedLog)]
    if not at:
        return warps
    curvature = mode.curvature + 1e-6 * np.eye(len(mode.theta))
    variance = np.linalg.inv(curvature).diagonal()[at]
    prior_variance = ShiftedLog.SPREAD**2
    log_factor = 0.5 * (mode.theta[at] ** 2 / variance + np.log(variance / prior_variance))
    kept = log_factor[len(at) - len(warps.inputs) :] > _INPUT_EVIDENCE
    doubtful = isinstance(warps.target, ShiftedLog) and log_factor[0] < _TARGET_EVIDENCE
    return Warps(
        Warp() if doubtful else warps.target,
        tuple(k for k, keep in zip(warps.positions, kept, strict=True) if keep),
        tuple(warp for warp, keep in zip(warps.inputs, kept, strict=True) if keep),
    )


def left_out_error(mode: Mode) -> float:
    """The leave-one-out RMSE, in the user's units. Outliers would swamp it, so where the noise
    allows for them it is the mean absolute error."""
    rows = mode.objective.evidence.rows
    wanted = rows.sample(2000)
    errors = Member.at(mode).leave_one_out(rows, wanted).mean - rows.y[wanted]
    if isinstance(mode.process, LatentProcess):
        return float(np.abs(errors).mean())
    return float(np.sqrt(np.mean(errors**2)))
