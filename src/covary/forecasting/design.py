"""Which terms a model has, and the priors on their sizes.

Time is in steps, and the target is divided by its typical change from one row to the next. What
is learned are `Knob`s such as a random walk's variance a step. Each kernel parameter is a product
of their powers, so that a prior can be stated where it has a meaning.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary.forecasting.seasonal import Seasonal
from covary.inference.process import Process
from covary.inference.space import Space
from covary.kernels import DampedOscillator, Kernel, Linear, Matern, Sum
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian
from covary.numerics import Array

# Each rival trend: its terms, its prior weight, and what it says in words.
TRENDS = {
    "steady": ((), 0.1, "returns to a fixed level"),
    "wandering": (("walk",), 0.2, "wanders, in no direction"),
    "drifting": (("walk", "line"), 0.25, "wanders about a straight line"),
    "damped": (("walk", "slope"), 0.25, "has a slope that fades"),
    "bending": (("walk", "line", "slope"), 0.2, "has a lasting slope that changes"),
}
_FOREVER = 20.0  # spans of the data: a memory this long is as good as a random walk's
_PASSING_HARMONICS = 6
_TIME = Columns(("time",), (False,))


class Knob(NamedTuple):
    """Its prior is log-normal about `typical`. `powers` maps parameters to exponents."""

    name: str
    typical: float
    spread: float
    powers: dict[str, float]


class Term(NamedTuple):
    component: str
    kernel: Kernel  # with every knob at 1
    knobs: list[Knob]


@dataclass(frozen=True)
class Season:
    name: str
    period: float
    harmonics: tuple[int, ...]
    doubt: float = 0.0  # about the log of the period; 0 if it is known
    passing: bool = False  # whether it also has departures from its shape that fade

    def terms(self, size: float) -> list[Term]:
        def term(label: str, harmonics: tuple[int, ...], size: float, cycles: float) -> Term:
            knobs = [
                Knob(f"{label} size", size, 3.0, {"Seasonal.variance": 1}),
                Knob(f"{label} memory", cycles * self.period, 1.5, {"Matern.lengthscale": 1}),
                Knob(f"{self.name} decay", 1.5, 0.5, {"Seasonal.decay": 1}),
            ]
            if self.doubt:  # in units of the doubt, so that a step of 1 is a modest one
                knobs.append(Knob(f"{self.name} shift", 1.0, 1.0, {"Seasonal.period": self.doubt}))
            shape = Seasonal(harmonics=harmonics, period=self.period)
            return Term(self.name, shape * Matern(nu=0.5), knobs)

        terms = [term(self.name, self.harmonics, size, 100.0)]
        if self.passing:
            few = self.harmonics[:_PASSING_HARMONICS]
            terms.append(term(f"{self.name} passing", few, size / 20, 2.0))
        return terms


@dataclass(frozen=True)
class Design:
    span: float  # of the data, in steps
    spread: float  # the target's variance
    grain: float = 1.0  # about the variance of a forecast one step ahead
    trend: str = "drifting"
    seasons: tuple[Season, ...] = ()
    cycle: float = 0.0  # about the period of an oscillation that does not keep time; 0 for none

    def _trend_terms(self) -> list[Term]:
        forever, slope = _FOREVER * self.span, 12 * self.spread / self.span**2
        walk = Matern(nu=0.5, lengthscale=forever, variance=forever / 2)
        root = forever**0.5
        # An overdamped oscillator whose slower rate is 1/forever: its slope is a Matérn ½.
        sloping = DampedOscillator(period=2 * np.pi * root, quality=1 / root, variance=forever)
        variance, period, quality = (
            f"DampedOscillator.{name}" for name in ("variance", "period", "quality")
        )
        lasting = "line" in TRENDS[self.trend][0]
        known = {
            "walk": (walk, [Knob("walk", 0.1 * self.grain, 2.0, {"Matern.variance": 1})]),
            "line": (Linear(), [Knob("line", slope, 1.0, {"Linear.variance": 1})]),
            "slope": (
                sloping,
                [
                    Knob("slope", slope * (0.5 if lasting else 1.0), 1.5, {variance: 1}),
                    Knob("fade", self.span / 4, 1.2, {variance: 1, period: 0.5, quality: 0.5}),
                ],
            ),
        }
        return [Term("trend", *known[name]) for name in TRENDS[self.trend][0]]

    @cached_property
    def terms(self) -> list[Term]:
        short = [
            Knob("short", 0.3 * self.grain, 2.0, {"Matern.variance": 1}),
            Knob("short memory", self.span**0.25, 1.2, {"Matern.lengthscale": 1}),
        ]
        terms = [*self._trend_terms(), Term("short-term", Matern(nu=0.5), short)]
        if self.cycle:
            knobs = [
                Knob("cycle", self.grain, 2.5, {"DampedOscillator.variance": 1}),
                Knob("cycle period", self.cycle, 1.0, {"DampedOscillator.period": 1}),
                Knob("cycle quality", 1.5, 1.2, {"DampedOscillator.quality": 1}),
            ]
            terms.append(Term("short-term", DampedOscillator(), knobs))
        return terms + [term for season in self.seasons for term in season.terms(1.0)]

    @cached_property
    def space(self) -> Knobs:
        return Knobs(self.terms, Knob("noise", 0.3 * self.grain, 2.0, {"Gaussian.noise": 1}))


class Knobs(Space):
    """θ holds the logarithms of the knobs."""

    def __init__(self, terms: list[Term], noise: Knob) -> None:
        kernel = Sum(tuple(term.kernel for term in terms)).bind(_TIME)
        self.template = Process(kernel, Gaussian())
        self.values = self.template.values
        groups = [*(term.knobs for term in terms), [noise]]
        self.knobs = {knob.name: knob for knobs in groups for knob in knobs}
        powers = []
        for part, knobs in zip([*kernel.kernels, self.template.likelihood], groups, strict=True):
            for owner, name in part.walk():
                label = f"{type(owner).__name__}.{name}"
                own = {knob.name: knob.powers.get(label, 0) for knob in knobs}
                powers.append([own.get(knob, 0) for knob in self.knobs])
        self.powers = np.array(powers, dtype=float)
        self.centre = np.log([knob.typical for knob in self.knobs.values()])
        self.spreads = np.array([knob.spread for knob in self.knobs.values()])

    def __len__(self) -> int:
        return len(self.knobs)

    def process(self, theta: Array) -> Process:
        return self.template.with_values(self.values * np.exp(self.powers @ theta))

    def chain(self, theta: Array, by_values: Array) -> Array:
        return (by_values * self.values * np.exp(self.powers @ theta)) @ self.powers

    def named(self, theta: Array) -> dict[str, float]:
        return dict(zip(self.knobs, theta.tolist(), strict=True))

    def start(self, known: dict[str, float]) -> Array:
        return np.array([known.get(*pair) for pair in self.named(self.centre).items()])
