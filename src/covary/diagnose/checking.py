"""A model's held-out predictions, beside those of simple rivals, and a probe for leaks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covary.diagnose.calibration import Promise, gain, promises, rmse
from covary.diagnose.dependence import hidden_groups, in_order
from covary.diagnose.examples import Examples
from covary.diagnose.folds import Folds, at_random, by_group, make_folds
from covary.diagnose.held_out import hold_out, refitting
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
) -> list[Check]:
    """One for each output. `linear` is the regressor to beat.

    groups=False says that the rows are independent.
    """
    rng, scorer = generator(random_state), refitting(model)
    folds = make_folds(examples, cv, None if groups is False else groups, time, rng)
    ours = hold_out(scorer, examples, folds.splits, n_jobs)
    other = None if groups is False else _other_way(examples, folds, rng)
    probed = ours[:0] if other is None else hold_out(scorer, examples, other.splits, n_jobs)

    def judge(one: Examples, ours: pd.DataFrame, probed: pd.DataFrame) -> Check:
        seen = ~pd.isna(one.y)
        splits = [(a[seen[a]], b[seen[b]]) for a, b in folds.splits if seen[b].any()]
        units, discrete = folds.units[ours.index], "discrete" in ours and ours["discrete"].all()
        simple = rivals(one, linear, folds.kind == "rolling", discrete)
        theirs = {name: hold_out(rival, one, splits, 1) for name, rival in simple.items()}
        gains = {name: gain(ours["error"], t["error"], units) for name, t in theirs.items()}
        leak = _leak(folds, ours, other, probed) if other and len(probed) else None
        ordered = folds.kind == "random" and groups is None and _looks_ordered(one, ours)
        scored, used = {"model": ours} | theirs, replace(folds, splits=splits)
        return Check(one, used, scored, gains, promises(ours, units), leak, ordered)

    if not examples.outputs:
        return [judge(examples, ours, probed)]
    return [
        judge(examples.output(name), *(rows[rows["output"] == name] for rows in (ours, probed)))
        for name in examples.outputs
        if (ours["output"] == name).any()
    ]


def _other_way(examples: Examples, folds: Folds, rng: np.random.Generator) -> Folds | None:
    """A few folds to probe for a leak: at random if the others went by group, and vice versa."""
    count, (schema, points) = len(folds.splits), examples.encoded
    if folds.kind == "group":
        other = at_random(examples, max(count, 5), rng)
    elif folds.kind == "random" and (found := hidden_groups(points, schema.numeric)) is not None:
        other = by_group(found, count, rng)
    else:
        return None
    if folds.units.max() == other.units.max():  # both ways hold out the same sets
        return None
    enough = np.searchsorted(np.cumsum([len(test) for _, test in other.splits]), _ROWS_TO_PROBE)
    return replace(other, splits=other.splits[: enough + 1])


def _leak(folds: Folds, scored: pd.DataFrame, other: Folds, probed: pd.DataFrame) -> Leak:
    declared, usual = folds.kind == "group", scored["error"].loc[probed.index]
    together, apart = (probed["error"], usual) if declared else (usual, probed["error"])
    units = (folds if declared else other).units
    saved = gain(together, apart, units[probed.index])
    return Leak(int(units.max()) + 1, declared, rmse(together), rmse(apart), saved)


def _looks_ordered(examples: Examples, scored: pd.DataFrame) -> bool:
    dated = any(column.kind == "date" for column in examples.encoded[0].inputs)
    return dated or (not examples.classes and in_order(scored["error"].to_numpy()))
