"""Fitting a GPLVM: short climbs from rival starts, then a long one from the best."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from covary import progress
from covary.kernels import Kernel
from covary.kernels.columns import Columns
from covary.kernels.geometry import column_weights
from covary.latent import starts
from covary.latent.encoding import Encoder
from covary.latent.filling import Filler
from covary.latent.gplvm_bound import Positions
from covary.latent.gplvm_climb import State
from covary.latent.hyperparameters import Hyperparameters
from covary.latent.layer import Layer, checked, ordered_basis
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.tables.gaps import Imputer

_TRIAL_ROWS, _TRIAL_POINTS, _TRIAL_ROUNDS, _TRIAL_STEPS = 1000, 40, 3, 25
_MOST_ROWS, _MOST_NODES = 4000, 16_000  # that the map is learned from
_ROUND = 50  # steps between jumps
_ENOUGH = 0.002  # nats a cell, in a round
_HOPELESS = 3.0  # nats a row lost with a coordinate, after which no more are dropped
_LEAST_NOISE = 1e-5


def coordinates(size: int) -> Columns:
    return Columns(tuple(f"z{k + 1}" for k in range(size)), (False,) * size)


@dataclass(frozen=True)
class Design:
    """What the user chose."""

    kernel: Kernel
    bayesian: bool
    inducing: int  # 0 to choose
    steps: int
    ordered: bool  # whether the coordinates may be sorted, which the default kernel allows

    @property
    def size(self) -> int:
        assert self.kernel.table
        return len(self.kernel.table.names)

    @property
    def points(self) -> int:
        return self.inducing or (64 if self.bayesian else 100)


@dataclass(frozen=True)
class Embedding:
    """`sample` holds the rows that the map was learned from, in the order of its anchors."""

    encoder: Encoder
    sample: Array
    mean: Array
    std: Array
    bound: float
    steps: int

    @classmethod
    def fit(cls, design: Design, Y: Array, rng: np.random.Generator) -> Self:
        nodes = 2 * design.size if design.bayesian else 1
        most = np.clip(_MOST_NODES // nodes, _TRIAL_ROWS, _MOST_ROWS)
        sample = Y[rng.permutation(len(Y))[:most]]
        points = min(design.points, len(sample))
        require_memory(5.0 * len(sample) * nodes * points, "This GPLVM", "Lower n_inducing.")
        state = _best_start(design, sample[:_TRIAL_ROWS], rng)
        if design.bayesian:
            state = _pruned(state, min(_ROUND, design.steps))
        state, steps = _climb(state, sample, design, rng)
        encoder, bound = state.encoder(), state.bound(keeps=False).value
        if design.bayesian:
            bound += float(state.positions.log_prior()[0].sum())
        encoder = _ordered(encoder) if design.ordered else encoder
        progress.report(f"Placing {len(Y):,} rows")
        return cls(encoder, sample, *encoder.locate(Y), bound, steps)

    @property
    def bayesian(self) -> bool:
        return self.encoder.anchors.std is not None

    @property
    def relevance(self) -> Array:
        return _relevance(self.encoder)

    @cached_property
    def filler(self) -> Filler:
        encoder = self.encoder
        return Filler.learn(encoder.layer, encoder.noise, encoder.anchors, self.sample)

    def decode(self, X: Array, spread: bool) -> tuple[Array, Array]:
        """The means of new rows at these points and, if asked, their variances."""
        mean, variance = self.encoder.layer.moments(X)
        return mean, variance + (self.filler.noise if spread else 0)

    def squared_errors(self) -> tuple[Array, float, Array]:
        """On the sample: the map's by column, PCA's in all, and the mean's by column."""
        Y, anchors = self.sample, self.encoder.anchors.mean
        errors = np.nansum((Y - self.encoder.layer.values(anchors)) ** 2, axis=0)
        U, s, Vt = np.linalg.svd(_without_gaps(Y), full_matrices=False)
        linear = np.nansum((Y - (U * s)[:, : len(anchors)] @ Vt[: len(anchors)]) ** 2)
        return errors, float(linear), np.nansum(Y**2, axis=0)

    def describe(self) -> dict[str, Any]:
        layer, anchors = self.encoder.layer.describe(), self.encoder.anchors.parts
        state = {name: getattr(self, name) for name in ("sample", "mean", "std", "bound", "steps")}
        return state | {"layer": layer, "noise": self.encoder.noise, "anchors": np.array(anchors)}

    @classmethod
    def restore(cls, stored: dict[str, Any], outputs: int) -> Self:
        (rows, size), count = stored["mean"].shape, len(stored["sample"])
        mean, std, anchors, noise = checked(
            stored,
            mean=(rows, size),
            std=(rows, size),
            anchors=(len(stored["anchors"]), size, count),
            noise=(),
        )
        layer = Layer.restore(stored["layer"], coordinates(size), outputs, shared=True)
        encoder = Encoder(layer, float(noise), Positions(*anchors))
        sample = stored["sample"].reshape(count, outputs)
        return cls(encoder, sample, mean, std, float(stored["bound"]), int(stored["steps"]))


