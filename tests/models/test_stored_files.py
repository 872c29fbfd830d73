"""The files in `format_1` stand for those that users hold, so none is ever written again.

Run this file to store a new case beside them.
"""

import json
import zipfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary
from covary.models.on_dask.stored import give_rows
from covary.solvers import Inducing, Vecchia

FOLDER = Path(__file__).with_name("format_1")

# Formulas, because a random generator's stream may change between versions of NumPy.
n = np.arange(48)
JITTER = np.sin(n**2.0)
X = pd.DataFrame({"a": n * 0.618 % 1 * 6, "b": n * 0.414 % 1})
Y = (np.sin(X["a"]) + X["b"] + 0.1 * JITTER).rename("y")
MIXED = X.assign(b=X["b"].mask(n == 5), kind=np.where(n % 3, "p", "q"))
MONTHS = pd.date_range("2020-01-01", periods=48, freq="MS")
WIDE = pd.DataFrame({f"x{k}": np.sin(X["a"] / 2 + k) + 0.05 * np.roll(JITTER, k) for k in range(4)})


def interval(table):
    return lambda model: model.predict_dist(table[:6]).interval(0.9)


def regressor(table, y, **settings):
    return lambda: covary.GPRegressor(**settings).fit(table, y), interval(table)


def classifier(classes, ask="predict_proba", **settings):
    labels = pd.qcut(Y, len(classes), labels=classes).astype(type(classes[0]))
    return (
        lambda: covary.GPClassifier(**settings).fit(X, labels),
        lambda model: getattr(model, ask)(X[:6]),
    )


def on_dask(y, **settings):
    rows = [dd.from_pandas(each, npartitions=3) for each in (MIXED, y)]

    def ask(model):
        if model.solver_ == "vecchia":
            give_rows(model, *rows)
        return interval(MIXED)(model)

    return lambda: covary.GPRegressor(**settings).fit(*rows), ask


def study():
    optimizer = covary.Optimizer(
        candidates=MIXED.dropna(), direction={"y": "maximize", "cost": "minimize"}
    )
    for params in (optimizer.ask() for _ in range(9)):
        optimizer.tell(params, [np.sin(params["a"]), params["b"]])
    return optimizer


# How to fit each model, and what to ask it.
CASES = {
    "mixed": regressor(MIXED, np.exp(2 * Y)),
    "statespace": regressor(X[["a"]], Y, kernel="Matern(1.5)", solver="statespace"),
    "vecchia": regressor(X, Y, solver=Vecchia(neighbours=5)),
    "inducing": regressor(X, Y, solver=Inducing(8)),
    "counts": regressor(X, np.round(np.exp(1 + Y)), likelihood="poisson"),
    "outliers": regressor(X, Y + 3 * (n == 9), likelihood="student_t"),
    "outputs": regressor(X, pd.DataFrame({"y": Y, "z": (JITTER / 9 - Y).mask(n % 4 == 0)})),
    "two_classes": classifier(["low", "high"]),
    "three_classes": classifier(["low", "middle", "high"]),
    "linear": (lambda: covary.BayesianLinearRegression().fit(MIXED, Y), interval(MIXED)),
    "forecaster": (
        lambda: covary.Forecaster().fit(MONTHS, 9 + n / 9 + np.sin(n * np.pi / 6) + JITTER / 9),
        lambda model: model.forecast(6)[["lower", "upper"]],
    ),
    "deep": (lambda: covary.DeepGPRegressor().fit(X, Y), interval(X)),
    "gplvm": (
        lambda: covary.GPLVM().fit(WIDE),
        lambda model: model.inverse_transform(model.embedding_[:6]),
    ),
    "mixture": (
        lambda: covary.DirichletProcessMixture().fit(MIXED.fillna(0.5)),
        lambda model: model.score_samples(MIXED[:5]),
    ),
    "buffet": (
        lambda: covary.IndianBuffet().fit(3.0 * (WIDE > 0) + WIDE / 9),
        lambda model: model.components_,
    ),
    "searched": regressor(X[["a"]], Y, kernel="Search(10)"),
    "sampled": regressor(X, Y, hyperparameters=covary.NUTS(100, 100, 2), warp=None),
    "varying_noise": regressor(X, Y, likelihood="heteroscedastic", hyperparameters="map"),
    "censored": (
        lambda: covary.GPRegressor(hyperparameters="map").fit(X, Y.clip(upper=1), censored=Y > 1),
        interval(X),
    ),
    "ordinal": classifier([1, 2, 3], likelihood="ordinal", hyperparameters="map"),
    "hinge": classifier(["low", "high"], "decision_function", likelihood="hinge"),
    "regressors": (
        lambda: covary.Forecaster().fit(MONTHS, 9 + n / 9 + Y, regressors=X[["b"]]),
        lambda model: model.forecast(6, X[["b"]][:6])[["lower", "upper"]],
    ),
    "bayesian_gplvm": (
        lambda: covary.GPLVM(bayesian=True, n_inducing=10).fit(WIDE),
        lambda model: model.inverse_transform(model.embedding_[:6]),
    ),
    "variational_mixture": (
        lambda: covary.DirichletProcessMixture(inference="variational").fit(MIXED),
        lambda model: model.score_samples(MIXED[:6]),
    ),
    "warped_outliers": regressor(X, np.exp(2 * Y) + 30 * (n == 9), likelihood="student_t"),
    "dask_inducing": on_dask(np.exp(2 * Y), solver=Inducing(8)),
    "dask_vecchia": on_dask(Y, solver=Vecchia(neighbours=5)),
    "dask_counts": on_dask(np.round(np.exp(1 + Y)), likelihood="poisson", solver=Inducing(8)),
    "study": (study, lambda optimizer: optimizer.trials[["a", "b", "y", "cost"]]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_of_format_1_gives_the_answers_that_it_gave(name):
    model = covary.load(FOLDER / f"{name}.covary")
    expected = json.loads((FOLDER / "answers.json").read_text())[name]
    assert_allclose(np.asarray(CASES[name][1](model), float), expected, rtol=1e-5, atol=1e-7)
    assert str(model.summary())


def test_every_kind_of_model_has_a_file():
    kinds = {name for name in covary.__all__ if hasattr(getattr(covary, name), "_from_document")}
    documents = [
        json.loads(zipfile.Path(p, "model.json").read_text()) for p in FOLDER.glob("*.covary")
    ]
    assert {document["model"] for document in documents} == kinds


if __name__ == "__main__":
    answers = json.loads((FOLDER / "answers.json").read_text())
    for name, (fit, ask) in CASES.items():
        if name not in answers:
            (model := fit()).save(FOLDER / f"{name}.covary")
            answers[name] = np.asarray(ask(model), float).tolist()
    (FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
