import json

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from matplotlib import pyplot
from scipy import stats
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import covary
from covary import BayesianLinearRegression, GPRegressor, InputError
from covary.models.subject import examples_of


def codes(result):
    return [finding.code for finding in result.findings]


def wave(rows=100, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, np.sin(2 * x) + 0.2 * noise


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 600, 90), "$idle$": rng.normal(size=90)})
    X["lot"] = rng.choice(["a", "b", "c"], 90)
    X["day"] = pd.Timestamp("2021") + pd.to_timedelta(rng.permutation(90), "D")
    y = 10 * np.sin(X.dose / 100) + 5 * (X.lot == "b") + rng.normal(size=90)
    X.loc[:1, "$idle$"] = np.nan
    return GPRegressor().fit(X, y.rename("yield")), X, y


def test_check_scores_what_cross_validation_predicts():
    (x, y), cv = wave(), KFold(4, shuffle=True, random_state=0)
    model = GPRegressor("RBF()", hyperparameters="map").fit(x, y)
    result = model.check(cv)
    np.testing.assert_allclose(result["mean"], cross_val_predict(model, x[:, None], y, cv=cv))
    density = stats.norm.logpdf(y, result["mean"], result["std"])
    scores = result.to_dict()["scores"]["model"]
    assert scores["log_density"] == pytest.approx(density.mean())
    assert scores["log_density_se"] == pytest.approx(stats.sem(density))
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((y - result["mean"]) ** 2)))
    assert result.passed and "The model passes" in str(result)


@pytest.mark.parametrize(("noise", "code"), [(0.05**2, "too_narrow"), (1.0, "too_wide")])
def test_a_wrong_noise_fails(noise, code):
    result = GPRegressor("RBF(lengthscale=Fixed(1.0))", noise=noise).fit(*wave()).check()
    assert not result.passed and code in codes(result)


def test_pure_noise_fails_for_lack_of_skill_and_a_slip_is_suspected():
    x, y = np.random.default_rng(1).normal(size=(2, 80))
    assert "no_better_than_mean" in codes(BayesianLinearRegression().fit(x, y).check())
    y = 3 * x + y + 15 * (np.arange(80) == 7)
    assert BayesianLinearRegression().fit(x, y).check().suspects.index.tolist() == [7]


def test_groups_that_leak_fail_until_they_are_declared():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(25), 4)
    X = rng.normal(size=(25, 3))[group]
    y = 2 * X[:, 0] + rng.normal(size=25)[group] + 0.1 * rng.normal(size=100)
    model = GPRegressor(hyperparameters="map").fit(X, y)
    unaware = model.check()
    assert not unaware.passed and "leak" in codes(unaware)
    assert "random_folds_flatter" in codes(model.check(groups=group))
    assert model.check(groups=False).check.leak is None


def test_a_rolling_origin_shows_that_a_walk_is_best_left_at_its_last_value():
    walk = np.random.default_rng(3).normal(size=300).cumsum()
    result = BayesianLinearRegression().fit(np.arange(300), walk).check(time="x0")
    assert not result.passed and result.to_frame().index.tolist() == list(range(150, 300))
    assert result.scores["rmse"].idxmin() == "last"


def test_the_table_comes_back_from_a_file(mixed, tmp_path):
    model, X, y = mixed
    model.save(tmp_path / "m")
    examples = examples_of(covary.load(tmp_path / "m"), None, None, {})
    pd.testing.assert_frame_equal(examples.X.astype(X.dtypes), X)
    np.testing.assert_array_equal(examples.y, y)


def test_kept_rows_given_rows_and_other_backends_agree(mixed):
    _, X, y = mixed
    model = BayesianLinearRegression().fit(X, y)
    kept = model.set_params(degree=2).check().to_dict()  # which is not what was fitted
    with parallel_config("threading", n_jobs=2):
        given = BayesianLinearRegression().check(X=X, y=y).to_dict()
    assert json.dumps(kept, allow_nan=False) == json.dumps(given)


def test_known_noise_goes_with_its_rows():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=80), np.tile([1e-4, 0.25], 40)
    model = GPRegressor("RBF()").fit(x, np.sin(x) + rng.normal(0, noise**0.5), noise=noise)
    result = model.check()
    assert result.passed and result["std"][::2].median() < 0.02 < 0.5 <= result["std"][1::2].min()


def test_a_linear_model_says_when_it_checks_only_its_sample():
    x, y = wave(1500)
    assert "sample of its 1,500" in str(BayesianLinearRegression().fit(x, y).check())


