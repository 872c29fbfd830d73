"""An approximate solver beside a richer one, on rows that both leave out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary import progress
from covary.inference.objective import Mode
from covary.numerics import Array, Indices
from covary.solvers import Dense

_ROWS = 300
EXACT_UP_TO = 3000  # rows, for which the richer solver is the dense one
_CLOSE = 0.007  # nats between two predictions of f, which is about 0.7% of their error
_CLEAR = 2.0  # standard errors


class LeftOut(NamedTuple):
    """Predictions on the warped scale."""

    error: Array
    variance: Array
    noise: Array

    @classmethod
    def of(cls, mode: Mode, rows: Indices) -> LeftOut:
        data, (mean, variance) = mode.posterior.data, mode.posterior.leave_one_out(rows)
        return cls(data.Y[rows, 0] - mean, variance, data.noise[rows])

    @property
    def latent(self) -> Array:
        return np.maximum(self.variance - self.noise, 1e-9 * self.variance)

    @property
    def log_density(self) -> Array:
        return -0.5 * (self.error**2 / self.variance + np.log(self.variance))

    def lead_over(self, other: LeftOut) -> float:
        """The gain in log density, in standard errors."""
        gains = self.log_density - other.log_density
        return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-300))

    def beats(self, other: LeftOut) -> bool:
        """By left-out density if that is clear. Otherwise the closer one is surer of f."""
        lead = self.lead_over(other)
        surer = np.log(self.latent / other.latent).mean() < 0
        return lead > 0 if abs(lead) > _CLEAR else bool(surer)


def checked_rows(mode: Mode) -> Indices:
    return mode.objective.evidence.rows.sample(_ROWS)


def has_step_up(mode: Mode) -> bool:
    """A step up must itself be one that can be checked."""
    step = mode.objective.evidence.solver.richer()
    return bool(step and step.richer())


def _divergence(shift: Array, variance: Array, richer_variance: Array) -> float:
    """The mean Kullback–Leibler divergence of normal predictions from the richer ones."""
    ratio = richer_variance / variance
    return float(0.5 * np.mean(shift**2 / variance + ratio - 1 - np.log(ratio)))


@dataclass(frozen=True)
class Comparison:
    mode: Mode
    ours: LeftOut
    richer: Mode | None
    theirs: LeftOut

    @classmethod
    def of(cls, mode: Mode, ours: LeftOut | None = None) -> Comparison:
        evidence = mode.objective.evidence
        progress.report(f"Checking {evidence.solver.name} with {_budget(mode)}")
        rows = checked_rows(mode)
        ours = ours or LeftOut.of(mode, rows)
        richer = mode.using(Dense()) if evidence.count <= EXACT_UP_TO else mode.enriched()
        return cls(mode, ours, richer, LeftOut.of(richer, rows) if richer else ours)

    def next(self) -> Comparison:
        """The same check, a step up."""
        assert self.richer
        if self.richer.objective.evidence.solver.exact:
            return self.of(self.mode.enriched() or self.mode)
        return self.of(self.richer, self.theirs)

    @property
    def gap(self) -> float | None:
        """Between the predictions of y."""
        shift = self.ours.error - self.theirs.error
        return _divergence(shift, self.ours.variance, self.theirs.variance) if self.richer else None

    @property
    def against(self) -> str | None:
        if self.richer and self.richer.objective.evidence.solver.exact:
            return "exact inference"
        return _budget(self.richer) if self.richer else None

    @property
    def is_far(self) -> bool:
        shift = self.ours.error - self.theirs.error
        return _divergence(shift, self.ours.latent, self.theirs.latent) > _CLOSE

    @property
    def falls_short(self) -> bool:
        """The richer one can clearly predict worse, where the kernel suits only short ranges."""
        return self.is_far and self.theirs.lead_over(self.ours) > -_CLEAR

    @property
    def wants_more(self) -> bool:
        return self.falls_short and has_step_up(self.mode)


def _budget(mode: Mode) -> str:
    return mode.objective.evidence.solver.budget(mode.process.kernel)
