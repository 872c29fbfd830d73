"""A study in the user's terms: its table of trials, and calibrated predictions."""

import numpy as np
import pandas as pd

import covary
from covary.decide.space import Space
from covary.decide.study import Study
from covary.distributions import Distribution
from covary.errors import InputError, choices, collected_warnings
from covary.numerics import Array
from covary.tables.names import unique_names

_FEWEST = 3  # results, for a prediction
WORDS = ("mean", "std", "lower", "upper")


def settings(space: Space, rows: Array) -> pd.DataFrame:
    return pd.DataFrame([space.params(row) for row in rows], columns=space.names)


def trials(study: Study) -> pd.DataFrame:
    table = settings(study.space, study.rows)
    status = np.select(
        [~study.done, ~study.succeeded, ~study.eligible],
        ["pending", "failed", "infeasible"],
        "done",
    )
    names = unique_names([*table.columns, *study.goals.names, "status"])[table.shape[1] :]
    return table.assign(**dict(zip(names, [*study.outcomes.T, status], strict=True)))


def predict(study: Study, rows: Array, outcome: str | None) -> Distribution:
    """From a `GPRegressor`. It allows for doubt about the hyperparameters, which intervals need."""
    names = study.goals.names
    if outcome is not None and outcome not in names:
        raise InputError(f"There is no outcome {outcome!r}. {choices(outcome, names)}")
    values = study.outcomes[:, names.index(outcome or names[0])]
    if (known := ~np.isnan(values)).sum() < _FEWEST:
        raise InputError(
            f"A prediction needs {_FEWEST} results or more for {outcome or names[0]!r}."
        )

    def inputs(rows: Array) -> pd.DataFrame:
        labels = dict.fromkeys(np.flatnonzero(~study.space.ordered).tolist(), "category")
        return pd.DataFrame(study.space.points(rows)).astype(labels)

    # Its warnings would be of new labels and ranges, which is where a search is meant to go.
    with collected_warnings():
        model = covary.GPRegressor().fit(inputs(study.rows[known]), values[known])
        return model.predict_dist(inputs(rows))


def outlook(study: Study, rows: Array, level: float) -> pd.DataFrame:
    """Each outcome's prediction, and the chance of a better result within the limits.

    The outcomes are taken as independent. With too few results, the cells are NaN.
    """
    goals, known = study.goals, {}
    table: dict[str, Array] = {}
    for k, name in enumerate(goals.names):
        cells = np.full((4, len(rows)), np.nan)
        if (~np.isnan(study.outcomes[:, k])).sum() >= _FEWEST:
            known[k] = predicted = predict(study, rows, name)
            cells[:] = predicted.mean, predicted.std, *predicted.interval(level)
        prefix = f"{name}_" * (k > 0 or len(goals.signs) > 1)
        table |= {prefix + word: cell for word, cell in zip(WORDS, cells, strict=True)}
    chance = _chance(study, known) if len(known) == len(goals.names) else np.nan
    return pd.DataFrame(table).assign(chance_of_improvement=chance)


def _chance(study: Study, predicted: dict[int, Distribution]) -> Array:
    goals = study.goals
    signs = np.append(goals.signs, np.ones(len(goals.names) - len(goals.signs)))
    low, high = np.full(len(signs), -np.inf), np.full(len(signs), np.inf)
    for k, sign, bound in goals.limits:
        if sign == signs[k]:
            high[k] = min(high[k], sign * bound)
        else:
            low[k] = max(low[k], signs[k] * bound)

    def below(k: int, loss: float) -> Array:
        """The chance that the signed outcome is within its limits, and below this."""
        ends = signs[k] * low[k], signs[k] * np.clip(loss, low[k], high[k])
        first, last = (float(x > 0) if np.isinf(x) else predicted[k].cdf(x) for x in ends)
        return np.abs(last - first) + np.zeros(len(predicted[k]))

    corners = goals.losses(study.outcomes[study.best])
    if len(goals.signs) == 1:
        chance = below(0, corners.min(initial=np.inf))
    else:  # the strips that the front leaves open, as in `pareto.log_expected_area`
        widths = np.diff([below(0, u) for u in (-np.inf, *corners[:, 0], np.inf)], axis=0)
        chance = (widths * [below(1, v) for v in (np.inf, *corners[:, 1])]).sum(axis=0)
    for k in range(len(goals.signs), len(signs)):
        chance *= below(k, np.inf)
    return chance