def test_compare_pairs_the_rows_and_takes_other_libraries_models():
    x, y = wave()
    models = {"ridge": BayesianRidge(), "gp": GPRegressor("RBF()"), "twin": GPRegressor("RBF()")}
    result = covary.compare(models, x, y)
    table = result.to_frame()
    assert table.index.tolist() == ["gp", "twin", "ridge"] and not hasattr(models["gp"], "kernel_")
    assert table.loc["twin", "difference_se"] == 0 < table.loc["twin", "log_density_se"]
    evidence = models["gp"].fit(x, y).log_marginal_likelihood_value_
    assert table.loc["gp", "log_evidence"] == evidence
    assert result.to_dict()["models"]["ridge"]["log_evidence"] is None
    assert "its lead over 'twin'." in str(result)


def test_importance_and_effect_of_a_line_are_its_slopes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3)) * [100, 0.01, 1] + 1e4
    model = BayesianLinearRegression().fit(X, X @ [0.05, -200, 0] + rng.normal(size=400))
    table = model.importance().to_frame()
    assert table.index.tolist() == ["x0", "x1", "x2"]
    exact = np.abs(model.coef_) * X.std(axis=0)
    assert (np.abs(table["importance"] - exact) < 3 * table["std"]).all()
    assert table["clear"].tolist() == [True, True, False]
    effect, moved = model.effect(0, [9900, 10100]), X.mean(axis=0) * np.ones((2, 1))
    moved[:, 0] = effect.values
    truth = model.predict_dist(moved, latent=True)
    np.testing.assert_allclose(effect.mean, truth.mean, atol=0.01)
    np.testing.assert_allclose(effect.std, truth.std, rtol=0.25)


def test_an_effect_is_the_average_prediction_and_its_band_holds_the_truth(mixed):
    model, X, _ = mixed
    effect = model.effect("dose")
    brute = [model.predict(X.assign(dose=value)).mean() for value in effect.values]
    np.testing.assert_allclose(effect.mean, brute, atol=0.15)
    truth = 10 * np.sin(effect.values / 100) + 5 * (X.lot == "b").mean()
    assert np.mean((effect.lower < truth) & (truth < effect.upper)) > 0.8
    lots = model.effect("lot", ["a", "b"])
    assert np.diff(lots.mean) == pytest.approx(5, abs=0.7) and "rises by" in str(lots)
    assert model.effect("day").to_dict()["effect"][0]["value"] == "2021-01-01T00:00:00"


def test_planted_columns_rank_above_twenty_idle_ones():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(120, 23))
    y = np.sin(3 * X[:, 4]) + 2 * X[:, 11] * X[:, 20] + 0.1 * rng.normal(size=120)
    importance = GPRegressor(hyperparameters="map").fit(X, y).importance()
    assert set(importance.columns[:3]) == {"x4", "x11", "x20"}


def test_plots_name_their_axes_in_the_users_words(mixed):
    model, X, y = mixed
    line = BayesianLinearRegression().fit(X, y)
    curve = BayesianLinearRegression(degree=3).fit(X[["day"]], y)
    figures = {
        "observed y": line.check().plot(),
        "log density a row, less the best": covary.compare({"a": line, "b": line}).plot(),
        "standard deviation that it gives to y": line.importance().plot(),
        "$idle$": line.explain(["$idle$", "lot", "day"]).plot(),
        "dose": model.plot_map("dose", "day"),
        "Matern.lengthscale[0]": model.plot_evidence(),
        "day": curve.plot_draws(3),
    }
    for name, figure in figures.items():
        figure.draw_without_rendering()
        assert figure.axes[0].get_xlabel() == name
        pyplot.close(figure)
    assert len(figures["day"].axes[0].lines) == 2 + 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.effect("doze"), "Did you mean 'dose'"),
        (lambda m: m.effect("lot", ["z"]), "no level 'z'"),
        (lambda m: m.check(group="lot"), "Did you mean 'groups'"),
        (lambda m: m.check(X=[[1]]), "both X and y"),
        (lambda m: m.plot_map("dose", "lot"), "two of the model's numbers or dates"),
        (lambda m: m.plot_draws(), "one number or date"),
        (lambda m: m.plot_evidence("noise"), "no hyperparameter 'noise'"),
        (lambda m: covary.compare({"a": m}), "two models or more"),
        (lambda m: covary.compare({"a": LinearRegression(), "b": m}, *wave()), "no error bars"),
        (lambda m: covary.compare({"a": m, "b": GPRegressor().fit(*wave(9))}), "different tables"),
    ],
)
def test_slips_are_named(mixed, call, message):
    with pytest.raises(InputError, match=message):
        call(mixed[0])
