"""All that decides the next suggestion: the problem, the trials, and where the fits ended."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from covary.decide.goals import Goals
from covary.decide.pareto import front
from covary.decide.region import Region
from covary.decide.space import Space
from covary.decide.surrogate import Start
from covary.numerics import Array, Indices, Mask

_SAME = 0.02  # of a range: a result this near to a pending trial is that trial, rounded


@dataclass(frozen=True)
class Study:
    region: Region
    goals: Goals
    acquisition: str
    noisy: bool
    seed: int
    rows: Array  # in the order of asking, so that the order of finishing changes nothing
    outcomes: Array
    done: Mask
    starts: dict[str, Start] = field(default_factory=dict)

    @classmethod
    def empty(cls, region: Region, goals: Goals, *settings: Any) -> Study:
        rows, outcomes = np.empty((0, len(region.space))), np.empty((0, len(goals.names)))
        return cls(region, goals, *settings, rows, outcomes, np.empty(0, dtype=bool))  # type: ignore[call-arg]

    @property
    def space(self) -> Space:
        return self.region.space

    @cached_property
    def points(self) -> Array:
        return self.space.points(self.rows)

    @cached_property
    def succeeded(self) -> Mask:
        return self.goals.succeeded(self.outcomes)

    @cached_property
    def eligible(self) -> Mask:
        """The trials that could be the answer: within the bounds, constraints and limits."""
        return self.goals.met(self.outcomes) & self.region.allows(self.rows)

    @property
    def best(self) -> Indices:
        """The best eligible trial, or the Pareto front."""
        eligible = np.flatnonzero(self.eligible)
        return eligible[front(self.goals.losses(self.outcomes[eligible]))]

    def pending_at(self, row: Array, within: float = _SAME) -> int | None:
        pending = np.flatnonzero(~self.done)
        gaps = np.abs(self.space.points(self.rows[pending]) - self.space.points(row))
        allowed = within * ~self.space.discrete * (self.region.pool is None)
        near = np.flatnonzero((gaps <= allowed).all(axis=1))
        return int(pending[near[gaps[near].sum(axis=1).argmin()]]) if len(near) else None

    def with_pending(self, rows: Array) -> Study:
        return replace(
            self,
            rows=np.vstack([self.rows, rows]),
            outcomes=np.vstack(
                [self.outcomes, np.full((len(rows), len(self.goals.names)), np.nan)]
            ),
            done=np.append(self.done, np.zeros(len(rows), dtype=bool)),
        )

    def with_result(self, row: Array, outcomes: Array) -> Study:
        at = self.pending_at(row)
        study = self if at is not None else self.with_pending(row[None])
        study = study.taking(np.arange(len(study.rows)))
        at = -1 if at is None else at
        study.rows[at], study.outcomes[at], study.done[at] = row, outcomes, True
        return study

    def taking(self, trials: Indices) -> Study:
        return replace(
            self, rows=self.rows[trials], outcomes=self.outcomes[trials], done=self.done[trials]
        )
