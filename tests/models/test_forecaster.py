import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone

import covary
from covary import Forecaster, InputError

MONTHS = pd.date_range("2010-01-01", periods=132, freq="MS", name="month")


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def wave(t, period):
    return np.sin(2 * np.pi * np.asarray(t) / period)


@pytest.fixture(scope="module")
def sales():
    k = np.arange(len(MONTHS))
    values = 100 * np.exp(0.015 * k + 0.3 * wave(k, 12) + 0.02 * noise(len(k)))
    return pd.Series(values, MONTHS, name="sales")


@pytest.fixture(scope="module")
def model(sales):
    return Forecaster().fit(sales[:120])


def test_growth_with_a_multiplicative_season(model, sales):
    assert (model.seasons_, model.mode_) == ([12.0], "multiplicative")
    table = model.forecast(12)
    assert list(table.columns) == ["mean", "std", "lower", "upper"]
    assert list(table.index) == list(MONTHS[120:])
    np.testing.assert_allclose(table["mean"], sales[120:], rtol=0.07)
    assert 0.015 < (table["std"] / table["mean"]).mean() < 0.04


def test_components_multiply_to_the_series(model, sales):
    parts = model.components()
    means = parts.xs("mean", axis=1, level=1)
    assert list(means.columns) == ["trend", "season of 1 year", "short-term"]
    latent = model.predict_dist(MONTHS[:120], latent=True).mean
    np.testing.assert_allclose(means.prod(axis=1), latent, rtol=2e-3)
    season, truth = parts["season of 1 year"], np.exp(0.3 * wave(np.arange(120), 12))
    assert ((season["lower"] < truth) & (truth < season["upper"])).mean() > 0.85


def test_draws_are_joint():
    walk = Forecaster().fit(np.arange(150), noise(150).cumsum())
    predicted = walk.predict_dist(np.arange(150, 170))
    assert walk.seasons_ == []
    assert 3 < predicted.std[-1] < 7  # √20
    totals = predicted.sample(4000).sum(axis=1)
    assert totals.std() == pytest.approx(predicted.linear(np.ones(20)).std[0], rel=0.06)
    assert totals.var() > 5 * predicted.var.sum()


def test_units_origins_and_order_change_nothing():
    t = np.arange(60.0)
    y = 5 + wave(t, 6) + 0.3 * noise(60)
    plain = Forecaster().fit(t, y).forecast(5)
    order = np.random.default_rng(0).permutation(60)
    moved = Forecaster().fit(1.7e9 + 3600 * t[order], 1e-8 * y[order]).forecast(5)
    np.testing.assert_allclose(moved * 1e8, plain, rtol=1e-3)
    assert moved.index[0] == 1.7e9 + 3600 * 60


@pytest.mark.parametrize("periods", [(7,), (17,), (9.37,), (24, 168)])
def test_seasons_are_found_in_plain_numbers(periods):
    t = np.arange(max(200, 5 * max(periods)))
    y = sum(wave(t, p) + 0.5 * wave(2 * t + 1, p) for p in periods) + 0.4 * noise(len(t))
    assert sorted(Forecaster().fit(t, y).seasons_) == pytest.approx(periods, rel=3e-3)


@pytest.mark.parametrize(
    ("frequency", "code"), [("MS", "%Y%m"), ("W-MON", "%G%V"), ("D", "%Y%m%d"), ("h", "%Y%m%d%H")]
)
def test_numbers_that_spell_dates_are_dates(frequency, code):
    dates = pd.date_range("2020-11-01", periods=42, freq=frequency)
    codes, y = dates.strftime(code).astype(int), np.arange(30) + 0.1 * noise(30)
    model = Forecaster(None, "additive", "drifting").fit(codes[:30], y)
    table = model.forecast(12)
    assert list(table.index) == list(dates[30:])
    np.testing.assert_allclose(table["mean"], np.arange(30, 42), atol=0.5)
    np.testing.assert_allclose(model.predict(codes[30:]), table["mean"])


@pytest.mark.parametrize("start", [200_001, 20_240_120, 1_900_000_000, -20_240, 2001])
def test_a_counter_is_no_date(start):
    model = Forecaster(None, "additive", "steady").fit(start + np.arange(20), noise(20))
    assert model.future_times(1)[0] == start + 20