def _without_gaps(Y: Array) -> Array:
    """Empty cells get a linear guess."""
    if not np.isnan(Y).any():
        return Y
    X = np.where(np.isnan(Y).all(axis=0), 0, Y).T
    return Imputer.learn(X, np.ones(len(X), dtype=bool)).fill(X).X.T


def _best_start(design: Design, Y: Array, rng: np.random.Generator) -> State:
    whole, trials = _without_gaps(Y), []
    for i, start in enumerate((starts.principal, starts.geodesic)):
        progress.report(f"Trying start {i + 1} of 2")
        X = start(whole, design.size, rng)
        space = Hyperparameters(design.kernel, None, X, whole[:, 0], 1.0)
        space.beliefs.lower[-1] = np.log(_LEAST_NOISE)
        positions = Positions(X, np.full_like(X, 0.1) if design.bayesian else None)
        theta = space.start(lengthscale=0.25, noise=4.0)
        state = State(space, theta, positions, None, Y, whole[np.isnan(Y)])
        state = state.with_points(min(design.points, _TRIAL_POINTS), rng)
        for _ in range(_TRIAL_ROUNDS):
            state = state.climbed(min(_TRIAL_STEPS, design.steps))[0]
            state = state.with_rows(Y, state.positions)
        trials.append((state.objective()[0], state))
    return max(trials, key=lambda trial: trial[0])[1]


def _pruned(state: State, steps: int) -> State:
    """Without as many of its least relevant coordinates as gives the highest bound.

    A curved surface also fits in more coordinates with a flatter map. That is a peak of its own,
    which no gradient leads away from.
    """
    rival, value = state, state.objective()[0]
    untried = np.ones(len(state.positions.mean), dtype=bool)  # a dropped one can grow back
    while len(active := np.flatnonzero(untried & (rival.positions.mean.var(axis=1) > 0.05))) > 1:
        progress.report(f"Trying {len(active) - 1} of the coordinates")
        weakest = active[_relevance(rival.encoder())[active].argmin()]
        untried[weakest] = False
        rival, rival_value = rival.without(weakest).climbed(steps)
        if rival_value > value:  # which may be owed to the further steps alone
            state, value = state.climbed(steps)
        if rival_value > value:
            state, value = rival, rival_value
        elif rival_value < value - _HOPELESS * len(state.Y):
            break
    return state


def _climb(state: State, Y: Array, design: Design, rng: np.random.Generator) -> tuple[State, int]:
    if len(Y) > len(state.Y):
        state = state.with_rows(Y)
    state, value, steps = state.with_points(design.points, rng), -np.inf, 0
    while True:
        progress.report(f"Climbing: step {steps:,} of at most {design.steps:,}")
        length, before = min(_ROUND, design.steps - steps), value
        state, value = state.climbed(length)
        steps += length
        if steps == design.steps or value - before < _ENOUGH * Y.size:
            return state, steps
        state = state.with_rows(Y, state.positions)


def _relevance(encoder: Encoder) -> Array:
    """The kernel's weight for each coordinate, times the variance of the rows along it."""
    weights = column_weights(encoder.layer.basis.kernel.axes(), encoder.anchors.mean)
    return weights / (weights.max() or 1.0)


def _ordered(encoder: Encoder) -> Encoder:
    """With the most relevant coordinate first."""
    order, basis = np.argsort(-_relevance(encoder), kind="stable"), encoder.layer.basis
    kernel = basis.kernel.with_values(basis.kernel.values[[*order, -1]])
    layer = replace(encoder.layer, basis=ordered_basis(kernel, basis.Z[order]))
    return Encoder(layer, encoder.noise, Positions(*(p[order] for p in encoder.anchors.parts)))
