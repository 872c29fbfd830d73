"""A model's held-out predictions, beside those of simple rivals, and a probe for leaks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary.diagnose.calibration import Promise, gain, promises, rmse
from covary.diagnose.dependence import hidden_groups, in_order
from covary.diagnose.examples import Examples
from covary.diagnose.folds import Folds, at_random, by_group, make_folds
from covary.diagnose.held_out import Scorer, hold_out, refitting
from covary.diagnose.rivals import rivals
from covary.diagnose.validation import Gain
from covary.numerics import Indices
from covary.numerics.random import generator

_ROWS_TO_PROBE = 400
_SUSPECT = 0.05  # the chance that a right model has any suspect row


@dataclass(frozen=True)
class Leak:
    """The same rows, predicted with and without the rest of their groups."""

    groups: int
    declared: bool  # by the user, or else found in the inputs
    rmse_with: float
    rmse_without: float
    gain: Gain


@dataclass(frozen=True)
class Check:
    examples: Examples
    folds: Folds
    scored: dict[str, pd.DataFrame]  # of the "model", then of each rival
    gains: dict[str, Gain]  # over each rival
    promises: list[Promise]
    leak: Leak | None
    ordered: bool  # the rows look like a series, and were not held out as one

    @property
    def units(self) -> Indices:
        return self.folds.units[self.scored["model"].index]

    @property
    def suspects(self) -> pd.DataFrame:
        """The rows that the others contradict, the worst first."""
        rows = self.scored["model"]
        if self.examples.classes:
            limit = _SUSPECT / max(len(pd.unique(self.examples.y)) - 1, 1)
            rows = rows[rows["probability"] < limit].sort_values("probability", kind="stable")
        else:  # Bonferroni's rule. The density breaks ties where the tail rounds to 0.
            rows = rows[rows["tail"] < _SUSPECT / len(rows)].sort_values(["tail", "log_density"])
        return rows[~rows.index.duplicated()]


def check(
    model: Any,
    examples: Examples,
    linear: Any,
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Check:
    """`linear` is the regressor to beat. groups=False says that rows are independent."""
    rng, scorer = generator(random_state), refitting(model)
    folds = make_folds(examples, cv, None if groups is False else groups, time, rng)
    ours = hold_out(scorer, examples, folds.splits, n_jobs)
    units, discrete = folds.units[ours.index], "discrete" in ours and ours["discrete"].all()
    simple = rivals(examples, linear, folds.kind == "rolling", discrete)
    theirs = {name: hold_out(rival, examples, folds.splits, 1) for name, rival in simple.items()}
    gains = {name: gain(ours["error"], t["error"], units) for name, t in theirs.items()}
    leak = None if groups is False else _probe(scorer, examples, folds, ours, n_jobs, rng)
    ordered = folds.kind == "random" and groups is None and _looks_ordered(examples, ours)
    scored = {"model": ours} | theirs
    return Check(examples, folds, scored, gains, promises(ours, units), leak, ordered)


def _probe(
    scorer: Scorer,
    examples: Examples,
    folds: Folds,
    scored: pd.DataFrame,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Leak | None:
    """Hold a few folds out the other way: at random if they went by group, and vice versa."""
    count, (schema, points) = len(folds.splits), examples.encoded
    if declared := folds.kind == "group":
        units, other = folds.units, at_random(examples, max(count, 5), rng)
    elif folds.kind == "random" and (found := hidden_groups(points, schema.numeric)) is not None:
        units, other = found, by_group(found, count, rng)
    else:
        return None
    if units.max() == folds.units.max() == other.units.max():  # both ways hold out the same sets
        return None
    enough = np.searchsorted(np.cumsum([len(test) for _, test in other.splits]), _ROWS_TO_PROBE)
    probed = hold_out(scorer, examples, other.splits[: enough + 1], n_jobs)["error"]
    usual = scored["error"].loc[probed.index]
    together, apart = (probed, usual) if declared else (usual, probed)
    saved = gain(together, apart, units[probed.index])
    return Leak(int(units.max()) + 1, declared, rmse(together), rmse(apart), saved)


def _looks_ordered(examples: Examples, scored: pd.DataFrame) -> bool:
    dated = any(column.kind == "date" for column in examples.encoded[0].inputs)
    return dated or (not examples.classes and in_order(scored["error"].to_numpy()))
