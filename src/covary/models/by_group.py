"""One model for each group of rows."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.distributions.interleaved import Interleaved
from covary.distributions.outputs import Outputs
from covary.errors import InputError, collected_warnings, listing
from covary.models import archive, describing_groups, groups
from covary.models.classifier import GPClassifier
from covary.models.deep import DeepGPRegressor
from covary.models.estimator import Estimator
from covary.models.linear import BayesianLinearRegression
from covary.models.on_dask import by_partition, is_dask
from covary.models.regressor import GPRegressor
from covary.models.scoring import Scoring
from covary.models.tabulating import class_columns
from covary.numerics import Array, Indices
from covary.numerics.jobs import run_jobs
from covary.report.summary import Summary
from covary.tables.frames import row_names
from covary.tables.names import find_columns
from covary.tables.schema import Input, Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = GPRegressor, GPClassifier, BayesianLinearRegression, DeepGPRegressor


class ByGroup(Scoring, Estimator):
    """A separate fit of `model` for each group of rows, such as each shop, sensor or patient.

    Parameters
    ----------
    model
        A regressor or classifier of covary's. Each group gets a copy of it.
    by
        The column of X that names each row's group, or a list of columns. It is not an input.
    n_jobs
        Groups to fit side by side, through joblib, whose `parallel_config` also applies.

    Attributes
    ----------
    models_
        Each group's fitted model, by its label as text. With several columns, by a tuple of those.

    Examples
    --------
    >>> X = pd.DataFrame({"shop": ["a", "b"] * 10, "price": np.arange(20.0)})
    >>> y = np.where(X["shop"] == "a", 2, -1) * X["price"] + np.sin(X["price"]) / 9
    >>> model = ByGroup(BayesianLinearRegression(), by="shop").fit(X, y)
    >>> model.predict({"shop": ["b", "a"], "price": [10, 10]}).round().tolist()
    [-10.0, 20.0]
    """

    def __init__(self, model: Any, by: str | Sequence[str], n_jobs: int | None = None) -> None:
        self.model = model
        self.by = by
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        noise: Any = None,
        exposure: Any = None,
        trials: Any = None,
        censored: Any = None,
    ) -> Self:
        """The keywords are those of the model's `fit`. A Dask frame stays on its workers."""
        facts = {"noise": noise, "exposure": exposure, "trials": trials, "censored": censored}
        given = {"y": y} | {name: value for name, value in facts.items() if value is not None}
        if is_dask(X):
            from covary.models.on_dask.groups import fit_groups

            by = self._checked_by(groups.named_table(X._meta))
            outcomes = fit_groups(clone(self.model), by, X, given)
        else:
            by = self._checked_by(table := groups.named_table(X))
            jobs = groups.fitting_jobs(clone(self.model), by, table, given)
            outcomes = run_jobs(jobs, self.n_jobs, "Fitting groups")
        return self._adopt([column.name for column in by], groups.models_of(outcomes))

    def _checked_by(self, table: pd.DataFrame) -> list[Input]:
        if not isinstance(self.model, _KINDS):
            kinds = listing(kind.__name__ for kind in _KINDS)
            raise InputError(f"ByGroup takes a model such as GPRegressor(). Choose from {kinds}.")
        if not (self.n_jobs is None or (isinstance(self.n_jobs, int | np.integer) and self.n_jobs)):
            raise InputError(f"n_jobs must be a number of processes or -1, not {self.n_jobs!r}.")
        wanted = list(self.by) if isinstance(self.by, list | tuple) else [self.by]
        names = dict.fromkeys(find_columns(wanted, table.columns, "X"))
        if not 0 < len(names) < table.shape[1]:
            raise InputError("by must name a column of X, and leave another to predict from.")
        return [Input(name, "category") for name in names]

    def _adopt(self, names: list[str], models: dict[groups.Key, Any]) -> Self:
        levels = (tuple(dict.fromkeys(each)) for each in zip(*models, strict=True))
        self._by = [Input(name, "category", each) for name, each in zip(names, levels, strict=True)]
        self._models, fitted = models, list(models.values())
        self.models_ = {key if len(key) > 1 else key[0]: model for key, model in models.items()}
        inputs = zip(*(model.schema_.inputs for model in fitted), strict=True)
        self.schema_ = Schema((*self._by, *map(_common, inputs)), named=True)
        self.target_name_, self.n_features_in_ = fitted[0].target_name_, len(self.schema_.inputs)
        self.__dict__.pop("classes_", None)
        if is_classifier(fitted[0]):
            self.classes_ = reduce(
                pd.Index.union, (pd.Index(m.classes_) for m in fitted)
            ).to_numpy()
        return self

    def _ask[Answer](
        self, X: Any, question: Callable[..., Answer], **keywords: Any
    ) -> list[tuple[Indices, Answer]]:
        """Each group's rows, and `question(its model, those rows, their keywords)`."""
        check_is_fitted(self)
        table = groups.named_table(X)
        labelled = groups.labels(table, self._by)
        found = groups.members(labelled) or {next(iter(self._models)): np.arange(0)}
        if unseen := [key for key in found if key not in self._models]:
            where = row_names(table, np.sort(np.concatenate([found[key] for key in unseen])))
            raise InputError(
                f"The fit never saw {groups.called(unseen)} of {listing(labelled.columns)} "
                f"({where}). Leave those rows out, or fit again with rows of theirs."
            )
        given = {k: groups.by_row(k, v, table) for k, v in keywords.items() if v is not None}
        inputs, answers, messages = table.drop(columns=labelled.columns), [], {}
        for key, rows in found.items():
            with collected_warnings() as messages[key]:
                try:
                    answer = question(
                        self._models[key], inputs.iloc[rows], groups.take(given, rows)
                    )
                except InputError as error:
                    raise InputError(f"In {groups.called([key])}: {error}") from None
            answers.append((rows, answer))
        groups.warn_of(messages)
        return answers

    @by_partition
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """What each row's own model predicts and, for numbers if asked, its spread."""
        if not return_std:
            return _in_order(self._ask(X, lambda model, rows, _: model.predict(rows)))
        if is_classifier(self):
            raise InputError("Classes have no standard deviation. Use predict_proba.")
        both = self._ask(X, lambda model, rows, _: np.stack(model.predict(rows, True), axis=-1))
        return tuple(np.moveaxis(_in_order(both), -1, 0))

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    @by_partition
    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`. A class that a group never had gets 0 there."""

        def widened(model: Any, rows: pd.DataFrame, _: Any) -> Array:
            probabilities = np.zeros((len(rows), len(self.classes_)))
            places = pd.Index(self.classes_).get_indexer(model.classes_)
            probabilities[:, places] = model.predict_proba(rows)
            return probabilities

        return _in_order(self._ask(X, widened))

    @available_if(lambda self: not is_classifier(self))
    def predict_dist(
        self,
        X: Any,
        *,
        latent: bool = False,
        noise: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> Distribution:
        """For one numeric target. Rows of different groups are independent."""
        facts = {"noise": noise, "exposure": exposure, "trials": trials}
        parts = self._ask(
            X, lambda model, rows, known: model.predict_dist(rows, latent=latent, **known), **facts
        )
        if isinstance(parts[0][1], Outputs):
            raise InputError("For several outputs use predict_table, or a model of models_.")
        return Interleaved(parts) if len(parts) > 1 else parts[0][1]

    @by_partition
    def predict_table(self, X: Any, level: float = 0.95, **keywords: Any) -> pd.DataFrame:
        """A row of results for each row of X, as each group's own `predict_table` gives it."""
        if hasattr(self, "predict_proba") and all(v is False for v in keywords.values()):
            probabilities = self.predict_proba(X)
            columns = class_columns(self.classes_, probabilities)
            return pd.DataFrame(columns, groups.named_table(X).index)
        parts = self._ask(
            X, lambda model, rows, known: model.predict_table(rows, level, **known), **keywords
        )
        return _in_order(parts)

    def summary(self) -> Summary:
        """A line for each group, with how well it is predicted. Print it."""
        check_is_fitted(self)
        return describing_groups.summarise(self)

    def plot(self) -> Figure:
        """Each group's left-out error, beside those of two baselines."""
        check_is_fitted(self)
        return describing_groups.plot(self)

    def _document(self) -> archive.Document:
        return {"model": "ByGroup", "state": self._state()}

    def _state(self) -> archive.Document:
        each = [{"labels": key} | model._document() for key, model in self._models.items()]
        return {"by": [column.name for column in self._by], "groups": each}

    @classmethod
    def _from_document(
        cls, document: archive.Document, functions: dict[str, Callable[..., Any]]
    ) -> Self:
        model = cls(None, [])
        model._restore(document["state"] | {"functions": functions})
        return model

    def _restore(self, state: archive.Document) -> None:
        kind = {kind.__name__: kind for kind in _KINDS}[state["groups"][0]["model"]]
        models = {
            tuple(map(str, group["labels"])): kind._from_document(group, state["functions"])
            for group in state["groups"]
        }
        names = list(map(str, state["by"]))
        self.model = clone(next(iter(models.values())))
        self.by = names if len(names) > 1 else names[0]
        self._adopt(names, models)

    def __sklearn_tags__(self) -> Any:
        return (
            get_tags(self.model) if isinstance(self.model, _KINDS) else super().__sklearn_tags__()
        )


def _common(inputs: Sequence[Input]) -> Input:
    """How to read a column for all the groups. If they differ, each gets it as text."""
    kinds = {column.kind for column in inputs} - {"unused"} or {"unused"}
    return Input(inputs[0].name, kinds.pop() if len(kinds) == 1 else "category")


def _in_order(parts: list[tuple[Indices, Any]]) -> Any:
    rows, answers = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(rows))
    if isinstance(answers[0], pd.DataFrame):
        return pd.concat(answers).iloc[order]
    return np.concatenate(answers)[order]
