"""Hyperparameters from a stand-in for the evidence can get the overall scale wrong."""

from dataclasses import replace

import numpy as np

from covary.inference.objective import Mode
from covary.parameters import Fixed
from covary.selection.comparison import LeftOut

_ROWS = 2000
_TOLERATED = 0.012  # in the coverage of 95% intervals: 2.5 standard errors on that many rows


def rescaled(mode: Mode) -> Mode:
    """If left-out rows show that the intervals are off, scale every variance alike to fit them.

    That changes no mean. The kernel must be a sum of terms that each have one free variance.
    """
    evidence = mode.objective.evidence
    if isinstance(mode.process.likelihood.params["noise"], Fixed):
        return mode
    left_out = LeftOut.of(mode, evidence.rows.sample(_ROWS))
    squares = left_out.error**2 / left_out.variance
    excess = np.mean(squares > 1.96**2) - 0.05
    # Heavy tails can put the two measures at odds, and then neither is trusted. A constant
    # target leaves no error to measure.
    factor = sorted([1.0, squares.mean(), np.quantile(squares, 0.95) / 1.96**2])[1]
    if abs(excess) < _TOLERATED * np.sqrt(_ROWS / len(squares)) or factor in (0, 1):
        return mode
    theta = mode.theta.copy()
    for slot in evidence.space.slots:
        theta[slot.entries] += np.log(factor) * (slot.name in ("variance", "noise"))
    return replace(mode, theta=theta).using(evidence.solver)
