"""What the finished trials say: a model of each outcome, and of failure. Each is fitted on use."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary.decide import surrogate
from covary.decide.belief import Frame
from covary.decide.peak import Ground
from covary.decide.study import Study
from covary.decide.surrogate import NOISY, UNKNOWN, YES_OR_NO, Surrogate
from covary.numerics import Array, Indices

_MOST_MODELLED = 1500
_WITHIN = 3  # other trials, which the local box reaches
_QUIET = 1e-4  # with a greater noise variance, a few near trials are too few for a model
_SOLVED = 1e-5  # a local box this narrow has nothing left to give


class View(NamedTuple):
    """Models of the objectives, the eligible trials that they have seen, and where to look."""

    models: list[Surrogate]
    rivals: Array
    ground: Ground


class Outlook:
    def __init__(self, study: Study) -> None:
        self.study, self.starts = study, dict(study.starts)
        self.frame = Frame.whole(study.space.ordered)
        self.signs = np.ones(len(study.goals.names))
        self.signs[: len(study.goals.signs)] = study.goals.signs
        self.losses = study.outcomes * self.signs

    def _fit(self, name: str, frame: Frame, trials: Indices, values: Array) -> Surrogate:
        study = self.study
        noise = YES_OR_NO if name == "failure" else NOISY if study.noisy else UNKNOWN
        # Early fits are cheap and change much. The local model is only fitted on odd trials.
        results = int(study.done.sum())
        rethink = results % (6 if results < 100 else 16) == (name == "local")
        trials = _thinned(trials, values)
        points, start = study.points[trials], self.starts.get(name)
        if name == "local" and not start:
            start = self.starts["outcome 0"]
        model = surrogate.fit(frame, points, values[trials], start, noise, rethink)
        self.starts[name] = model.start
        return model

    @cached_property
    def outcomes(self) -> list[Surrogate | None]:
        """Signed so that less is better. None where nothing has been measured."""
        return [
            self._fit(f"outcome {k}", self.frame, known, values) if len(known) else None
            for k, values in enumerate(self.losses.T)
            for known in [np.flatnonzero(~np.isnan(values))]
        ]

    @cached_property
    def failure(self) -> Surrogate | None:
        """Of 1 for a failed trial and 0 for any other."""
        study = self.study
        if study.succeeded[done := np.flatnonzero(study.done)].all():
            return None
        return self._fit("failure", self.frame, done, np.where(study.succeeded, 0.0, 1.0))

    @cached_property
    def whole(self) -> View:
        study, size = self.study, len(self.study.space)
        models = [model for model in self.outcomes[: len(study.goals.signs)] if model]
        rivals = study.points[study.eligible]
        if len(models) > 1:
            anchors = study.points[study.best]
        else:
            anchors = rivals[np.argsort(models[0].belief.mean(rivals))[:1]]
        if not len(anchors):
            anchors = study.points[study.succeeded]
        return View(
            models, rivals, Ground(np.zeros(size), np.ones(size), anchors, models[0].lengths)
        )

    @cached_property
    def local(self) -> View:
        """A box about the best trial, which shrinks as trials gather in it and fail to improve.

        Once there are trials to spare, the nearest get a model of their own. Its scales and warp
        are then those of the basin, whatever the function does elsewhere.
        """
        study, (models, rivals, ground) = self.study, self.whole
        ordered, centre = study.space.ordered, ground.anchors[0]
        shape = np.sqrt(np.clip(ground.lengths, 0.02, 2))  # halfway to the length scales
        shape /= np.exp(np.log(shape).mean())
        trials = np.flatnonzero(study.succeeded)
        gaps = study.points[trials] - centre
        gaps = np.where(ordered, gaps, 0.5 * (gaps != 0)) / shape
        distances = np.sqrt((gaps**2).mean(axis=1))
        order = np.argsort(distances, kind="stable")
        radius = distances[order[min(_WITHIN, len(order) - 1)]] * shape
        if radius.max() < _SOLVED:
            return self.whole
        radius = np.where(ordered, radius, 1)
        low, high = np.maximum(centre - radius, 0), np.minimum(centre + radius, 1)
        count = 3 * len(centre) + 8
        if count < len(order) and models[0].noise < _QUIET:
            width = np.where(ordered, np.minimum(3 * distances[order[count - 1]] * shape, 1), 1)
            frame = Frame(np.clip(centre, width / 2, 1 - width / 2), width, ordered)
            near = trials[order[:count]]
            models = [self._fit("local", frame, near, self.losses[:, 0])]
            rivals = study.points[near[study.eligible[near]]]
        return View(models, rivals, Ground(low, high, centre[None], models[0].lengths))


def _thinned(trials: Indices, values: Array) -> Indices:
    """All of them, or else the best and an even sample of the rest."""
    if len(trials) <= _MOST_MODELLED:
        return trials
    ranked, half = trials[np.argsort(values[trials], kind="stable")], _MOST_MODELLED // 2
    rest = np.linspace(half, len(trials) - 1, half).astype(int)
    return np.concatenate([ranked[:half], ranked[rest]])