def test_stacked_series_are_warned_of():
    with pytest.warns(covary.CovaryWarning, match="has 2 rows on average"):
        Forecaster(None, "additive", "steady").fit(np.arange(40) // 2, noise(40))


def test_noise_has_no_season():
    found = [Forecaster().fit(np.arange(80), noise(80, seed)).seasons_ for seed in range(6)]
    assert sum(map(bool, found)) <= 1


def test_uneven_times_with_ties():
    t = np.random.default_rng(1).uniform(0, 100, 200).round(1)
    model = Forecaster().fit(t, wave(t, 11.3) + 0.1 * noise(200))
    new = np.linspace(100, 115, 9)
    np.testing.assert_allclose(model.predict(new), wave(new, 11.3), atol=0.15)


def test_a_long_series_with_two_calendar_seasons():
    hours = pd.date_range("2024-01-01", periods=5000, freq="h", tz="Europe/Paris")
    truth = wave(hours.hour, 24) + wave(24 * hours.day_of_week + hours.hour, 168)
    model = Forecaster(trend="steady").fit(hours[:4900], truth[:4900] + 0.3 * noise(4900))
    assert model.seasons_ == [24, 168]
    np.testing.assert_allclose(model.forecast(100)["mean"], truth[4900:], atol=0.15)
    naive = hours[4900:4903].tz_localize(None)  # read on the same wall clock
    np.testing.assert_allclose(model.predict(naive), model.predict(hours[4900:4903]))


def test_a_week_that_only_changes_the_shape_of_its_days_is_found():
    hours = pd.date_range("2024-01-01", periods=504, freq="h")
    y = wave(hours.hour, 24) * np.where(hours.day_of_week < 5, 1.0, 0.5) + 0.1 * noise(504)
    model = Forecaster(trend="steady").fit(hours, y)
    assert model.seasons_ == [24, 168]
    spreads = model.forecast(168)["mean"].to_numpy().reshape(7, 24).std(axis=1)
    np.testing.assert_allclose(spreads * 2**0.5, [1, 1, 1, 1, 1, 0.5, 0.5], atol=0.15)


def test_an_outlier_does_not_drag_the_forecast():
    y = 10 + noise(100)
    y[97] += 40
    model = Forecaster().fit(np.arange(100), y)
    assert list(model.outliers_) == [97]
    lower, upper = model.predict_dist([100]).interval(0.9)
    assert 7 < lower[0] < upper[0] < 13


def test_regressors(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.normal(size=90), "deal": rng.choice(["no", "yes"], 90)})
    y = -3 * X["price"] + 2 * (X["deal"] == "yes") + 0.2 * noise(90, 1).cumsum()
    model = Forecaster().fit(np.arange(80), y[:80], regressors=X[:80])
    price, deal = model.summary().to_dict()["regressors"].values()
    commonest = X["deal"][:80].mode()[0]
    assert abs(deal["effect"] - (2 if commonest == "no" else -2)) < 3 * deal["std"] < 0.2
    assert f"from deal={commonest}" in str(model.summary())
    assert abs(price["effect"] + 3) < 3 * price["std"] < 0.1
    table = model.forecast(10, regressors=X[80:][["deal", "price"]])
    np.testing.assert_allclose(table["mean"], y[80:], atol=1.5)
    means = model.components(np.arange(80, 90), X[80:]).xs("mean", axis=1, level=1)
    np.testing.assert_allclose(means.sum(axis=1), table["mean"], atol=1e-6)
    model.save(tmp_path / "m")
    pd.testing.assert_frame_equal(covary.load(tmp_path / "m").forecast(10, X[80:]), table)
    for regressors, message in [
        (None, "'price', 'deal'"),
        (X[:3], "each of the 10 times"),
        (X[80:].assign(price=np.nan), "'price' is empty"),
        (X[80:].assign(deal="maybe"), "never saw"),
    ]:
        with pytest.raises(InputError, match=message):
            model.forecast(10, regressors)
    pyplot.close(model.plot())


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (np.full(30, 0.1), 0.1),
        (np.zeros(30), 0),
        (np.arange(30.0), 30),
        (np.tile([1, 5, 2], 12), 1),
    ],
)
def test_exact_series(y, expected):
    model = Forecaster().fit(np.arange(len(y)), y)
    table = model.forecast(1)
    assert table["mean"].iloc[0] == pytest.approx(expected, abs=0.02)
    assert 0 < table["std"].iloc[0] < 0.1
    assert "Verdict" in str(model.summary())


