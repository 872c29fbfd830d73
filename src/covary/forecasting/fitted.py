"""A fitted forecaster: its rival models, each at a few draws of its knobs, and their blend."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covary.distributions import Distribution, Normal
from covary.distributions.warped import Warped
from covary.forecasting.blend import Blend, Factored, Scaled, Tails
from covary.forecasting.design import Design
from covary.forecasting.history import History, Scale
from covary.forecasting.learning import Filter, Fit, parallel_if
from covary.forecasting.search import Brief, search
from covary.inference import averaging
from covary.inference.ensemble import Member
from covary.inference.process import Query
from covary.numerics import Array
from covary.solvers.statespace.posterior import StateSpacePosterior

_MEMBERS = 24  # about how many there are in all, when knobs are averaged over
_MOST_FACTORED = 500  # rows
_SLIGHT = 0.01  # a rival with less weight is dropped


@dataclass(frozen=True)
class Rival:
    scale: Scale
    design: Design
    weight: float
    mode: Array
    draws: Array  # of θ, one a row

    @classmethod
    def of(cls, fit: Fit, weight: float, rng: np.random.Generator) -> Rival:
        draws = np.array([member.theta for member in averaging.draw(fit.mode, rng)])
        if len(draws):  # they come as antithetic pairs, in two halves
            pairs = draws.reshape(2, -1, draws.shape[1])[:, : max(round(weight * _MEMBERS / 2), 1)]
            draws = pairs.reshape(-1, draws.shape[1])
        theta = fit.mode.theta
        return cls(fit.scale, fit.design, weight, theta, draws if len(draws) else theta[None])

    @property
    def knobs(self) -> dict[str, float]:
        return self.design.space.named(np.exp(self.mode))


@dataclass(frozen=True)
class Voice:
    """One rival at one draw, given the history."""

    rival: Rival
    member: Member

    @property
    def weight(self) -> float:
        return self.rival.weight / len(self.rival.draws)

    def predict(self, query: Query, tails: Tails, latent: bool) -> list[Distribution]:
        """One distribution for each of the tails' cases."""
        base: Any = self.member.predict(query, latent, mean_only=False)
        scale, grain = self.rival.scale, 0.0 if latent else self.rival.design.grain
        mean, shared_var = scale.centre + scale.unit * base.mean, base.var - base.independent
        shared = Factored(base.shared) if 0 < len(mean) <= _MOST_FACTORED else base.shared

        def case(factor: float, excess: float) -> Distribution:
            square = scale.unit**2 * factor
            noise = square * base.independent + scale.unit**2 * excess * grain
            normal = Normal(mean, Scaled(shared, square**0.5), square * shared_var, noise)
            return Warped.of(normal, scale.warp)

        return [case(factor, excess) for _, factor, excess in tails.cases()]


@dataclass(frozen=True)
class Fitted:
    history: History
    rivals: list[Rival]  # the weightiest first
    tails: Tails
    longer: Fitted | None = None  # the same with more rows, whose filters can be reused

    @classmethod
    def learn(cls, history: History, brief: Brief, rng: np.random.Generator) -> Fitted:
        history, fits, weights = search(history, brief)
        order = [k for k in np.argsort(-weights, kind="stable") if weights[k] >= _SLIGHT]
        rivals = [Rival.of(fits[k], float(weights[k] / weights[order].sum()), rng) for k in order]
        best = fits[order[0]]
        # The first rows are forecast from the prior alone.
        settled = slice(min(len(best.history) // 4, 30), None)
        tails = Tails.learn(best.surprises.standard[settled], best.history.excess[settled])
        return cls(history, rivals, tails)

    @property
    def periods(self) -> list[float]:
        """Of the seasons, in steps."""
        seasons, knobs = self.rivals[0].design.seasons, self.rivals[0].knobs
        return [float(s.period * knobs.get(f"{s.name} shift", 1.0) ** s.doubt) for s in seasons]

    @property
    def component_names(self) -> list[str]:
        return ["trend", *(season.name for season in self.rivals[0].design.seasons), "short-term"]

    def each(self, function: Any, items: list[Any]) -> list[Any]:
        return parallel_if(len(self.history), function, items)

    @cached_property
    def voices(self) -> list[Voice]:
        def condition(job: tuple[int, tuple[Rival, Array]]) -> Voice:
            k, (rival, theta) = job
            process = rival.design.space.process(theta)
            data = process.observations(self.history.rows(rival.scale, rival.design.grain))
            if self.longer is None or len(self.history.regressors):
                posterior = Filter().condition(process.kernel, data)
            else:
                full: Any = self.longer.voices[k].member.posterior
                known = [c for c in full.filtered.checkpoints if c.row < len(data)]
                posterior = StateSpacePosterior(full.model, data, full.order, known)
            return Voice(rival, Member(theta, process, posterior))

        draws = [(rival, theta) for rival in self.rivals for theta in rival.draws]
        return self.each(condition, list(enumerate(draws)))

    def until(self, rows: int) -> Fitted:
        """The same models, given only the first rows."""
        return replace(self, history=self.history.take(slice(rows)), longer=self)

    def predict(self, steps: Array, regressors: Array, latent: bool = False) -> Distribution:
        query = Query(steps[None], self.history.mean.basis(regressors), np.zeros(len(steps)))
        each = self.each(lambda voice: voice.predict(query, self.tails, latent), self.voices)
        weights = np.outer([v.weight for v in self.voices], [c[0] for c in self.tails.cases()])
        return Blend(
            [case for cases in each for case in cases], weights.ravel(), self.history.floor
        )
