"""A fitted model as `diagnose` needs it: the rows that it learned from, and its function."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from covary.diagnose.examples import Examples
from covary.diagnose.influence import Draws, Response
from covary.distributions.totals import draw_totals
from covary.errors import InputError, choices
from covary.likelihoods import Likelihood
from covary.likelihoods.gaussian import Additive
from covary.numerics import Array
from covary.tables.frames import as_table
from covary.tables.gaps import Imputer
from covary.tables.labels import class_name
from covary.tables.schema import Table


def examples_of(model: Any, X: Any, y: Any, facts: Mapping[str, Any]) -> Examples:
    """Those given, or else those that the model has kept."""
    _check_facts([model], facts)
    if X is None and y is None:
        points, targets, kept_facts = _kept(model)
        table, facts = model.schema_.write(points), kept_facts | dict(facts)
        examples = Examples.read(table, targets, is_classifier(model), facts)
        whole = getattr(getattr(model, "_fitted", None), "whole", None)  # of a GP on Dask
        seen = whole.count if whole else getattr(model, "n_samples_seen_", 0)
        return replace(examples, out_of=seen)
    return _with_facts_of(model, _given(X, y, is_classifier(model), facts))


def _with_facts_of(model: Any, examples: Examples) -> Examples:
    """A model that was told each row's exposure, say, must not be judged without."""
    if getattr(getattr(model, "_fitted", None), "rows", None) is None:
        return examples
    _, targets, facts = _kept(model)
    if not (lacking := facts.keys() - examples.facts.keys()):
        return examples
    if not np.array_equal(targets, examples.y, equal_nan=True):
        name = min(lacking)
        raise InputError(f"The model was fitted with {name}=. Give that for these rows as well.")
    return replace(examples, facts=facts | examples.facts)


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
        given = _given(X, y, kinds.pop(), facts)
        return reduce(lambda rows, model: _with_facts_of(model, rows), models.values(), given)
    each = [examples_of(m, None, None, {}) for m in models.values() if hasattr(m, "schema_")]
    if not each:
        raise InputError("Pass X and y, or else a fitted covary model, which keeps its rows.")
    whole = max(each, key=len)
    for other in each:
        same_rows = other.out_of == len(whole) or pd.DataFrame(other.y).equals(
            pd.DataFrame(whole.y)
        )
        if not same_rows or other.encoded[0].names != whole.encoded[0].names:
            raise InputError("The models were fitted to different tables. Pass the data as well.")
    stated = Examples.read(whole.X, whole.y, whole.classes, facts).facts
    return replace(whole, facts=whole.facts | stated)


def _given(X: Any, y: Any, classes: bool, facts: Mapping[str, Any]) -> Examples:
    if X is None or y is None:
        raise InputError("Pass both X and y, or neither.")
    return Examples.read(X, y, classes, facts)


def _check_facts(models: list[Any], facts: Mapping[str, Any]) -> None:
    known = {name for model in models for name in signature(model.fit).parameters} - {"X", "y"}
    for name in facts.keys() - known:
        offered = [*known, "cv", "groups", "time", "n_jobs", "random_state"]
        raise InputError(f"There is no argument {name!r}. {choices(name, offered)}")


def _kept(model: Any) -> tuple[Array, Any, dict[str, Any]]:
    """The points with their gaps, the targets, and the other keywords of `fit`."""
    check_is_fitted(model)
    fitted, name = getattr(model, "_fitted", None), model.target_name_
    if hasattr(model, "_points"):  # a deep GP
        return model._points, pd.Series(model._y, name=name), {}
    if (sample := getattr(fitted, "sample", None)) is not None:  # a linear model
        return sample.points, pd.Series(sample.y, name=name), {}
    if (rows := getattr(fitted, "rows", None)) is None:
        raise InputError("This model does not keep its rows. Pass X=, and to check it y=.")
    if _outputs(model):
        return _kept_cells(model, fitted)
    facts, y = {}, pd.Series(rows.y, name=name)
    if rows.known_noise is not None:
        facts["noise"] = np.where(np.isnan(rows.known_noise), model.noise_, rows.known_noise)
    if rows.given is not None:
        facts[model.likelihood_.fact] = np.nan_to_num(rows.given, nan=model.likelihood_.usual)
    if is_classifier(model):
        in_order = model.classes_[np.argsort(model._coding.codes)]
        y = pd.Series(pd.Categorical.from_codes(rows.y.astype(int), in_order, True), name=name)
    return _with_gaps(rows.X, rows.gap_noise, model.imputer_), y, facts


