import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import covary
from covary import DirichletProcessMixture, InputError


def fit(X, **settings):
    return DirichletProcessMixture(**{"n_sweeps": 200} | settings).fit(X)


def planted(count, rows, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    labels, side = np.arange(rows) % count, int(np.ceil(np.sqrt(count)))
    X = rng.normal(size=(rows, columns))
    X[:, :2] += 9 * np.column_stack(divmod(labels, side))
    return X, labels


def frame():
    X, labels = planted(3, 150)
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"$a": X[:, 0], "same": 1.0, "yes": rng.random(150) < 0.5})
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(10 * X[:, 1]), "D")
    table["kind"] = np.array(["u", "v", "w"])[labels]
    return table.mask((rng.random(table.shape) < 0.1) & (table.columns != "yes")), labels


@parametrize_with_checks(
    [DirichletProcessMixture(n_sweeps=40)],
    expected_failed_checks=lambda _: {"check_fit1d": "A 1-D X is one column"},
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("count", "columns"), [(1, 2), (1, 12), (2, 2), (7, 6), (15, 2)])
def test_the_planted_number_is_found(count, columns):
    X, labels = planted(count, 450, columns)
    model = fit(X)
    assert model.n_clusters_ == count and adjusted_rand_score(labels, model.labels_) > 0.99
    assert model.n_clusters_posterior_.sum() == pytest.approx(1)
    if count == 1:  # overlapping clusters fit one Gaussian too, so some doubt is right
        assert model.n_clusters_posterior_.idxmax() == 1 and model.coclustering().mean() > 0.5
    else:
        assert np.abs(model.coclustering() - (labels[:, None] == labels)).mean() < 0.1


@pytest.mark.parametrize(("count", "rows", "columns"), [(1, 60, 40), (1, 40, 60), (3, 60, 40)])
def test_a_wide_table_does_not_fall_apart(count, rows, columns):
    X, labels = np.random.default_rng(1).normal(size=(rows, columns)), np.arange(rows) % count
    X += 3 * np.random.default_rng(2).normal(size=(count, columns))[labels]
    assert adjusted_rand_score(labels, fit(X).labels_) == 1


def test_many_rows_with_gaps_and_a_cluster_too_rare_for_the_first_sample():
    X, labels = planted(4, 60_000, 3)
    X[:12, 0] -= 200
    X[:12, 1], labels[:12] = X[:12, 2], 4
    X[:12, 0] = X[12:24, 2] - 200
    X[100::7, 2] = np.nan
    model = fit(X, n_sweeps=60)
    assert (model.inference_, model.n_clusters_) == ("variational", 5)
    assert adjusted_rand_score(labels, model.labels_) > 0.999
    assert_allclose(model.covariances_[0], np.eye(3), atol=0.05)
    assert_allclose(model.coclustering(X[[20, 21, 24]])[0], [1, 0, 1], atol=1e-6)


@pytest.mark.parametrize("inference", ["gibbs", "variational"])
def test_the_density_integrates_to_one(inference):
    model = fit(50 + 3 * planted(2, 40)[0][:, 1], inference=inference, n_sweeps=30)
    edges = [(-np.inf, 30), (30, 100), (100, np.inf)]
    total = sum(quad(lambda x: np.exp(model.score_samples([x])[0]), *ends)[0] for ends in edges)
    assert total == pytest.approx(1, abs=1e-6)


def test_units_and_origins_change_nothing():
    X, _ = planted(3, 90)
    moved = X * [1e8, 1e-6] + [1e10, 5e-3]
    one, other = fit(X), fit(moved)
    assert_array_equal(one.labels_, other.labels_)
    assert_allclose(one.score_samples(X), other.score_samples(moved) + np.log(100), atol=1e-6)


def test_a_raw_table_through_a_file(tmp_path):
    table, labels = frame()
    fit(table).save(tmp_path / "m")
    model, loaded = fit(table), covary.load(tmp_path / "m")
    knowable = table["kind"].notna() | table[["$a", "day"]].notna().all(axis=1)
    assert adjusted_rand_score(labels[knowable], model.labels_[knowable]) == 1
    assert_array_equal(loaded.predict(table[table.columns[::-1]]), model.labels_)
    assert_array_equal(loaded.score_samples(table), model.score_samples(table))
    assert loaded.summary().to_dict() == model.summary().to_dict()
    assert model.summary().to_dict()["unused"] == ["same"]
    assert_allclose(*(model.score_samples(table.assign(kind=k)) for k in ("unseen", None)))


@pytest.mark.parametrize("columns", [["$a", "day"], ["day", "kind"], ["kind", "yes"], ["same"]])
def test_every_kind_of_table_is_drawn(columns):
    model = fit(frame()[0][columns], n_sweeps=20)
    figure = model.plot()
    figure.canvas.draw()
    assert figure.axes[0].get_title().startswith(f"{model.n_clusters_} cluster")
    assert f"Clusters        {model.n_clusters_}" in str(model.summary())
    pyplot.close(figure)


def test_categories_alone_make_clusters():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    answers = np.where(rng.random((8, 300)) < 0.8, labels, rng.integers(3, size=(8, 300)))
    assert adjusted_rand_score(labels, fit(np.array(list("abc"))[answers.T]).labels_) > 0.95


def test_rounding_flags_totals_and_a_wild_row_make_no_false_clusters():
    X, labels = planted(2, 600, 4)
    X = np.column_stack([X[:, :2], X[:, 2].round(), X[:, 3] > 0, X[:, 0] + X[:, 1]])
    assert adjusted_rand_score(labels, fit(X).labels_) > 0.99
    X[0, 1] = X[0, 4] = 99_999
    assert adjusted_rand_score(labels[1:], fit(X).labels_[1:]) > 0.99


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        ([1, 2], {"inference": "gibs"}, "Did you mean 'gibbs'"),
        ([1, 2], {"concentration": 0}, "concentration must"),
        ([1, 2], {"n_sweeps": 1}, "n_sweeps must"),
        (np.arange(903).reshape(3, 301), {}, "at most 300"),
    ],
)
def test_mistakes(X, settings, message):
    with pytest.raises(InputError, match=message):
        fit(X, **settings)
