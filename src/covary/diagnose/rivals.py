"""Simple models to beat on held-out rows. Each is a `held_out.Scorer`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from covary.diagnose.examples import Examples
from covary.diagnose.held_out import Scorer, score_classes, score_numbers
from covary.distributions import Distribution, Normal
from covary.numerics import Array
from covary.tables.features import Features

_MOST_LEVELS = 300  # past it, the linear rival would cost more than the model


def rivals(examples: Examples, linear: Any, rolling: bool, discrete: bool) -> dict[str, Scorer]:
    """`linear` is an unfitted regressor with `predict_dist`."""
    chosen: dict[str, Any] = {"linear": _logistic, "mean": _frequencies}
    if not examples.classes:
        chosen = {"linear": partial(_linear, linear), "mean": _mean}
        chosen |= {"last": _last_value} if rolling else {}
        chosen = {name: partial(_per_unit, rival, discrete) for name, rival in chosen.items()}
    if not (columns := _affordable(examples)):
        del chosen["linear"]
    elif len(columns) < examples.X.shape[1]:
        chosen["linear"] = partial(_on_columns, columns, chosen["linear"])
    return chosen


def _affordable(examples: Examples) -> list[int]:
    """The columns in use, less the categories of most levels, such as a sample's name."""
    inputs = examples.encoded[0].inputs
    used = [k for k, column in enumerate(inputs) if column.kind != "unused"]
    used.sort(key=lambda k: len(inputs[k].levels))
    within = np.cumsum([len(inputs[k].levels) for k in used]) <= _MOST_LEVELS
    return sorted(used[: within.sum()])


def _on_columns(columns: list[int], rival: Scorer, train: Examples, test: Examples) -> pd.DataFrame:
    return rival(*(replace(e, X=pd.DataFrame(e.X).iloc[:, columns]) for e in (train, test)))


def _per_unit(rival: Any, discrete: bool, train: Examples, test: Examples) -> pd.DataFrame:
    """The rival predicts the target for each unit of exposure, or each trial, with a normal."""
    before, size = (e.facts.get("exposure", e.facts.get("trials", 1.0)) for e in (train, test))
    rate = rival(train, train.y / before, test)
    predicted = Normal.independent_rows(rate.mean * size, rate.var * size**2)
    frame = score_numbers(predicted, test)
    if discrete:  # a probability, like the model's: that of the values that round to the count
        mass = predicted.cdf(test.y + 0.5) - predicted.cdf(test.y - 0.5)
        frame["log_density"] = np.log(
            mass, out=frame["log_density"].to_numpy(copy=True), where=mass > 1e-12
        )
    return frame


def _linear(linear: Any, train: Examples, y: Array, test: Examples) -> Distribution:
    return clone(linear).fit(train.X, y).predict_dist(test.X)


def _mean(train: Examples, y: Array, test: Examples) -> Normal:
    variance = y.var() * (len(y) + 1) / max(len(y) - 1, 1)
    return Normal.independent_rows(np.full(len(test), y.mean()), np.full(len(test), variance))


def _last_value(train: Examples, y: Array, test: Examples) -> Normal:
    """Its spread at each step ahead is that of past changes over as many steps."""
    ahead = np.minimum(np.arange(1, len(test) + 1), max(len(y) // 2, 1))
    lags = np.unique(np.geomspace(1, ahead[-1], 30).round().astype(int))
    changes = [np.sum((y[lag:] - y[:-lag]) ** 2) / max(len(y) - lag, 1) for lag in lags]
    return Normal.independent_rows(np.full(len(test), y[-1]), np.interp(ahead, lags, changes))


def _frequencies(train: Examples, test: Examples) -> pd.DataFrame:
    codes, classes = pd.factorize(train.y)
    shares = np.bincount(codes) / len(codes)
    return score_classes(np.tile(shares, (len(test), 1)), np.asarray(classes), test.y)


def _logistic(train: Examples, test: Examples) -> pd.DataFrame:
    from sklearn.linear_model import LogisticRegression

    (schema, points), (codes, classes) = train.encoded, pd.factorize(train.y)
    features = Features(schema.inputs, degree=1)
    if len(classes) < 2 or not features.width:
        return _frequencies(train, test)
    seen, new = features(points).T, features(schema.read(test.X)[0]).T
    centre, spread = np.nanmean(seen, axis=0), np.nanstd(seen, axis=0)
    seen, new = (np.nan_to_num((Z - centre) / np.where(spread, spread, 1)) for Z in (seen, new))
    fitted = LogisticRegression(max_iter=1000).fit(seen, codes)
    return score_classes(fitted.predict_proba(new), np.asarray(classes), test.y)