def _outputs(model: Any) -> tuple[str, ...]:
    """Their names, if the model has several."""
    return getattr(getattr(model, "_fitted", None), "names", ())


def _kept_cells(model: Any, fitted: Any) -> tuple[Array, pd.DataFrame, dict[str, Any]]:
    """Such a model has a row for each cell of y, with the output as a last input."""
    cells, seen = fitted.rows, fitted.seen
    rows = cells.take(np.unique(np.nonzero(seen)[0], return_index=True)[1])
    Y, noise = np.full(seen.shape, np.nan), np.tile(model.noise_, (len(seen), 1))
    Y[seen] = cells.y
    if (known := cells.known_noise) is not None:
        noise[seen] = np.where(np.isnan(known), noise[seen], known)
    points = _with_gaps(rows.X[:-1], rows.gap_noise, model.imputer_)
    return points, pd.DataFrame(Y, columns=fitted.names), {} if known is None else {"noise": noise}


def _with_gaps(X: Array, gap_noise: Array | None, imputer: Imputer) -> Array:
    """A filled cell is one that equals its expected value given the rest of its row."""
    if gap_noise is None:
        return X
    rows, points = np.flatnonzero(gap_noise), X.copy()
    Z = (X[:, rows] - imputer.mean[:, None]) / np.where(imputer.scale, imputer.scale, np.inf)[
        :, None
    ]
    pull = imputer.precision @ Z if imputer.precision.size else Z
    points[:, rows] = np.where(
        (np.abs(pull) < 1e-9) & (imputer.scale[:, None] > 0), np.nan, X[:, rows]
    )
    return points


def responses_of(model: Any, X: Any = None) -> list[Response]:
    """One for each output."""
    check_is_fitted(model)
    if X is None:
        schema, points = model.schema_, _kept(model)[0]
    else:
        points, schema = model.schema_.read(as_table(X), type(model).__name__)
        if not points.shape[1]:
            raise InputError("X has no rows. Leave it out to use the model's own.")
    points, target = points[: len(schema.inputs)], model.target_name_
    if is_classifier(model):
        if not hasattr(model, "predict_proba"):
            raise InputError("The hinge loss gives no probabilities. Use likelihood='probit'.")
        shown = slice(1 if len(model.classes_) == 2 else 0, None)
        names = tuple(map(class_name, model.classes_[shown].tolist()))
        return [Response(partial(_probabilities, model, shown), schema, points, target, names)]
    if outputs := list(enumerate(_outputs(model))):
        return [Response(partial(_expected, model, k), schema, points, name) for k, name in outputs]
    return [Response(partial(_expected, model, None), schema, points, target)]


def is_additive(model: Any) -> bool:
    """Whether f is in the target's units, and not on the scale of a link."""
    likelihood = getattr(model, "likelihood_", None)
    return not isinstance(likelihood, Likelihood) or isinstance(likelihood, Additive)


def _expected(model: Any, output: int | None, X: Table) -> tuple[Array, Draws]:
    mean = model.predict(X).reshape(len(X), -1)[:, [output or 0]]

    def draws(A: Array | None, count: int, rng: np.random.Generator) -> Array:
        latent = model.predict_dist(X, latent=True)
        latent = latent if output is None else latent[output]
        if not is_additive(model):
            f = latent.sample(count, rng)
            return _totals(A, model.likelihood_.on(None).response(f)[..., None])
        f = latent.sample(count, rng) if A is None else draw_totals(latent, A, count, rng)
        # Under a warp f is the median, and the noise adds a little to the mean.
        return _totals(A, mean - latent.mean[:, None]) + f[..., None]

    return mean, draws


def _probabilities(model: Any, shown: slice, X: Table) -> tuple[Array, Draws]:
    def draws(A: Array | None, count: int, rng: np.random.Generator) -> Array:
        f = model.predict_dist(X, latent=True).sample(count, rng)
        by_code = model.likelihood_.chances_given(np.moveaxis(f, 1, -1))
        return _totals(A, np.moveaxis(by_code[model._coding.codes[shown]], 0, -1))

    return model.predict_proba(X)[:, shown], draws


def _totals(A: Array | None, values: Array) -> Array:
    """The rows are on the last axis but one."""
    return values if A is None else np.moveaxis(np.tensordot(A, values, (1, -2)), 0, -2)
