"""Whole fits on a cluster of worker processes."""

import os
import pickle
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary
from covary import CovaryWarning, GPClassifier, GPRegressor, InputError, progress
from covary.models.on_dask import survey

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE", 3500)


def rough_map(rows, seed=0):
    rng = np.random.default_rng(seed)
    east, north = rng.random((2, rows))
    y = np.sin(140 * east) * np.cos(110 * north) + east + 0.1 * rng.normal(size=rows)
    return pd.DataFrame({"east": 4e5 + 1e3 * east, "north": 5e6 + 1e3 * north, "y": y})


def smooth_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((rows, 7)), columns=[*"abcdefg"])
    table["kind"] = rng.choice(["p", "q"], rows)
    f = np.sin(3 * table["a"]) + table["b"] ** 2 + 0.5 * (table["kind"] == "p")
    return table.assign(y=f + 0.3 * rng.normal(size=rows))


def split(table, parts=None):
    table = dd.from_pandas(table, npartitions=parts) if parts else table
    return table.drop(columns="y"), table["y"]


def density(model, table):
    return model.predict_dist(table.drop(columns="y")).log_prob(table["y"].to_numpy()).mean()


def test_a_default_fit_of_a_table_predicts_as_well_and_needs_no_rows(tmp_path):
    table, new = smooth_table(9000), smooth_table(2000, seed=1)
    model = GPRegressor().fit(*split(table, 3))
    assert model.solver_ == "inducing"
    assert (
        density(model, new)
        > density(GPRegressor(solver="inducing").fit(*split(table)), new) - 0.005
    )
    assert model.summary().to_dict()["rows"]["used"] == 9000
    model.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_array_equal(loaded.predict(new), model.predict(new))
    assert len(loaded._fitted.rows) == 3000
    with pytest.raises(InputError, match="Give them again"):
        loaded.log_marginal_likelihood(model.theta_, eval_gradient=True)
    for refused in (lambda: model.update(*split(new)), lambda: model.dual_coef_):
        with pytest.raises(InputError, match="on Dask"):
            refused()

    lazy = loaded.predict_table(dd.from_pandas(new, npartitions=3), level=0.8)
    lazy.to_parquet(tmp_path / "out", write_index=False)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), model.predict_table(new, 0.8))


def test_a_default_fit_of_a_map_with_gaps_takes_its_rows_again(tmp_path):
    table, new = rough_map(17_000), rough_map(1500, seed=1)
    table.loc[::500, "east"], table.loc[1::1000, "y"] = np.nan, np.nan
    with pytest.warns(CovaryWarning, match="Left out 17 of 17,000"):
        model = GPRegressor().fit(*split(table, 4))
    assert model.solver_ == "vecchia"
    assert density(model, new) > 0.4  # the sample takes the pattern for noise, which scores −0.7
    expected = model.predict_table(new)
    lazy = model.predict_table(dd.from_pandas(new, npartitions=3))
    pd.testing.assert_frame_equal(lazy.compute(), expected)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(new), expected["mean"])

    model.save(path := tmp_path / "model")
    with pytest.raises(InputError, match=r"rows=\(X, y\)"):
        covary.load(path).predict(new)
    with pytest.raises(InputError, match="same ones in the same order"):
        covary.load(path, rows=split(table.assign(y=-table["y"]), 4))
    loaded = covary.load(path, rows=split(table, 3))
    pd.testing.assert_frame_equal(loaded.predict_table(new), expected, rtol=1e-9)


def test_a_default_classifier():
    table, new = (smooth_table(rows, seed) for seed, rows in enumerate([6000, 2000]))
    for rows in (table, new):
        rows["y"] = np.where(rows["y"] > 1.3, "high", "low")
    model, here = (GPClassifier().fit(*split(table, parts)) for parts in (3, None))
    assert_allclose(model.predict_proba(new), here.predict_proba(new), atol=0.06)
    lazy = dd.from_pandas(new, npartitions=2)
    assert_array_equal(model.predict(lazy).compute(), model.predict(new))
    assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(new))
    assert sum(model.summary().to_dict()["classes"].values()) == 6000


@pytest.mark.parametrize("solver", [covary.solvers.Inducing(40), covary.solvers.Vecchia(10)])
def test_a_worker_killed_in_mid_fit_changes_no_digit(solver, client):
    table, killed = smooth_table(8000)[["a", "b", "y"]], []

    def kill(activity):
        if activity.startswith("Learning from 8,000") and not killed:
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    model = GPRegressor("Matern()", solver=solver)
    expected = model.fit(*split(table, 4)).predict_table(table[:100])
    with progress.listening(kill):
        model.fit(*split(table, 4))
    assert killed and killed[0] not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(model.predict_table(table[:100]), expected, check_exact=True)


def test_a_small_table_is_fitted_as_any_other():
    table = smooth_table(80)
    fits = (GPRegressor().fit(*split(table, parts)).predict(table) for parts in (3, None))
    assert_allclose(*fits)


def test_a_workers_warning_reaches_the_client():
    model = GPRegressor().fit(*split(smooth_table(60)))
    with pytest.warns(CovaryWarning, match="'a' has 50, far outside"):
        model.predict(dd.from_pandas(smooth_table(4).assign(a=50.0), npartitions=1)).compute()


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({"solver": "dense"}, None, "no solver='dense'.*compute"),
        ({"hyperparameters": "mcmc"}, None, "no hyperparameters='mcmc'"),
        ({"likelihood": "poisson", "inference": "ep"}, None, "no inference='ep'"),
        ({}, lambda X, y: (X, y.compute()), "y must be one too"),
        ({}, lambda X, y: (X.compute(), y), "X must be one too"),
        ({}, lambda X, y: (X, y.repartition(npartitions=2)), "4 partitions and y has 2"),
        ({}, lambda X, y: (X, y[y > 1]), r"Partition \d has 1,250 rows of X"),
        ({}, lambda X, y: (X, X[["a", "b"]]), "one target"),
        (
            {},
            lambda X, y: (X.assign(a=X["a"].mask(y == y.max(), np.inf)), y),
            "'a' holds inf in row",
        ),
    ],
)
def test_refusals(settings, change, message):
    X, y = split(smooth_table(5000), 4)
    with pytest.raises(InputError, match=message):
        GPRegressor(**settings).fit(*(change(X, y) if change else (X, y)))
