"""A sampler for Optuna: `optuna.create_study(sampler=CovarySampler())`."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from covary.decide.dimensions import Choice, Dimension, Integer, Real
from covary.decide.optimizer import Optimizer
from covary.decide.region import Exhausted
from covary.decide.surrogate import Start
from covary.errors import InputError
from covary.numerics import Array
from covary.numerics.random import generator

try:
    from optuna import distributions, samplers
    from optuna.study import StudyDirection
    from optuna.trial import TrialState
except ImportError as error:
    raise ImportError('The sampler needs Optuna: pip install "covary[optuna]"') from error

_LIMITS = "constraints"  # where Optuna looks for a trial's, to find the best feasible one
_PLANNED = "covary:planned"  # a running trial's settings, before its function has asked for them


class CovarySampler(samplers.BaseSampler):
    """Optuna keeps the trials, and covary suggests the next.

    Settings that every completed trial has are chosen jointly, and conditional ones at random.
    Failed trials are avoided, running ones are pending, and a pruned one counts as no better than
    the median. Constraints come from `trial.set_constraint` or `constraints_func`, as for Optuna's
    own samplers.
    """

    def __init__(
        self,
        *,
        seed: int | None = 0,
        acquisition: str = "nei",
        noisy: bool = False,
        constraints_func: Callable[[Any], Sequence[float]] | None = None,
    ) -> None:
        self._options = {"acquisition": acquisition, "noisy": noisy}
        Optimizer({"x": (0, 1)}, acquisition=acquisition)  # refuses a slip now, not mid-study
        self._seed, self._limits = int(generator(seed).integers(2**31)), constraints_func
        self._starts: dict[str, Start] = {}

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        done = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        shared = (
            {name: d for name, d in done[0].distributions.items() if not d.single()} if done else {}
        )
        for other in done[1:]:
            shared = {name: d for name, d in shared.items() if other.distributions.get(name) == d}
        return dict(sorted(shared.items()))

    def sample_relative(self, study: Any, trial: Any, search_space: dict[str, Any]) -> Any:
        if not search_space:
            return {}
        if len(study.directions) > 2:
            raise InputError(
                "CovarySampler takes one or two objectives. Make the rest constraints."
            )
        with _one_at_a_time:
            optimizer = self._told(study, trial, search_space)
            try:
                chosen = optimizer.ask()
            except Exhausted:  # Optuna has no such state, so repeats go on at random
                return {}
            self._starts = optimizer._study.starts
            study._storage.set_trial_system_attr(trial._trial_id, _PLANNED, chosen)
        return {name: search_space[name].to_external_repr(x) for name, x in chosen.items()}

    def _told(self, study: Any, current: Any, space: dict[str, Any]) -> Optimizer:
        trials = [t for t in study.get_trials(deepcopy=False) if t.number != current.number]
        limits = _limits(trials)
        maximised = [way == StudyDirection.MAXIMIZE for way in study.directions]
        optimizer = Optimizer(
            {name: _dimension(distribution) for name, distribution in space.items()},
            direction={f"#{k}": "maximize" if up else "minimize" for k, up in enumerate(maximised)},
            limits=[f"#limit {k} <= 0" for k in range(limits.shape[1])],
            random_state=[self._seed, current.number],
            **self._options,  # type: ignore[arg-type]
        )
        middle = np.median([t.values for t in trials if t.state == TrialState.COMPLETE], axis=0)
        rows, outcomes, done = [], [], []
        for trial, measured in zip(trials, limits, strict=True):
            given = trial.system_attrs.get(_PLANNED, {}) | {
                name: distribution.to_internal_repr(trial.params[name])
                for name, distribution in trial.distributions.items()
                if space.get(name) == distribution
            }
            if trial.state == TrialState.WAITING or not space.keys() <= given.keys():
                continue
            values = trial.values if trial.state == TrialState.COMPLETE else math.nan * middle
            values = middle if trial.state == TrialState.PRUNED else values
            rows.append([given[name] for name in space])
            outcomes.append(optimizer._study.goals.read([*values, *measured]))
            done.append(trial.state.is_finished())
        optimizer._study = replace(
            optimizer._study,
            rows=np.array(rows, dtype=float),
            outcomes=np.array(outcomes),
            done=np.array(done),
            starts=self._starts,
        )
        return optimizer

    def sample_independent(self, study: Any, trial: Any, name: str, distribution: Any) -> Any:
        # Seeded by the trial, so that processes with the same seed do not repeat each other.
        seed = generator([self._seed, trial.number, *name.encode()]).integers(2**31)
        sampler = samplers.RandomSampler(int(seed))
        return sampler.sample_independent(study, trial, name, distribution)

    def after_trial(self, study: Any, trial: Any, state: Any, values: Any) -> None:
        if self._limits and state == TrialState.COMPLETE:
            measured = [float(x) for x in self._limits(trial)]
            study._storage.set_trial_system_attr(trial._trial_id, _LIMITS, measured)


_one_at_a_time = threading.Lock()  # not in the sampler, which Optuna's users pickle


def _limits(trials: list[Any]) -> Array:
    """Trials × constraints. An infinite value counts as the largest seen, and not as unknown."""
    names = list(dict.fromkeys(name for trial in trials for name in trial.constraints))
    values = np.array([[t.constraints.get(name, math.nan) for name in names] for t in trials])
    largest = np.abs(values).max(axis=0, initial=0.0, where=np.isfinite(values))
    return np.where(np.isinf(values), np.sign(values) * np.where(largest, largest, 1.0), values)


def _dimension(distribution: Any) -> Dimension:
    """Over Optuna's own coding, in which a label is its position."""
    if isinstance(distribution, distributions.CategoricalDistribution):
        return Choice(tuple(range(len(distribution.choices))), ordered=False)
    kind = Integer if isinstance(distribution, distributions.IntDistribution) else Real
    return kind(distribution.low, distribution.high, distribution.log, distribution.step)
