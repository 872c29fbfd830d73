"""A GP of one outcome, refitted from where the last fit ended.

The outcome is scaled to [0, 1] and bent by a learned warp. The kernel is a Matérn 5/2 or an RBF,
whichever the evidence prefers, plus a quadratic trend. Where trials are too few for the dimension
the trend gives a direction, and where it does not fit its variance falls to nothing.
"""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from covary.decide.belief import Belief, Frame
from covary.inference.beliefs import Beliefs
from covary.inference.evidence import Evidence
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process, Rows
from covary.inference.space import Space
from covary.kernels import Kernel, Linear, Matern
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian
from covary.numerics import Array
from covary.solvers import Dense
from covary.warps import ShiftedLog, Warp, Warps

_TOLERANCE = 0.25  # nats
_FRESH_NOISE = 1e-3
_KNEE = 1e4  # times the median's height above the best


class Prior(NamedTuple):
    """Log-normal, within bounds. The spreads are those of `Guess`."""

    typical: float
    spread: float
    least: float
    most: float
    shared_spread: float = 0.0


# The noise of each kind of outcome. Like all variances here, it is a share of the squared range.
UNKNOWN = Prior(1e-5, 5.0, 1e-11, 1.0)
NOISY = Prior(3e-3, 2.0, 1e-8, 1.0)
YES_OR_NO = Prior(0.02, 1.5, 2e-3, 1.0)


class Start(NamedTuple):
    """Where a fit ended."""

    smooth: bool
    theta: Array
    curvature: Array


class _Priors(Beliefs):
    """On the unit cube the scales are known, so they need not be taken from the data."""

    def __init__(self, space: Space, priors: list[Prior]) -> None:
        self.space, self.method, self.stated = space, "map", []
        self.centre, self.lower, self.upper = np.empty((3, len(space)))
        self.precision = np.zeros((len(space), len(space)))
        for slot, prior in zip(space.slots, priors, strict=True):
            at, logs = slot.entries, np.log([prior.typical, prior.least, prior.most])
            self.centre[at], self.lower[at], self.upper[at] = logs
            covariance = prior.spread**2 * np.eye(len(at)) + prior.shared_spread**2
            self.precision[np.ix_(at, at)] = np.linalg.inv(covariance)


@lru_cache(32)
def _model(ordered: tuple[bool, ...], smooth: bool, noise: Prior) -> _Priors:
    size, terms = len(ordered), 2 * sum(ordered) + 1
    kernel: Kernel = Matern(np.inf if smooth else 2.5, columns=range(size))
    kernel += Linear(columns=range(size, size + terms))
    categorical = tuple(not x for x in ordered) + (False,) * terms
    kernel = kernel.bind(Columns(tuple(map(str, range(size + terms))), categorical))
    priors = [
        Prior((0.27 if smooth else 0.35) * size**0.5, 1.0, 1e-3, 1e3, shared_spread=1.0),
        Prior(0.1, 2.0, 1e-8, 1e3),  # variance
        Prior(0.3 / size, 3.0, 1e-9, 1e3),  # of the trend
        noise,
        Prior(1.0, 3.0, 1.0, 1.0),  # of the warp's ratio of slopes, whose logarithm is the bend
    ]
    return _Priors(Space(Process(kernel, Gaussian(), Warps(ShiftedLog(0.0, 1.0)))), priors)


class Scale(NamedTuple):
    """Onto [0, 1]. Beyond the knee it is a logarithm, so that a blow-up leaves the rest visible."""

    low: float
    knee: float
    span: float = 1.0

    @classmethod
    def of(cls, values: Array) -> Scale:
        low = float(values.min())
        above = values[values > low] - low
        if not len(above):
            return cls(low, abs(low) or 1.0)
        unit = cls(low, _KNEE * float(np.sort(above)[(len(above) - 1) // 2]))
        return unit._replace(span=float(unit(values).max()))

    def __call__(self, values: Array) -> Array:
        height = values - self.low
        beyond = np.log(np.maximum(height, self.knee)) - np.log(self.knee)
        return (np.minimum(height, self.knee) / self.knee + beyond) / self.span


@dataclass(frozen=True)
class Surrogate:
    belief: Belief
    noise: float
    lengths: Array  # on the unit cube
    warp: Warp
    scale: Scale
    start: Start

    def scaled(self, values: Array) -> Array:
        """Outcomes as the belief sees them."""
        return self.warp.forward(self.scale(values))


def fit(
    frame: Frame,
    points: Array,
    values: Array,
    start: Start | None,
    noise: Prior,
    rethink: bool = False,
) -> Surrogate:
    """To `rethink` is to climb from scratch too, with the other kernel."""
    scale = Scale.of(values)
    y = scale(values)
    rows = Rows(frame.features(points), y, np.ones((len(y), 1)), np.zeros(len(y)))
    ordered, bends = tuple(frame.ordered.tolist()), (0.0, 0.0)
    if len(np.unique(y)) > 2:
        guess = ShiftedLog(0.0, 1.0).guesses(y)[0]
        bends = guess.lowest, guess.highest

    def climb(smooth: bool, theta: Array | None) -> tuple[Mode, bool]:
        priors = copy.copy(_model(ordered, smooth, noise))
        priors.lower = np.append(priors.lower[:-1], bends[0])
        priors.upper = np.append(priors.upper[:-1], bends[1])
        objective = Objective(Evidence(priors.space, rows, Dense()), priors)
        if theta is None:
            theta = np.append(priors.centre[:-2], [np.log(_FRESH_NOISE), 0])
        return objective.climb(theta, _TOLERANCE, start.curvature if start else None), smooth

    if start and start.theta.shape != _model(ordered, False, noise).centre.shape:
        start = None  # it is from another space, or from a release with another model
    climbs = [climb(start.smooth, start.theta) if start else climb(False, None)]
    if noise is not YES_OR_NO and (rethink or not start):
        climbs.append(climb(not climbs[0][1], None))
    mode, smooth = max(climbs, key=lambda climbed: climbed[0].value)
    process = mode.process
    lengths = process.kernel.parts[0].lengthscale * frame.width  # type: ignore[attr-defined]
    belief, ended = (
        Belief.of(frame, mode.posterior),
        Start(smooth, mode.theta, mode.running_curvature),
    )
    return Surrogate(belief, process.likelihood.noise, lengths, process.warps.target, scale, ended)
