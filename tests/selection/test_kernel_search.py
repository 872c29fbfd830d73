import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same

import covary
from covary import GPRegressor, InputError
from covary.inference.objective import Objective
from covary.kernels import CentredPeriodic, Constant, Linear, Periodic, Search


def parts(model, kind):
    return [k for k, name in model.kernel_.walk() if type(k) is kind and name == "variance"]


def season(rows=100, seed=0):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 100, rows))
    return t, 0.05 * t + np.sin(2 * np.pi * t / 11) + rng.normal(0, 0.2, rows)


@pytest.fixture(scope="module")
def model():
    t, y = season()
    days = pd.DataFrame({"day": pd.Timestamp("2020") + pd.to_timedelta(t, "D")})
    return GPRegressor("search").fit(days, pd.Series(y, name="sales"))


def test_it_finds_a_line_and_a_cycle_and_says_so(model):
    assert len(model.kernel_.kernels) == 2 and parts(model, Linear)
    assert parts(model, Periodic)[0].period == pytest.approx(11, rel=0.01)
    line, cycle, noise = model.describe()
    assert line.startswith("A straight line: sales rises by 0.0") and "each day of 'day'" in line
    assert cycle.startswith("A cycle that repeats every 1") and "days in 'day'" in cycle
    assert noise.startswith("Noise")
    assert model.summary().to_dict()["structure"] == [line, cycle, noise]


def test_units_change_nothing_and_the_file_holds_the_result(model, tmp_path):
    t, y = season()
    other = GPRegressor("search").fit(1.7e9 + 3600 * t, 1e-5 * y)
    days = pd.Timestamp("2020") + pd.to_timedelta([50, 130], "D")
    assert_allclose(other.predict(1.7e9 + 3600 * np.r_[50, 130]) * 1e5, model.predict(days), 1e-2)
    model.save(tmp_path / "model")
    assert_same(covary.load(tmp_path / "model").predict_dist(days), model.predict_dist(days))


@pytest.mark.parametrize("columns", [1, 3])
def test_noise_has_no_structure(columns):
    rng = np.random.default_rng(0)
    model = GPRegressor("search").fit(rng.random((120, columns)), rng.normal(5, 2, 120))
    assert type(model.kernel_) is Constant and model.describe()[0].startswith("No structure")


def test_each_column_gets_its_own_term():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (150, 3)), columns=["line", "idle", "wave"])
    y = 0.5 * X.line + np.sin(4 * X.wave) + rng.normal(0, 0.2, 150)
    found = {(type(k), k.columns) for k in GPRegressor("search").fit(X, y).kernel_.kernels}
    assert found == {(Linear, ("line",)), (Periodic, ("wave",))}


def test_a_growing_cycle_does_not_swallow_the_trend_beside_it():
    t = np.arange(100.0)
    y = t / 30 * (1 + np.sin(2 * np.pi * t / 9)) + np.random.default_rng(0).normal(0, 0.2, 100)
    model = GPRegressor("search", hyperparameters="map").fit(t, y)
    cycle, line, _ = model.describe()
    assert "size changes in a straight line" in cycle and "drifts" not in cycle
    assert line.startswith("A straight line: y rises by 0.03")
    assert parts(model, CentredPeriodic)[0].period == pytest.approx(9, rel=0.01)


def test_two_columns_that_matter_only_together_are_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (150, 4)), columns=list("abcd"))
    y = X.a * np.sin(5 * X.b) + rng.normal(0, 0.2, 150)
    kernel = GPRegressor("search", hyperparameters="map").fit(X, y).kernel_
    assert {c for k, _ in kernel.walk() for c in k.columns or ()} == {"a", "b"}


def test_a_long_series_gets_a_calendar_period_and_the_state_space_solver():
    hours = np.arange(4000)
    y = np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(0, 1, 4000)
    model = GPRegressor(Search(8)).fit(pd.date_range("2020", periods=4000, freq="h"), y)
    assert parts(model, Periodic)[0].period == 1 and model.solver_ == "statespace"


def test_counts_are_searched_through_a_stand_in():
    t = np.arange(100.0)
    y = np.random.default_rng(0).poisson(np.exp(2 + np.sin(2 * np.pi * t / 9)))
    model = GPRegressor("search", likelihood="poisson").fit(t, y)
    assert parts(model, Periodic)[0].period == pytest.approx(9, rel=0.01)


def test_the_budget_limits_the_climbs(monkeypatch):
    climb, kernels = Objective.climb, set()

    def counted(objective, *arguments):
        kernels.add(repr(objective.evidence.space.template.kernel))
        return climb(objective, *arguments)

    monkeypatch.setattr(Objective, "climb", counted)
    GPRegressor("search(3)").fit(*season())
    assert len(kernels) == 3 + 2  # with the constant that it starts from, and the final fit


@pytest.mark.parametrize("X", [[1.0], [2.0] * 6, np.arange(4.0), ["a", "b"] * 4])
def test_tiny_and_constant_tables(X):
    assert_allclose(GPRegressor("search").fit(X, np.full(len(X), 0.1)).predict(X), 0.1)


def test_refusals():
    with pytest.raises(InputError, match="cannot be 'fixed'"):
        GPRegressor("search", hyperparameters="fixed").fit(*season())
    with pytest.raises(InputError, match="no other term"):
        GPRegressor("search + Linear").fit(*season())
