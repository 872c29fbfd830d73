import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import covary
from covary import BayesianLinearRegression, ByGroup, GPClassifier, GPRegressor, InputError
from covary.models import groups

n = np.arange(60)
X = pd.DataFrame({"site": np.array([2, 10, 1])[n % 3], "x": n * 0.618 % 1 * 6}, index=n[::-1] * 2)
Y = (np.sin(X.x + X.site) * X.site + 0.1 * np.sin(n**2.0)).rename("y")
STORED = Path(__file__).with_name("format_1") / "by_group.covary"


def alone(model, site, y=Y, **facts):
    rows = X.site == site
    return clone(model).fit(X[rows][["x"]], y[rows], **{k: v[rows] for k, v in facts.items()})


@pytest.fixture(scope="module")
def fitted():
    return ByGroup(GPRegressor(), "site").fit(X, Y)


def test_each_row_is_predicted_as_by_a_fit_of_its_group_alone(fitted):
    assert list(fitted.models_) == ["1", "2", "10"]
    table, predicted = fitted.predict_table(X, 0.8), fitted.predict_dist(X)
    assert table.index.equals(X.index)
    for site in (1, 2, 10):
        rows, own = (X.site == site).to_numpy(), alone(GPRegressor(), site)
        assert_allclose(table[rows], own.predict_table(X[rows], 0.8))
        expected = own.predict_dist(X[rows])
        assert_allclose(predicted.log_prob(Y)[rows], expected.log_prob(Y[rows]))
        assert_allclose(predicted.cdf(Y)[rows], expected.cdf(Y[rows]))
        assert_allclose(predicted.cov[np.ix_(rows, rows)], expected.cov)
        assert not predicted.cov[np.ix_(rows, ~rows)].any()
    assert_allclose(fitted.predict(X, return_std=True), table[["mean", "std"]].T)
    assert_allclose(predicted.interval(0.8), table[["lower", "upper"]].T)
    assert_allclose(predicted.sample(2000).mean(axis=0), predicted.mean, atol=0.05)
    assert_allclose(predicted.linear(np.ones(60)).var, predicted.cov.sum())
    assert_allclose(fitted.predict(X.astype({"site": float})), fitted.predict(X))
    assert fitted.score(X, Y) > 0.99 and fitted.predict_table(X[:0]).shape == (0, 4)


def test_facts_follow_their_rows():
    noise = 0.01 * (1 + X.x)
    model = ByGroup(GPRegressor("RBF()"), "site").fit(X, Y, noise=noise)
    own, rows = alone(GPRegressor("RBF()"), 10, noise=noise), X.site == 10
    expected = own.predict_table(X[rows], noise=noise[rows])
    assert_allclose(model.predict_table(X, noise=noise)[rows], expected)


def test_a_class_that_a_group_lacks_has_no_chance_there():
    y = pd.Series(np.where(X.x > 3, "high", np.where(X.site == 2, "absent", "low")), X.index)
    model = ByGroup(GPClassifier(), ["site"]).fit(X, y)
    table, rows = model.predict_table(X), X.site == 1
    assert list(table) == ["label", "p_absent", "p_high", "p_low"]
    assert_allclose(table[rows].iloc[:, 2:], alone(GPClassifier(), 1, y).predict_proba(X[rows]))
    assert not table["p_absent"][rows].any() and model.score(X, y) > 0.9
    assert_array_equal(model.predict(X), table["label"])
    assert "log loss" in str(model.summary()) and not hasattr(model, "predict_dist")


def test_mistakes_name_the_group(fitted, monkeypatch):
    with pytest.raises(InputError, match=r"never saw group '7' of 'site' \(row 1\)"):
        fitted.predict({"site": [1, 7], "x": [1, 1]})
    with pytest.raises(InputError, match="'site' is empty in row 118"):
        clone(fitted).fit(X.assign(site=X.site.mask(n == 0)), Y)
    with pytest.raises(
        InputError, match=r"Cannot fit groups '2', '10', out of 3\. For '2': No row"
    ):
        clone(fitted).fit(X, Y.where(X.site == 1))
    with pytest.raises(InputError, match="different orders"):
        clone(fitted).fit(X, Y.sort_values())
    with pytest.raises(InputError, match="Did you mean 'site'"):
        ByGroup(GPRegressor(), "sit").fit(X, Y)
    with pytest.warns(covary.CovaryWarning, match="In group '10': Column 'x' has 99"):
        fitted.predict({"site": [1, 10], "x": [1, 99]})
    monkeypatch.setattr(groups, "MOST_GROUPS", 2)
    with pytest.raises(InputError, match="There are 3 groups"):
        clone(fitted).fit(X, Y)


def test_summary_and_plot(fitted):
    summary, own = fitted.summary(), alone(GPRegressor(), 10).summary().to_dict()
    assert summary.to_dict()["groups"][2] == {"group": ["10"]} | own
    assert "3, by 'site'" in str(summary) and len(str(summary).splitlines()) < 20
    assert fitted.plot().axes[0].lines[0].get_xdata()[-1] == own["leave_one_out"]["model"]["rmse"]


def test_one_file_holds_them_all(tmp_path):
    table = X.assign(half=np.where(n < 30, "a", "b"))
    model = ByGroup(BayesianLinearRegression(degree=2), ["half", "site"]).fit(table, Y)
    model.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert repr(loaded) == repr(model) and list(loaded.models_)[2] == ("a", "10")
    assert_allclose(loaded.predict_table(table), model.predict_table(table))


def test_the_stored_file_gives_the_answers_that_it_gave():
    expected = [2.0856214, 9.3232709, 0.8261913]
    assert_allclose(covary.load(STORED).predict_table(X[:3])["upper"], expected, rtol=1e-5)


@pytest.mark.parametrize("frame", ["pandas", "dask"])
def test_a_cluster_gives_the_same_models_and_warnings(client, frame, fitted, tmp_path):
    table = X.assign(y=Y)
    table = pd.concat([table, table[1:2].assign(y=np.nan)])
    if frame == "dask":
        import dask.dataframe as dd

        table.to_parquet(tmp_path / "rows.parquet", row_group_size=9)
        table = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    with (
        parallel_config(backend="dask", n_jobs=-1),
        pytest.warns(covary.CovaryWarning, match="In group '10': Left out 1 of 21 rows"),
    ):
        model = clone(fitted).fit(table[["x", "site"]], table["y"])
    assert_allclose(model.predict_table(X), fitted.predict_table(X), rtol=1e-9)


def test_a_killed_worker_changes_nothing(client, tmp_path):
    here, mark = os.getpid(), tmp_path / "killed"

    def mean(rows):
        if os.getpid() != here and not mark.exists():
            mark.touch()
            os._exit(1)
        return rows["x"] / 9

    model = ByGroup(GPRegressor("RBF()", mean=mean), "site")
    expected = clone(model).fit(X, Y).predict_table(X)
    with parallel_config(backend="dask", n_jobs=-1):
        model.fit(X, Y)
    assert mark.exists()
    assert_allclose(model.predict_table(X), expected, rtol=1e-9)


if __name__ == "__main__" and not STORED.exists():
    (model := ByGroup(GPRegressor(), "site").fit(X, Y)).save(STORED)
    print(model.predict_table(X[:3])["upper"].round(7).tolist())