def test_three_rows_are_enough_but_cannot_be_judged():
    model = Forecaster().fit([1, 2, 3], [4.0, 6.0, 5.0])
    assert np.isfinite(model.forecast(3).to_numpy()).all()
    assert model.summary().verdict[0].code == "unjudged"


def test_copies_forecast_alike(model, sales, tmp_path):
    model.save(tmp_path / "m")
    copies = (
        covary.load(tmp_path / "m"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(sales[:120]),
    )
    for copy in copies:
        pd.testing.assert_frame_equal(copy.forecast(4), model.forecast(4))


def test_summary_and_check(model):
    for report, refitted in [(model.summary(), False), (model.check(cv=3, horizon=6), True)]:
        result = json.loads(json.dumps(report.to_dict()))
        assert result["rolling_origin"]["refitted"] is refitted
        assert result["rolling_origin"]["skill"]["share"] > 0.3
        assert not any(finding["warning"] for finding in result["verdict"])


def test_check_fails_a_model_that_cannot_follow(sales):
    check = Forecaster(seasons=None, trend="steady", mode="additive").fit(sales).check()
    assert not check.passed and check["coverage"]["model"] < 0.8
    pyplot.close(check.plot())


def test_held_forecasts_never_see_the_future(model):
    fitted, new = model._fitted, (np.array([-20.0]), np.zeros((0, 1)))
    earlier = fitted.until(90)
    fresh = type(fitted)(earlier.history, fitted.rivals, fitted.tails)
    assert earlier.predict(*new).mean == pytest.approx(fresh.predict(*new).mean, rel=1e-10)


def test_no_line_is_drawn_across_a_gap():
    t = np.r_[:20, 40:60]
    model = Forecaster(None, "additive", "steady").fit(t, noise(40))
    for axes in (model.plot().axes[0], model.plot_components().axes[1]):
        assert list(np.flatnonzero(np.isnan(axes.lines[0].get_ydata()))) == [20]
    pyplot.close("all")


def test_plots(model):
    assert len(model.plot(24).axes[0].lines[1].get_xdata()) == 24
    assert len(model.plot_components().axes) == 3
    pyplot.close("all")


@pytest.mark.parametrize(
    ("settings", "t", "message"),
    [
        ({"mode": "multiplicative"}, range(6), "goes down to -1"),
        ({"trend": "dampd"}, range(6), "Did you mean 'damped'"),
        ({"seasons": 1}, range(6), "2 steps or more"),
        ({"seasons": "week"}, range(6), "number of steps"),
        ({}, [1, 1, 1, 2, 2, 2], "3 different times"),
        ({}, [1, 2, None, 4, 5, 6], "no time in row 2"),
        ({}, list("abcdef"), "must be dates"),
        ({}, range(5), "each of the 5 rows"),
    ],
)
def test_mistakes_are_named(settings, t, message):
    with pytest.raises(InputError, match=message):
        Forecaster(**settings).fit(t, [-1, 2, 3, 1, 2, 4])


def test_a_series_that_keeps_touching_zero_has_no_interval_below_it():
    counts = np.random.default_rng(0).poisson(0.6, 80).astype(float)
    table = Forecaster().fit(np.arange(80), counts).forecast(5)
    assert (table["lower"] == 0).all() and (table["mean"] > 0.3).all()
    counts[3] = -1
    assert (Forecaster().fit(np.arange(80), counts).forecast(5)["lower"] < 0).all()


def test_a_years_higher_harmonics_are_no_seasons_of_their_own():
    days = pd.date_range("2015-01-01", periods=1461)
    k = np.arange(len(days))
    y = 3 * wave(k, 365.25) + sum(wave(k, 365.25 / j) for j in (8, 10, 12)) + 0.5 * noise(len(k))
    model = Forecaster().fit(days[:1400], y[:1400])
    assert model.seasons_ == [pytest.approx(365.24, abs=0.01)]
    assert np.std(model.forecast(61)["mean"] - y[1400:]) < 0.7
