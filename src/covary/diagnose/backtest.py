"""Forecasts from several origins in the past, scored beside those of a naive rule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary.diagnose.scores import crps
from covary.diagnose.validation import LEVEL, coverage
from covary.distributions import Distribution, Normal
from covary.numerics import Array
from covary.numerics.jobs import run_jobs

FEWEST_ROWS = 6  # before the first origin


def naive(steps: Array, y: Array, ahead: Array, period: float) -> Normal:
    """The value a `period` ago plus the average drift, taken as a random walk over periods."""
    period = period if np.ptp(steps) >= period + 2 else 1.0
    times, which, ties = np.unique(steps, return_inverse=True, return_counts=True)
    means = np.bincount(which, y) / ties
    later = steps - period >= steps[0]
    changes = (y - np.interp(steps - period, times, means))[later] if later.any() else np.zeros(1)
    periods = np.maximum(np.ceil((ahead - steps[-1]) / period - 1e-9), 1)
    mean = np.interp(ahead - periods * period, times, means) + periods * changes.mean()
    variance = max(changes.var(), (1e-9 * np.abs(y).max()) ** 2, 1e-200)
    return Normal.independent_rows(mean, variance * periods * (1 + periods * period / len(changes)))


@dataclass(frozen=True)
class Record:
    """One forecaster's outcomes: an array for each origin, with a value for each row ahead."""

    error: list[Array]
    log_density: list[Array]
    crps: list[Array]
    rank: list[Array]

    @classmethod
    def of(cls, forecasts: list[Distribution], observed: list[Array]) -> Record:
        pairs = list(zip(forecasts, observed, strict=True))
        return cls(
            [y - f.mean for f, y in pairs],
            [f.log_prob(y) for f, y in pairs],
            [crps(f, y) for f, y in pairs],
            [f.cdf(y) for f, y in pairs],
        )

    @property
    def scores(self) -> dict[str, float]:
        return {
            "rmse": float(np.sqrt(np.mean(np.concatenate(self.error) ** 2))),
            "crps": float(np.concatenate(self.crps).mean()),
            "log_density": float(np.concatenate(self.log_density).mean()),
            "coverage": coverage(np.concatenate(self.rank), LEVEL),
        }


@dataclass(frozen=True)
class Backtest:
    """Errors from one origin are alike, so standard errors count origins, and not rows."""

    origins: list[int]  # how many rows each forecast saw
    horizon: int
    model: Record
    naive: Record

    @classmethod
    def run(
        cls,
        forecast: Callable[[int, slice], Distribution],
        steps: Array,
        y: Array,
        period: float,
        count: int,
        horizon: int,
        n_jobs: int | None = 1,
    ) -> Backtest | None:
        """`forecast(n, rows)` predicts `rows` from the first n. None if the series is too short.

        The origins are spread over the later half of the series.
        """
        first = max(len(y) // 2, FEWEST_ROWS)
        last = max(len(y) - horizon, first)
        wanted = steps.take(np.linspace(last, first, count).astype(int), mode="clip")
        # Rows that share a time stay on one side.
        origins = sorted({int(n) for n in np.searchsorted(steps, wanted)})
        origins = [n for n in origins if len(np.unique(steps[:n][-1000:])) >= FEWEST_ROWS]
        if not origins or not np.ptp(y):
            return None
        tested = [slice(n, n + horizon) for n in origins]
        ours = run_jobs([partial(forecast, rows.start, rows) for rows in tested], n_jobs)
        theirs: list[Distribution] = [
            naive(steps[: rows.start], y[: rows.start], steps[rows], period) for rows in tested
        ]
        observed = [y[rows] for rows in tested]
        return cls(origins, horizon, Record.of(ours, observed), Record.of(theirs, observed))

    @property
    def rows(self) -> int:
        return sum(map(len, self.model.error))

    @property
    def skill(self) -> tuple[float, float]:
        """The share by which the CRPS is below the naive rule's, and its standard error."""
        ours, theirs = (np.array([c.sum() for c in r.crps]) for r in (self.model, self.naive))
        ratio = ours.sum() / theirs.sum()
        return float(1 - ratio), _standard_error((ours - ratio * theirs) / theirs.mean())

    @property
    def coverage_error(self) -> float:
        """The standard error of the coverage, and at least that of independent rows."""
        each = np.array([coverage(rank, LEVEL) for rank in self.model.rank])
        return max(_standard_error(each), (LEVEL * (1 - LEVEL) / self.rows) ** 0.5)


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.inf
