"""Climbing the evidence of one design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from covary.forecasting.design import Design, Knobs
from covary.forecasting.history import History, Scale
from covary.inference.beliefs import Beliefs
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode, Objective
from covary.numerics import Array
from covary.solvers import StateSpace
from covary.solvers.base import Posterior
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.sweep import Series, State, Stretch

_REACH = 6.0  # how many spreads of its prior a knob may move
_STEP = 1e-3
_TOLERANCE = 0.05  # nats


class Surprises(NamedTuple):
    """The errors of forecasts one row ahead, for each column of Y, and their variance."""

    errors: Array
    variance: Array

    @classmethod
    def filter(cls, model: Model, series: Series) -> "Surprises":
        state, errors = State.zero(model, len(series.Y)), np.empty(series.Y.shape)
        variance = np.empty(len(series.times))
        for rows in series.stretches(model):
            part = Stretch(model, series.cut(rows), state)
            state, errors[:, rows] = part.end, part.Y - part.forecasts
            variance[rows] = 1 / part.precisions
        return cls(errors, np.maximum(variance, series.noise))

    @classmethod
    def of(cls, posterior: Any) -> "Surprises":
        """Of the target alone, less its level and regressors."""
        errors, variance = cls.filter(posterior.model, posterior.series)
        return cls(posterior.trend.residual @ errors, variance)

    @property
    def standard(self) -> Array:
        return self.errors / np.sqrt(self.variance)


class _Priors(Beliefs):
    def __init__(self, space: Knobs) -> None:
        self.method, self.stated, self.centre = "average", [], space.centre
        self.precision = np.diag(space.spreads**-2.0)
        self.lower = space.centre - _REACH * space.spreads
        self.upper = space.centre + _REACH * space.spreads


class _Objective(Objective):
    def curvature(self, theta: Array, posterior: Posterior | None = None) -> Array:
        """The information in the surprises (Harvey 1989, eq. 3.4.69), which costs O(n)."""
        evidence = self.evidence
        base: Any = posterior or evidence.posterior(theta)

        def surprises(theta: Array) -> Array:
            process = evidence.space.process(theta)
            noise = evidence.rows.noise(process.likelihood.noise)
            series = Series(base.series.times, target, noise)
            errors, variance = Surprises.filter(Model(process.kernel, 0.0), series)
            return np.array([errors[0], np.log(variance)])

        target = (base.trend.residual @ base.series.Y)[None]
        here, *moved = evidence.each(surprises, [theta, *(theta + _STEP * np.eye(len(theta)))])
        slopes = (np.array(moved) - here) / _STEP
        slopes[:, 0] *= np.exp(-here[1] / 2)
        slopes[:, 1] *= 0.5**0.5
        slopes = slopes.reshape(len(theta), -1)
        return slopes @ slopes.T + self.beliefs.precision


@dataclass(frozen=True)
class Fit:
    """A design at the mode of its knobs."""

    history: History
    scale: Scale
    design: Design
    mode: Mode

    @classmethod
    def climb(
        cls, history: History, scale: Scale, design: Design, start: dict[str, float]
    ) -> "Fit":
        evidence = Evidence(design.space, history.rows(scale, design.grain), StateSpace())
        objective = _Objective(evidence, _Priors(design.space))
        return cls(history, scale, design, objective.climb(design.space.start(start), _TOLERANCE))

    def changed(self, design: Design, **start: float) -> "Fit":
        """Another design, started where this one ended."""
        return self.climb(self.history, self.scale, design, self.knobs | start)

    @property
    def knobs(self) -> dict[str, float]:
        return self.design.space.named(self.mode.theta)

    @cached_property
    def surprises(self) -> Surprises:
        return Surprises.of(self.mode.posterior)

    @cached_property
    def evidence(self) -> float:
        """Of the target in its own units, with the knobs integrated out by Laplace's method."""
        spreads = self.design.space.spreads
        narrowing = np.linalg.slogdet(self.mode.curvature * spreads * spreads[:, None])[1]
        return self.mode.value - 0.5 * narrowing + self.scale.log_jacobian(self.history.y)
