"""Fitting a deep GP: natural gradients for the weights, Adam for kernels and inducing points."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covary import progress
from covary.inference.beliefs import target_variance
from covary.kernels import Kernel
from covary.kernels.columns import Columns, Scales
from covary.kernels.geometry import column_weights
from covary.latent.deep_bound import Estimate, LayerGradient, expected_log_likelihood
from covary.latent.hyperparameters import Hyperparameters
from covary.latent.layer import Layer, inverse, ordered_basis, spread_points
from covary.latent.network import Network
from covary.numerics import Array, Indices, Mask
from covary.numerics.memory import require_memory
from covary.numerics.threads import parallel_map
from covary.parameters import Fixed, Param

_START_ROWS, _PROBE_ROWS = 5000, 1000
_FIRST_SHIFT, _MOST_HALVINGS = 0.22, 10
_HARM = 0.3  # of the top layer's variance, which a new hidden layer may scramble
_LAST_ROWS = 4000  # a short table is repeated to this length in the last step, with new draws
_SHALLOW = 0.1  # of the steps fit the top layer alone
_ADAM = 0.03  # a step in a parameter's logarithm, or in an input's standard deviations
# Shares of a full natural step. All the hidden outputs chase one residual, so each takes little.
_TOP, _HIDDEN_MEAN, _HIDDEN_PRECISION, _NOISE = 0.2, 0.1, 0.05, 0.05


@dataclass(frozen=True)
class Design:
    """What the user chose."""

    kernel: Kernel
    noise: Param | None
    layers: int
    width: int
    inducing: int
    batch: int
    steps: int


class Adam:
    """Kingma & Ba (2015), for gradients in nats."""

    def __init__(self) -> None:
        self.first: Array | float = 0.0
        self.second: Array | float = 0.0
        self.count = 0

    def direction(self, gradient: Array) -> Array:
        self.count += 1
        self.first = 0.9 * self.first + 0.1 * gradient
        self.second = 0.99 * self.second + 0.01 * gradient**2
        size = np.sqrt(self.second / (1 - 0.99**self.count))
        # A slope of a hundredth of a nat is not worth a full step, nor is a rounding error.
        return self.first / (1 - 0.9**self.count) / (size + 0.01)


class Learner:
    """One layer while it is being fitted."""

    def __init__(
        self, space: Hyperparameters, theta: Array, Z: Array, units: Array, outputs: int
    ) -> None:
        self.space, self.theta, self.units = space, theta, units
        self.kernel, self.noise = space.at(theta)
        self.identity = np.eye(Z.shape[1])
        self.precision = np.tile(self.identity, (outputs, 1, 1))
        self.log_determinants = np.zeros(outputs)
        mean = np.zeros((Z.shape[1], outputs))
        self.layer = Layer(ordered_basis(self.kernel, Z), mean, np.zeros_like(self.precision))
        self.by_theta, self.by_Z = Adam(), Adam()

    def divergence(self) -> float:
        """Of the weights' posterior from their prior."""
        shrinkage = np.einsum("dii->", self.layer.learned) + self.log_determinants.sum()
        return 0.5 * float((self.layer.mean**2).sum() - shrinkage)

    def move_weights(self, by: LayerGradient, rate: float, precision_rate: float) -> None:
        """A natural gradient step. At rates of 1 it takes the top layer straight to its optimum."""
        learned = self.layer.learned.copy()

        def update(d: int) -> None:
            old = self.precision[d]
            new = old + precision_rate * (self.identity + by.curvature[d] - old)
            found = inverse(new)
            # A hidden layer's curvature can be negative. Skip a step that bursts the covariance.
            if found and (precision_rate == 1 or np.vdot(found[0], old) < 1.5 * len(old)):
                self.precision[d], learned[d] = new, self.identity - found[0]
                self.log_determinants[d] = found[1]

        parallel_map(update, range(len(learned)))
        pull = (by.mean - self.layer.mean).T[:, :, None]
        mean = self.layer.mean + rate * (pull - learned @ pull)[:, :, 0].T
        self.layer = Layer(self.layer.basis, mean, learned)

    def move_basis(self, by: LayerGradient, by_noise: float, rows: int, pace: float) -> None:
        gradient = self.space.with_prior(self.theta, by.kernel, by_noise)[1]
        step = _ADAM * self.space.strides(self.theta) * self.by_theta.direction(gradient)
        noise = self.space.entries("noise")
        # The noise may have far to fall, and its natural step is known.
        step[noise] += _NOISE * np.log1p(np.maximum(2 * gradient[noise] / rows, -0.9))
        self.theta = self.space.beliefs.clip(self.theta + pace * step)
        self.kernel, self.noise = self.space.at(self.theta)
        step = pace * _ADAM * self.units * self.by_Z.direction(by.Z * self.units)
        self.layer = replace(
            self.layer, basis=ordered_basis(self.kernel, self.layer.basis.Z + step)
        )


