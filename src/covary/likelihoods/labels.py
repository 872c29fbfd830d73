"""Two classes, and classes in an order."""

from dataclasses import field
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, ndtr

from covary.errors import InputError, choices
from covary.likelihoods.base import CATALOGUE, Likelihood, Local
from covary.likelihoods.gaussian import log_normal, log_probit
from covary.numerics import Array, Mask
from covary.parameters import Guess, parameter

MOST_CLASSES = 100


class Labels(Likelihood):
    """y is one of a few `codes`."""

    @property
    def codes(self) -> Array:
        return np.arange(2.0)

    def probabilities(self, mean: Array, variance: Array) -> Array:
        """Of each code, along the first axis, for a normal f."""
        each = [self.tilted(np.full(len(mean), code), mean, variance).value for code in self.codes]
        return np.exp(each) / np.exp(each).sum(axis=0)

    @property
    def whole(self) -> bool:
        return True

    def allows(self, y: Array) -> Mask:
        return np.isin(y, self.codes)

    def chances_given(self, f: Array) -> Array:
        """Of each code, along the first axis, where f is known."""
        rows = f.shape[-1]
        return np.exp([self.log_density(np.full(rows, code), f) for code in self.codes])

    def response(self, f: Array) -> Array:
        return np.tensordot(self.codes, self.chances_given(f), 1)

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        below = self.chances_given(f).cumsum(axis=0)[:-1]
        return self.codes[(below < rng.random(below.shape[1:])).sum(axis=0)]


del CATALOGUE["Labels"]


class Bernoulli(Labels):
    """y is 1 with the probability Φ(f) or, under the "logit" link, 1 / (1 + exp −f)."""

    link: str = "probit"
    domain = "0 or 1"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.link not in ("probit", "logit"):
            raise InputError(f"link cannot be {self.link!r}. {choices('', ['probit', 'logit'])}")

    @property
    def unit(self) -> float:
        return 1.0 if self.link == "probit" else 2.9

    def log_density(self, y: Array, f: Array) -> Array:
        return (log_ndtr if self.link == "probit" else log_expit)((2 * y - 1) * f)

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        return np.zeros(len(y)), np.full(len(y), self.unit)

    def start(self, y: Array) -> tuple[Array, Array]:
        return (2 * y - 1) * 1.5 * np.sqrt(self.unit), np.full(len(y), 3 * self.unit)

    def signal(self, centres: Array) -> float:
        return 9 * self.unit

    def slopes(self, y: Array, f: Array) -> Array:
        sign = 2 * y - 1
        if self.link == "probit":
            value, first, second = log_probit(sign * f, sign)
            return np.array([value, first, second, -first - second * (f + 2 * first)])
        wrong, right = expit(-sign * f), expit(sign * f)
        bend = -wrong * right
        return np.array([log_expit(sign * f), sign * wrong, bend, bend * sign * (wrong - right)])

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        if self.link == "logit":
            return super().tilted(y, mean, variance)
        scale = (2 * y - 1) / np.sqrt(1 + variance)
        return log_probit(scale * mean, scale)


class Hinge(Labels):
    """The loss max(0, 1 ∓ f). It is no density, so there is only a mode: the kernel SVM."""

    methods = ("mode",)
    domain = "0 or 1"

    def log_density(self, y: Array, f: Array) -> Array:
        return -np.maximum(0, 1 - (2 * y - 1) * f)

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        return 2 * y - 1, np.ones(len(y))

    def probabilities(self, mean: Array, variance: Array) -> Array:
        raise InputError("The hinge loss gives no probabilities. Use likelihood='probit'.")


class Ordinal(Labels):
    """f plus standard normal noise falls between two cuts (Chu & Ghahramani 2005).

    `gaps` are the distances between the cuts, which are centred on 0. `levels` are the whole
    numbers that y takes: by default, those of the fit.
    """

    gaps: Any = parameter(per_column=True)
    levels: Any = field(default=None)
    domain = "its levels, which are whole numbers"

    def bind(self, y: Array) -> Self:
        given = np.array([] if self.levels is None else self.levels, dtype=object).ravel()
        if not all(isinstance(level, Real) and np.isfinite(float(level)) for level in given):
            raise InputError(f"levels must list whole numbers, not {self.levels!r}.")
        levels = np.unique(np.floor(y if self.levels is None else given.astype(float)))
        if not 2 <= len(levels) <= MOST_CLASSES:
            raise InputError(
                f"An ordinal target needs 2 to {MOST_CLASSES} levels, and this has {len(levels)}."
            )
        if np.ndim(self.gaps) and len(self.gaps) != len(levels) - 2:
            raise InputError(f"{len(levels)} levels need {len(levels) - 2} gaps, or one for all.")
        widen = self.params["gaps"].value is None and len(levels) > 3
        gaps = np.ones(len(levels) - 2) if widen else self.gaps
        return self.changed(levels=tuple(levels.tolist()), gaps=gaps)

    @property
    def codes(self) -> Array:
        return np.array(self.levels)

    @property
    def cuts(self) -> Array:
        cuts = np.r_[0, np.cumsum(np.broadcast_to(self.gaps, len(self.levels) - 2))]
        return cuts - cuts.mean()

    def _ends(self, y: Array) -> tuple[Array, Array]:
        ends = np.r_[-np.inf, self.cuts, np.inf]
        at = np.minimum(np.searchsorted(self.codes, y), len(self.levels) - 1)
        return ends[at], ends[at + 1]

    def log_density(self, y: Array, f: Array) -> Array:
        low, high = self._ends(y)
        return _log_between(low - f, high - f)

    def guesses(self, variance: float) -> list[Guess]:
        return [Guess(1.5, spread=0.7, shared_spread=1.0, lowest=1e-3, highest=1e3)]

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        low, high = np.clip(self._ends(y), self.cuts[0] - 2, self.cuts[-1] + 2)
        return (low + high) / 2, 1 + (high - low) ** 2 / 12

    def signal(self, centres: Array) -> float:
        return max(2 * float(np.var(centres)), 4.0)

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        scale = np.sqrt(1 + variance)
        low, high = ((end - mean) / scale for end in self._ends(y))
        value = _log_between(low, high)
        at_low, at_high = (np.exp(log_normal(z, 1.0) - value) for z in (low, high))
        bend = np.nan_to_num(low) * at_low - np.nan_to_num(high) * at_high
        first = (at_low - at_high) / scale
        return Local(value, first, bend / scale**2 - first**2)

    def probabilities(self, mean: Array, variance: Array) -> Array:
        below = ndtr((self.cuts[:, None] - mean) / np.sqrt(1 + variance))
        return np.diff(below, axis=0, prepend=0, append=1)


def _log_between(low: Array, high: Array) -> Array:
    """log(Φ(high) − Φ(low)), from whichever tail keeps its digits."""
    flip = low > -high
    near, far = log_ndtr(np.where(flip, -low, high)), log_ndtr(np.where(flip, -high, low))
    return near + np.log(-np.expm1(far - near))
