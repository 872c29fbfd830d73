"""A fitted model as `diagnose` needs it: the rows that it learned from, and its function."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from covary.diagnose.examples import Examples
from covary.diagnose.influence import Response
from covary.errors import InputError, choices
from covary.numerics import Array
from covary.tables.frames import as_table
from covary.tables.gaps import Imputer
from covary.tables.schema import Table


def examples_of(model: Any, X: Any, y: Any, facts: Mapping[str, Any]) -> Examples:
    """Those given, or else those that the model has kept."""
    _check_facts([model], facts)
    if X is not None or y is not None:
        return _given(X, y, is_classifier(model), facts)
    points, targets, kept_facts = _kept(model)
    table, named = model.schema_.write(points), pd.Series(targets, name=model.target_name_)
    examples = Examples.read(table, named, is_classifier(model), kept_facts | dict(facts))
    return replace(examples, out_of=getattr(model, "n_samples_seen_", 0))


def shared_examples(models: Any, X: Any, y: Any, facts: Mapping[str, Any]) -> Examples:
    """The rows that several models are compared on."""
    if not (isinstance(models, Mapping) and len(models) > 1):
        raise InputError('compare takes two models or more, by name: {"a": model_a, "b": model_b}.')
    for name, model in models.items():
        if isinstance(model, type) or not hasattr(model, "get_params"):
            raise InputError(
                f"{name!r} must be an estimator, such as GPRegressor(), not {model!r}."
            )
    if len(kinds := {is_classifier(model) for model in models.values()}) > 1:
        raise InputError("Classifiers and regressors cannot be compared. Pass one kind.")
    _check_facts(list(models.values()), facts)
    if X is not None or y is not None:
        return _given(X, y, kinds.pop(), facts)
    each = [examples_of(m, None, None, {}) for m in models.values() if hasattr(m, "schema_")]
    if not each:
        raise InputError("Pass X and y, or else a fitted covary model, which keeps its rows.")
    whole = max(each, key=len)
    for other in each:
        same_rows = other.out_of == len(whole) or np.array_equal(other.y, whole.y)
        if not same_rows or other.encoded[0].names != whole.encoded[0].names:
            raise InputError("The models were fitted to different tables. Pass the data as well.")
    given = Examples.read(whole.X, whole.y, whole.classes, facts).facts
    return replace(whole, facts=whole.facts | given)


def _given(X: Any, y: Any, classes: bool, facts: Mapping[str, Any]) -> Examples:
    if X is None or y is None:
        raise InputError("Pass both X and y, or neither.")
    return Examples.read(X, y, classes, facts)


def _check_facts(models: list[Any], facts: Mapping[str, Any]) -> None:
    known = {name for model in models for name in signature(model.fit).parameters} - {"X", "y"}
    for name in facts.keys() - known:
        offered = [*known, "cv", "groups", "time", "n_jobs", "random_state"]
        raise InputError(f"There is no argument {name!r}. {choices(name, offered)}")


def _kept(model: Any) -> tuple[Array, np.ndarray, dict[str, Any]]:
    """The points with their gaps, the targets, and the other keywords of `fit`."""
    check_is_fitted(model)
    fitted = getattr(model, "_fitted", None)
    if (sample := getattr(fitted, "sample", None)) is not None:
        return sample.points, sample.y, {}
    if (rows := getattr(fitted, "rows", None)) is None:
        raise InputError("This model does not keep its rows. Pass X=, and to check it y=.")
    facts = {}
    if rows.known_noise is not None:
        facts["noise"] = np.where(np.isnan(rows.known_noise), model.noise_, rows.known_noise)
    points = (
        rows.X if rows.gap_noise is None else _with_gaps(rows.X, rows.gap_noise, model.imputer_)
    )
    return points[: len(model.schema_.inputs)], rows.y, facts


def _with_gaps(X: Array, gap_noise: Array, imputer: Imputer) -> Array:
    """A filled cell is one that equals its expected value given the rest of its row."""
    rows, points = np.flatnonzero(gap_noise), X.copy()
    Z = (X[:, rows] - imputer.mean[:, None]) / np.where(imputer.scale, imputer.scale, np.inf)[
        :, None
    ]
    pull = imputer.precision @ Z if imputer.precision.size else Z
    points[:, rows] = np.where(
        (np.abs(pull) < 1e-9) & (imputer.scale[:, None] > 0), np.nan, X[:, rows]
    )
    return points


def response_of(model: Any, X: Any = None) -> Response:
    check_is_fitted(model)
    if X is None:
        schema, points = model.schema_, _kept(model)[0]
    else:
        points, schema = model.schema_.read(as_table(X), type(model).__name__)
        if not points.shape[1]:
            raise InputError("X has no rows. Leave it out to use the model's own.")
    function = partial(_expected, model)
    return Response(function, schema, points[: len(schema.inputs)], model.target_name_)


def _expected(model: Any, X: Table, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    mean = model.predict(X)[:, None]
    if not count:
        return mean, np.zeros((0, *mean.shape))
    # Under a warp f is the median, and the noise adds a little to the mean.
    latent = model.predict_dist(X, latent=True)
    return mean, mean + (latent.sample(count, rng) - latent.mean)[..., None]
