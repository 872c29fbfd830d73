import json

import numpy as np
import pandas as pd
import pytest

from covary import CovaryWarning, GPRegressor
from covary.kernels import RBF
from covary.report.hyperparameters import length_scales
from covary.warps import Log, Warps


def described(model):
    summary = model.summary()
    assert str(summary) == repr(summary)
    return str(summary), json.loads(json.dumps(summary.to_dict(), allow_nan=False))


def test_given_hyperparameters_come_back_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=30), "site": ["a", "b"] * 15})
    kernel = (
        "RBF([40, 2], variance=9) * Periodic(period=7, lengthscale=1.5)"
        " + Categorical(lengthscale=1, variance=16)"
    )
    model = GPRegressor(kernel, noise=0.25, hyperparameters="fixed")
    y = rng.normal(size=30)
    text, facts = described(model.fit(X, y))
    scales = {c["name"]: [(s["value"], s["unit"]) for s in c["scales"]] for c in facts["columns"]}
    near = pytest.approx
    assert scales["day"] == [(near(40), "days"), (near(7), "days"), (near(1.5), None)]
    assert [value for value, _ in scales["site"]] == pytest.approx(np.exp([-1 / 8, -1]))
    assert (facts["signal_std"], facts["noise_std"]) == pytest.approx((5, 0.5))
    assert facts["log_evidence"] == pytest.approx(model.log_marginal_likelihood_value_)
    scores = facts["leave_one_out"]["model"]
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((y - model.loo().mean) ** 2)))
    assert scores["log_density"] == pytest.approx(model.loo().log_prob(y).mean())
    assert "RBF * Periodic + Categorical" in text and "40 days" in text


def test_warped_scales_are_given_at_the_median():
    x, y = np.arange(1.0, 10), np.linspace(100, 300, 9)
    model = GPRegressor("RBF(2, variance=4)", noise=0.01, hyperparameters="fixed", warp="log")
    facts = described(model.fit(x, y))[1]
    assert (facts["signal_std"], facts["noise_std"]) == pytest.approx((400, 20))
    warps, one = Warps(positions=(0,), inputs=(Log(),)), np.ones(1)
    listing = length_scales(model.kernel_, warps, model.schema_, 5 * one, one, one > 0)
    assert listing.rows == [["x0", "10", "warped: at its median, 5"]]


def test_what_became_of_rows_and_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a\x1b[2J": rng.uniform(0, 6, 80), "idle": rng.normal(size=80), "e": np.nan})
    y = np.sin(X.iloc[:, 0]) + rng.normal(0, 0.1, 80)
    X.loc[:1, "idle"], y[2:5] = np.nan, np.nan
    with pytest.warns(CovaryWarning):
        model = GPRegressor().fit(pd.concat([X, X[70:]]), np.concatenate([y, y[70:]]))
    text, facts = described(model)
    assert facts["rows"] == {"used": 87, "without_target": 3, "copies": 10}
    assert facts["leave_one_out"]["rows"] == 77
    assert (facts["unused_columns"], facts["empty_cells"]["rows_filled"]) == (["e"], 2)
    assert [column["matters"] for column in facts["columns"]] == [True, False]
    assert facts["verdict"][0]["code"] == "skill"
    assert "\x1b" not in text and "hardly matters" in text


@pytest.mark.parametrize("method", ["average", "map", "ml"])
@pytest.mark.parametrize(("rows", "columns"), [(20, 10), (30, 30), (100, 2)])
def test_noise_is_not_skill(rows, columns, method):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(rows, columns)), rng.normal(size=rows)
        assert (
            "NO BETTER THAN THE MEAN" in described(GPRegressor(hyperparameters=method).fit(X, y))[0]
        )


def test_a_plane_is_no_better_than_linear():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    model = GPRegressor().fit(X, X.sum(axis=1) + rng.normal(size=80))
    assert "NO BETTER THAN A LINEAR MODEL" in described(model)[0]


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
def test_a_sum_of_inputs_is_called_a_formula_and_no_failure():
    X = np.random.default_rng(0).integers(0, 900, (60, 3))
    model = GPRegressor().fit(X, X[:, 0] + X[:, 1])
    assert model.summary().verdict[0].code == "derived_target"
    assert (check := model.check(3)).passed and "derived_target" in [f.code for f in check.findings]


@pytest.mark.parametrize("y", [[3.0], [3.0] * 12])
def test_nothing_to_judge_by(y):
    text, facts = described(GPRegressor().fit(np.arange(len(y)), y))
    assert "CANNOT BE JUDGED" in text and facts["leave_one_out"] is None


def test_of_many_columns_the_most_relevant_are_shown():
    X = np.random.default_rng(0).normal(size=(20, 500))
    kernel = RBF(np.where(np.arange(500) == 7, 2, 100))
    model = GPRegressor(kernel, noise=0.01, hyperparameters="fixed").fit(X, X[:, 7])
    text, facts = described(model)
    assert "And 480 more" in text and len(text.splitlines()) < 50
    assert len(facts["columns"]) == 500 and facts["columns"][0]["name"] == "x7"