class Training:
    """Starts as a sparse GP of one layer. `deepen` adds the hidden ones."""

    def __init__(
        self, design: Design, X: Array, doubt: Array | None, y: Array, numeric: Mask,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.design, self.X, self.doubt, self.y, self.rng = design, X, doubt, y, rng
        self.units = Scales(X, y, 1.0).std * numeric * (np.ptp(X, axis=1) > 0)
        self.level, self.moved = float(y.mean()), np.zeros(0, dtype=np.int64)
        rows = rng.permutation(len(y))[:_START_ROWS]
        self.some, self.some_y = X.take(rows, axis=1), y[rows]
        space = self._hyperparameters(design.noise, target_variance(y))
        # Small steps from a guess would take a wiggly function for noise. The noise starts high
        # all the same, to leave the hidden layers room.
        theta, noisy = space.piloted(), space.start(noise=2.0)
        theta = np.where(space.entries("noise"), np.maximum(theta, noisy), theta)
        Z = spread_points(space.at(theta)[0], self.some, design.inducing, rng)
        self.learners = [Learner(space, theta, Z, self.units[:, None], 1)]
        self.waiting = np.zeros(0, dtype=np.int64)

    def _hyperparameters(self, noise: Param | None, variance: float) -> Hyperparameters:
        return Hyperparameters(self.design.kernel, noise, self.some, self.some_y, variance)

    @property
    def network(self) -> Network:
        layers = tuple(learner.layer for learner in self.learners)
        noise = self.learners[-1].noise
        return Network(layers, self.moved, self.units[self.moved], self.level, noise)

    def deepen(self) -> None:
        top, design = self.learners[-1], self.design
        relevance = column_weights(top.kernel.axes(), self.some) * (self.units > 0)
        self.moved = np.sort(np.argsort(-relevance)[: min(design.width, (relevance > 0).sum())])
        if len(self.moved):
            space = self._hyperparameters(Fixed(1.0), 1.0)
            theta = space.start(lengthscale=0.4, variance=self._harmless_shift() ** 2)
            Z = top.layer.basis.Z
            for _ in range(design.layers - 1):
                self.learners.insert(0, Learner(space, theta, Z, top.units, len(self.moved)))

    def _harmless_shift(self) -> float:
        """In the inputs' standard deviations: a spread that keeps most of the top layer's fit."""
        top, X = self.learners[-1].layer, self.some[:, :_PROBE_ROWS].copy()
        values, nudge, shift = top.values(X), np.zeros_like(X), _FIRST_SHIFT
        nudge[self.moved] = (self.units[:, None] * self.rng.standard_normal(X.shape))[self.moved]
        for _ in range(_MOST_HALVINGS):
            if np.mean((top.values(X + shift * nudge) - values) ** 2) <= _HARM * values.var():
                break
            shift /= 2
        return shift

    def estimate(self, rows: Indices) -> Estimate:
        X = self.X.take(rows, axis=1)
        if self.doubt is not None:
            X += self.doubt[:, rows] * self.rng.standard_normal(X.shape)
        draws = self.rng.standard_normal((len(self.learners) - 1, len(rows), len(self.moved)))
        weight = len(self.y) / len(rows)
        return expected_log_likelihood(self.network, X, self.y[rows], draws, weight)

    def step(self, pace: float) -> None:
        """On the next minibatch. A young layer averages its curvature over all that it has seen."""
        size = min(self.design.batch, len(self.y))
        if len(self.waiting) < size:
            self.waiting = self.rng.permutation(len(self.y))
        rows, self.waiting = self.waiting[:size], self.waiting[size:]
        estimate = self.estimate(rows)
        for learner, by in zip(self.learners, estimate.layers, strict=True):
            age = 1 / (1 + learner.by_theta.count)
            if learner is self.learners[-1]:
                rate = max(pace * _TOP, age)
                learner.move_weights(by, rate, rate)
            else:
                rate = pace * _HIDDEN_MEAN * min(1, 0.03 / age)  # while the precision catches up
                learner.move_weights(by, rate, max(pace * _HIDDEN_PRECISION, min(age, 0.1)))
            learner.move_basis(by, estimate.noise, len(self.y), pace * min(1, 0.1 / age))

    def finish(self) -> float:
        """Set the top layer's weights to their optimum for all the rows, and give the bound."""
        rows = np.tile(np.arange(len(self.y)), max(_LAST_ROWS // len(self.y), 1))
        self.learners[-1].move_weights(self.estimate(rows).layers[-1], 1.0, 1.0)
        return self.estimate(rows).value - sum(learner.divergence() for learner in self.learners)


@dataclass(frozen=True)
class Trained:
    network: Network
    bound: float
    steps: int

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"network": self.network.describe()}

    @classmethod
    def restore(cls, stored: dict[str, Any], columns: Columns) -> Self:
        network = Network.restore(stored["network"], columns)
        return cls(network, float(stored["bound"]), int(stored["steps"]))


def train(
    design: Design, X: Array, doubt: Array | None, y: Array, numeric: Mask, rng: np.random.Generator
) -> Trained:
    """`doubt` is the standard deviation of each cell of X, if any was empty."""
    size, outputs = (
        min(design.inducing, len(y)),
        1 + (design.layers - 1) * min(design.width, len(X)),
    )
    require_memory(
        outputs * size * (8.0 * size + 2048) + 2.0 * outputs * len(y),
        "This deep GP",
        "Lower n_inducing, width or n_layers.",
    )
    steps = design.steps or int(np.clip(16 * np.sqrt(len(y)), 300, 3000))
    training = Training(design, X, doubt, y, numeric, rng)
    for step in range(steps):
        progress.report(f"Training: step {step + 1:,} of {steps:,}")
        if step == int(_SHALLOW * steps) and design.layers > 1:
            training.deepen()
        training.step(min(1.0, 2 * (1 - step / steps) + 0.01))  # the second half slows to a halt
    bound = training.finish()
    return Trained(training.network, bound, steps)
