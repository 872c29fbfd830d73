"""A Dask table is read and judged as one in memory is, or else the user is told."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary
from covary import BayesianLinearRegression, CovaryWarning, InputError
from covary.cli.source import Source
from covary.models.on_dask import survey


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 60)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 600))
    colour = rng.choice(["red", "blue"], 600)
    return pd.DataFrame({"a": a, "b": b, "colour": colour, "y": a + (colour == "red") + noise})


def split(table, parts=None):
    table = dd.from_pandas(table, npartitions=parts) if parts else table
    return table.drop(columns="y"), table["y"]


def unsampled(table):
    return table.index.difference(survey.Survey.of(*split(table, 3), seed=0).sample.table.index)


def test_spellings_of_a_label_are_one_whether_the_sample_has_them_or_not(table):
    table.loc[::5, "colour"] = table["colour"].replace("red", "Red")
    table.loc[unsampled(table)[:3], "colour"] = ["BLUE", "green", None]
    with pytest.warns(CovaryWarning, match="read as one label"):
        there, here = (BayesianLinearRegression().fit(*split(table, n)) for n in (3, None))
    assert there.schema_.inputs[2].levels == ("", "blue", "green", "red")
    assert_allclose(there.coef_, here.coef_)


def test_a_warning_says_that_it_has_seen_only_the_sample(table):
    table["b"] = table["b"][unsampled(table)]
    with pytest.warns(CovaryWarning, match=r"In a sample of \d+ of the 600 rows: .*'b' is empty"):
        BayesianLinearRegression().fit(*split(table, 3))


@pytest.mark.parametrize(
    "model", [BayesianLinearRegression(), covary.ByGroup(BayesianLinearRegression(), "colour")]
)
def test_score(model, table):
    (X, y), weights = split(table, 3), table["b"] ** 2
    expected = model.fit(*split(table)).score(*split(table), weights)
    assert model.score(X, y, X["b"] ** 2) == pytest.approx(expected)


def test_what_needs_a_table_in_memory_says_so(table):
    """As an array it would lose its names, and these columns would be read in the wrong order."""
    model = BayesianLinearRegression().fit(table[["a", "b"]], table["y"])
    X, y = split(table[["b", "a", "y"]], 3)
    for refused in (
        lambda: model.predict_dist(X),
        lambda: model.partial_fit(X, y),
        lambda: model.check(X=X, y=y),
        lambda: covary.Forecaster().fit(X, y),
        lambda: covary.DirichletProcessMixture().fit(X),
        lambda: covary.GPLVM().fit(X),
        lambda: covary.DeepGPRegressor().fit(X, y),
    ):
        with pytest.raises(InputError, match=r"X\.compute\(\)"):
            refused()


def test_a_named_solver_on_few_labels_is_checked_against_exact_inference(table, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 20_000)
    table = table[["a"]].assign(y=table["y"] > 0.5)[:100]
    model = covary.GPClassifier("RBF()", solver=covary.solvers.Inducing(8), hyperparameters="fixed")
    expected = model.fit(*split(table)).predict_proba(table)
    assert_allclose(model.fit(*split(table, 2)).predict_proba(table), expected, atol=0.01)
    assert model._fitted.solver_report.against == "exact inference"
    assert model.score(*split(table, 2)) == model.score(*split(table))


def test_a_notebook_can_list_a_models_attributes(table):
    model = covary.GPRegressor("RBF()", solver="inducing", hyperparameters="fixed")
    assert "dual_coef_" not in dir(model.fit(*split(table[["a", "y"]][:40], 2)))


def test_a_check_says_that_its_rows_are_a_sample(table, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 3100)
    table = pd.concat([table[["a", "y"]] + k / 7 for k in range(6)], ignore_index=True)
    model = covary.GPRegressor("RBF()", solver=covary.solvers.Inducing(8), hyperparameters="fixed")
    model.fit(*split(table, 2))
    assert "sample of its 3,600" in str(model.check(cv=2))


def test_other_commands_say_which_take_a_folder(tmp_path):
    with pytest.raises(InputError, match="only covary fit and covary predict"):
        Source(str(tmp_path)).read()
