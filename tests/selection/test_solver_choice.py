import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from covary import CovaryWarning, GPRegressor, InputError
from covary.inference.objective import Objective
from covary.kernels import RBF, Matern
from covary.selection import calibration, solver_choice
from covary.solvers import Inducing, Vecchia


@pytest.fixture(autouse=True)
def small_tables_count_as_large(monkeypatch):
    monkeypatch.setattr(solver_choice, "PREDICT_DENSELY", 0)


def waves(rows, columns, frequency, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns))
    f = np.sin(frequency * X).sum(axis=1)
    return X, f + noise * rng.normal(size=rows), f


def error(model, X, f):
    return np.sqrt(np.mean((model.predict(X) - f) ** 2))


def test_a_long_series_is_solved_exactly_and_keeps_its_fine_detail():
    X, y, _ = waves(30_000, 1, 6000, 0.1)
    model = GPRegressor().fit(X, y)
    assert (model.solver_, model.summary().to_dict()["solver"]["budget"]) == ("statespace", "exact")
    assert error(model, *waves(500, 1, 6000, 0.1, seed=1)[::2]) < 0.07


def test_a_table_that_fits_is_predicted_exactly(monkeypatch):
    monkeypatch.undo()
    model = GPRegressor().fit(*waves(1600, 2, 40, 0.1)[:2])
    assert "dense (exact); hyperparameters learned with vecchia" in str(model.summary())


def test_a_smooth_function_of_many_columns_gets_the_exact_hyperparameters(monkeypatch):
    monkeypatch.undo()
    X, y, _ = waves(1900, 8, 2, 0.01)
    ours, exact = (GPRegressor(RBF(), solver=solver).fit(X, y) for solver in ("auto", "dense"))
    assert ours.log_marginal_likelihood_value_ > exact.log_marginal_likelihood_value_ - 0.005 * 1900


def test_overconfident_hyperparameters_are_rescaled():
    X, y, _ = waves(3000, 2, 10, 0.2)
    model = GPRegressor(Matern(), hyperparameters="map", solver=Vecchia()).fit(X, y)
    objective = Objective(model._ensemble.evidence, None)
    too_sure = model.theta_ - np.log([1, 1, 4, 4])
    assert_allclose(calibration.rescaled(objective.at(too_sure)).theta, model.theta_, atol=0.15)


@pytest.mark.parametrize(
    ("frequency", "noise", "solver"), [(90, 0.05, "vecchia"), (4, 3, "inducing")]
)
def test_the_choice_suits_the_data_and_is_close_to_exact(frequency, noise, solver):
    X, y, _ = waves(4000, 2, frequency, noise)
    new, _, f = waves(1000, 2, frequency, noise, seed=1)
    model = GPRegressor(Matern(), hyperparameters="map").fit(X, y)
    exact = GPRegressor(model.kernel_, noise=model.noise_, hyperparameters="fixed", solver="dense")
    assert model.solver_ == solver
    assert error(model, new, f) < 1.03 * error(exact.fit(X, y), new, f)
    assert 0 <= model.summary().to_dict()["solver"]["gap"] < 0.02


def test_a_named_solver_gets_more_neighbours_where_it_needs_them():
    X, y, _ = waves(2000, 6, 2, 0.3)
    settings = {"kernel": RBF(1.0), "noise": 0.09, "hyperparameters": "fixed"}
    raised = GPRegressor(**settings, solver="vecchia").fit(X, y).summary().to_dict()["solver"]
    given = GPRegressor(**settings, solver=Vecchia()).fit(X, y).summary().to_dict()["solver"]
    assert given["budget"] == "30 neighbours, 60 to predict"
    assert raised["gap"] < 0.01 < given["gap"]


def test_the_reported_gap_is_the_divergence_from_exact_predictions():
    X, y, _ = waves(250, 2, 8, 0.1)
    settings = {"kernel": Matern(lengthscale=0.3), "noise": 0.01, "hyperparameters": "fixed"}
    with pytest.warns(CovaryWarning, match="only a rough approximation"):
        model = GPRegressor(**settings, solver=Inducing(10)).fit(X, y)
    ours, exact = model.loo(), GPRegressor(**settings).fit(X, y).loo()
    divergence = (exact.var + (exact.mean - ours.mean) ** 2) / ours.var - np.log(
        exact.var / ours.var
    )
    assert_allclose(model.summary().to_dict()["solver"]["gap"], (divergence.mean() - 1) / 2)


def test_a_large_mixed_table_with_empty_cells():
    X, y, f = waves(2500, 2, 10, 0.1)
    shift = np.arange(2500) % 3
    table = pd.DataFrame(X, columns=["a", "b"]).assign(kind=np.array(["x", "y", "z"])[shift])
    model = GPRegressor().fit(table.assign(a=table["a"].mask(table.index < 100)), y + shift)
    assert error(model, table[100:], (f + shift)[100:]) < 0.05


def test_a_dense_fit_too_big_for_memory_is_refused_with_the_way_out():
    with pytest.raises(InputError, match=r"GB of memory.*'vecchia'"):
        GPRegressor(solver="dense").fit(*waves(400_000, 2, 1, 1)[:2])


def test_a_replicated_design_needs_no_large_matrix():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (9000, 2))
    f = np.sin(X[:, 0]) + 0.2 * X[:, 1]
    model = GPRegressor().fit(X, f + rng.normal(size=9000))
    assert model.solver_ == "inducing"
    assert np.abs(model.predict(X[:200]) - f[:200]).max() < 0.2
