"""A model's leave-one-out predictions, scored beside those of the baselines."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc, stdtrit

from covary.diagnose.baselines import Outcomes, linear_baseline, mean_baseline
from covary.diagnose.dependence import in_groups, in_order
from covary.distributions import Distribution
from covary.numerics import Array, Indices, Mask

LEVEL = 0.95
FEWEST_ROWS = 5
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
LEAST_GAIN = 0.01  # of the RMSE


@dataclass(frozen=True)
class Score:
    rmse: float
    log_density: float
    coverage: float

    @classmethod
    def of(cls, outcomes: Outcomes) -> Score:
        rmse = np.sqrt(np.mean(outcomes.error**2))
        return cls(float(rmse), float(outcomes.log_density.mean()), coverage(outcomes.rank, LEVEL))


def ranks(predicted: Distribution, y: Array) -> Array:
    """Uniform if the predictions are right. A whole number takes a random place in its step."""
    below = predicted.cdf(y)
    if predicted.whole:
        below -= np.random.default_rng(0).random(len(y)) * np.exp(predicted.log_prob(y))
    return below


def coverage(rank: Array, level: float) -> float:
    return float(np.mean(np.abs(rank - 0.5) <= level / 2))


@dataclass(frozen=True)
class Gain:
    """The share by which the model's RMSE is below a baseline's, on the same rows.

    Errors decide, and not densities: a model can gain density from the shape of pure noise.
    """

    share: float
    standard_error: float
    clear: bool

    @classmethod
    def of(cls, errors: Array, baseline: Array, inflation: float) -> Gain:
        n, unit = len(errors), np.abs(np.concatenate([errors, baseline])).max() or 1.0
        ours, theirs = np.abs(errors) / unit + 1e-12, np.abs(baseline) / unit + 1e-12
        ratio = np.sqrt((ours @ ours) / (theirs @ theirs))
        # The delta method for a ratio of paired means.
        influence = ours**2 / np.mean(ours**2) - theirs**2 / np.mean(theirs**2)
        error = ratio / 2 * influence.std(ddof=1) / np.sqrt(n)
        # A few huge targets leave a test of squares powerless, so absolute errors may speak too.
        saved = np.array([theirs**power - (inflation * ours) ** power for power in (1, 2)])
        chance = stdtrit(n - 1, 0.975) * saved.std(axis=1, ddof=1) / np.sqrt(n)
        clear = ratio * inflation < 1 - LEAST_GAIN and (saved.mean(axis=1) > chance).any()
        return cls(float(1 - ratio), float(error), bool(clear))


@dataclass(frozen=True)
class Validation:
    rows: int
    scores: dict[str, Score]  # of the "model", a "linear" one and the "mean"
    gains: dict[str, Gain]  # over the last two
    ordered: bool
    grouped: bool

    @property
    def miscalibrated(self) -> bool:
        """Whether coverage is off by more than chance allows, and by enough to matter."""
        share = self.scores["model"].coverage
        held = round(share * self.rows)
        tail = min(bdtr(held, self.rows, LEVEL), bdtrc(held - 1, self.rows, LEVEL))
        return bool(tail < 0.01 and abs(share - LEVEL) > 0.02)


def validate(
    X: Array,
    categorical: Mask,
    y: Array,
    positions: Indices,
    left_out: Distribution,
    optimism: float = 0.0,
    size: Array | None = None,
) -> Validation | None:
    """Score `left_out`, the predictions of y[positions]. None if there is nothing to judge by.

    X has one row an input. `optimism` is the log density, over all rows together, that the model
    could have gained from noise alone by tuning its hyperparameters on these same rows. The
    baselines are told each row's `size`, its exposure or trials, as the model was.
    """
    rng, most = np.random.default_rng(0), min(_MOST_ROWS, _MOST_CELLS // len(X))
    scored = rng.choice(len(positions), min(len(positions), most), replace=False)
    # The baselines learn from further rows, where the model did.
    others = np.setdiff1d(rng.choice(len(y), min(len(y), most), replace=False), positions[scored])
    rows = np.concatenate([positions[scored], rng.permutation(others)])[:most]
    if len(scored) < FEWEST_ROWS or np.ptp(y[rows]) == 0:
        return None
    observed, first = y[positions], np.arange(len(scored))
    model = Outcomes(
        observed - left_out.mean, left_out.log_prob(observed), ranks(left_out, observed)
    )
    model = model.take(scored)
    size = None if size is None else size[rows]
    rest = y[rows] if size is None else y[rows] - size * (y[rows].sum() / size.sum())
    baselines = {
        "linear": linear_baseline(X[:, rows], categorical, rest, size).take(first),
        "mean": mean_baseline(rest).take(first),
    }
    # How much larger the errors may be on rows that the tuning never saw.
    inflation = float(np.exp(min(optimism / len(y), 10)))
    return Validation(
        len(scored),
        {name: Score.of(each) for name, each in ({"model": model} | baselines).items()},
        {name: Gain.of(model.error, each.error, inflation) for name, each in baselines.items()},
        in_order(y),
        in_groups(X),
    )
