"""Averages over held-out rows with their sampling errors, and tests of what a model promised."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc

from covary.diagnose.validation import Gain
from covary.numerics import Array, Indices

LEVELS = (0.5, 0.8, 0.95)
_FALSE_ALARMS = 0.005  # for each test


@dataclass(frozen=True)
class Average:
    value: float
    standard_error: float

    @classmethod
    def of(cls, values: Array, units: Indices) -> Average:
        """Rows of one unit may err together (Liang & Zeger 1986)."""
        values = np.asarray(values, dtype=float)
        if (empty := np.isnan(values)).all():
            return cls(np.nan, np.nan)
        values, units = values[~empty], units[~empty]
        with np.errstate(invalid="ignore", over="ignore"):
            totals = _totals(values - values.mean(), units)
            variance = totals @ totals * len(totals) / max(len(totals) - 1, 1)
        return cls(float(values.mean()), float(np.sqrt(variance) / len(values)))


def _totals(values: Array, units: Indices) -> np.ndarray:
    return np.bincount(pd.factorize(units)[0], values)


def rmse(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def gain(errors: Array, baseline: Array, units: Indices) -> Gain:
    """As `Gain.of`, with each unit taken as one observation."""
    if len(np.unique(units)) < 2:
        units = np.arange(len(units))
    ours, theirs = (np.sqrt(_totals(np.square(e), units)) for e in (errors, baseline))
    return Gain.of(ours, theirs, 1.0) if len(ours) > 1 else Gain(0.0, np.inf, False)


@dataclass(frozen=True)
class Promise:
    """How often something came true, beside how often the model said that it would."""

    promised: float
    kept: float
    standard_error: float  # were the promise true
    rows: float  # how many independent rows would give that error

    @classmethod
    def of(cls, chances: Array | float, happened: Array, units: Indices) -> Promise:
        chances = np.broadcast_to(chances, len(happened))
        excess, promised = happened - chances, float(chances.mean())
        alone = Average.of(excess, np.arange(len(excess))).standard_error
        together = Average.of(excess, units).standard_error
        # Kish's design effect.
        rows = len(excess) / (max(together / alone, 1) ** 2 if alone > 1e-12 else 1)
        error = np.sqrt(np.mean(chances * (1 - chances)) / rows)
        return cls(promised, float(happened.mean()), float(error), rows)

    def short_by(self, margin: float) -> bool:
        """Whether it falls short by more than this, and by more than chance allows."""
        return _too_few(self.kept, self.promised, self.rows, margin)

    def over_by(self, margin: float) -> bool:
        return _too_few(1 - self.kept, 1 - self.promised, self.rows, margin)


def _too_few(share: float, chance: float, rows: float, margin: float) -> bool:
    """By the binomial's lower tail, which the beta function extends to part of a row."""
    if share >= chance - margin:
        return False
    return bool(betainc(rows * (1 - share), rows * share + 1, 1 - chance) < _FALSE_ALARMS)


def promises(scored: pd.DataFrame, units: Indices) -> list[Promise]:
    """The coverage at each of LEVELS or, for classes, the confidence in the likeliest."""
    if "confidence" in scored:
        return [Promise.of(scored["confidence"].to_numpy(), scored["correct"].to_numpy(), units)]
    offset = np.abs(scored["rank"].to_numpy() - 0.5)
    return [Promise.of(level, offset <= level / 2, units) for level in LEVELS]
