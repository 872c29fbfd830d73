"""Climbing the evidence of one design."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from covary.forecasting.design import Design, Knobs
from covary.forecasting.history import History, Scale
from covary.inference.beliefs import Beliefs
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode, Objective
from covary.numerics import Array
from covary.numerics.threads import blocks, parallel_map
from covary.solvers import StateSpace
from covary.solvers.base import Posterior
from covary.solvers.statespace.model import Model
from covary.solvers.statespace.sweep import Series, State, Stretch

_REACH = 6.0  # how many spreads of its prior a knob may move
_STEP = 1e-3
_TOLERANCE = 0.05  # nats
_LONG = 600  # rows
_BLOCK = 501


class Filter(StateSpace):
    """A search visits a dozen designs, and loops of their own would never repay their compiling."""

    unroll = False


class Surprises(NamedTuple):
    """The errors of forecasts one row ahead, for each column of Y, and their variance."""

    errors: Array
    variance: Array

    @classmethod
    def filter(cls, model: Model, series: Series) -> Surprises:
        state, errors = State.zero(model, len(series.Y)), np.empty(series.Y.shape)
        variance = np.empty(len(series.times))
        for rows in blocks(len(variance), _BLOCK):
            part = Stretch(model, series.cut(rows), state)
            state, errors[:, rows] = part.end, part.Y - part.forecasts
            variance[rows] = 1 / part.precisions
        return cls(errors, np.maximum(variance, series.noise))

    @classmethod
    def of(cls, posterior: Any) -> Surprises:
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


@dataclass(frozen=True)
class _Objective(Objective):
    inherited: dict[str, Array] = field(default_factory=dict)  # slopes that are taken as known
    latest: dict[str, Array] = field(default_factory=dict)

    def curvature(self, theta: Array, posterior: Posterior | None = None) -> Array:
        """The information in the surprises' slopes (Harvey 1989, §3.4), at a filter pass a knob."""
        evidence: Any = self.evidence
        base: Any = posterior or evidence.posterior(theta)
        target = (base.trend.residual @ base.series.Y)[None]

        def surprises(theta: Array) -> Array:
            process = evidence.space.process(theta)
            series = Series(
                base.series.times, target, evidence.rows.noise(process.likelihood.noise)
            )
            errors, variance = Surprises.filter(Model(process.kernel, 0.0, Filter.unroll), series)
            return np.array([errors[0], np.log(variance)])

        steps = dict(zip(evidence.space.knobs, _STEP * np.eye(len(theta)), strict=True))
        fresh = [name for name in steps if name not in self.inherited]
        here, *moved = parallel_if(
            len(target[0]), surprises, [theta, *(theta + steps[k] for k in fresh)]
        )
        weights = np.array([np.exp(-here[1] / 2), np.full(here.shape[1], 0.5**0.5)]) / _STEP
        self.latest.update(self.inherited)
        self.latest.update(
            {k: ((m - here) * weights).ravel() for k, m in zip(fresh, moved, strict=True)}
        )
        slopes = np.array([self.latest[name] for name in steps])
        return slopes @ slopes.T + self.beliefs.precision


def parallel_if[Item, Result](
    rows: int, function: Callable[[Item], Result], items: list[Item]
) -> list[Result]:
    """With few rows, the interpreter's lock makes threads a loss."""
    return parallel_map(function, items) if rows >= _LONG else [function(item) for item in items]


@dataclass(frozen=True)
class Fit:
    """A design at the mode of its knobs."""

    history: History
    scale: Scale
    design: Design
    mode: Mode

    @classmethod
    def climb(
        cls,
        history: History,
        scale: Scale,
        design: Design,
        start: dict[str, float],
        inherited: dict[str, Array] | None = None,
    ) -> Fit:
        evidence = Evidence(design.space, history.rows(scale, design.grain), Filter())
        objective = _Objective(evidence, _Priors(design.space), inherited or {})
        return cls(history, scale, design, objective.climb(design.space.start(start), _TOLERANCE))

    def changed(self, design: Design, **start: float) -> Fit:
        """Another design, started where this one ended. In a long series, what the data say of
        the seasons' knobs is much the same for both."""
        objective: Any = self.mode.objective
        shared = tuple(season.name for season in design.seasons if season in self.design.seasons)
        known = {k: slope for k, slope in objective.latest.items() if k.startswith(shared)}
        inherited = known if len(self.history) >= _LONG else None
        return self.climb(self.history, self.scale, design, self.knobs | start, inherited)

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
