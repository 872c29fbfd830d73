"""On a cluster of worker processes, against the same model on one machine."""

from dataclasses import replace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary
from covary import BayesianLinearRegression, GPClassifier, GPRegressor
from covary.inference.evidence import Evidence
from covary.inference.space import Space
from covary.models.on_dask import survey
from covary.solvers import Inducing, Vecchia
from covary.warps import ShiftedLog, Warps

pytestmark = pytest.mark.usefixtures("client")

ROWS = 3200
POINTS = np.random.default_rng(1).uniform(0, 4, (25, 2))
KERNEL = "Matern(lengthscale=[1.0, 1.5], variance=0.8)"
CUTS = [[0, ROWS], [0, 1, 1, 700, ROWS - 1, ROWS], np.linspace(0, ROWS, 12).astype(int).tolist()]


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that most rows are seen by the workers alone."""
    monkeypatch.setattr(survey, "SAMPLE", 600)


def field(rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 4, (rows, 2))
    return X, np.sin(2 * X[:, 0]) * np.cos(X[:, 1]), rng


def cut(values, cuts):
    return da.from_array(values, (tuple(np.diff(cuts).tolist()), *values.shape[1:]))


def same(ours, theirs, tolerance=1e-8):
    for a, b in zip(ours, theirs, strict=True):
        assert_allclose(a, b, rtol=0, atol=tolerance * np.abs(b).max())


def evidence_of(model):
    theta = model.theta_ + 0.1
    evidence = model._ensemble.evidence.precise()
    if model.inference_ != "exact":  # both iterations go on to rounding error
        evidence = replace(evidence, tolerance=1e-20)
    return evidence.with_gradient(theta)


@pytest.mark.parametrize("cuts", CUTS, ids=["one", "uneven", "eleven"])
@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_the_bound_and_its_gradient_however_the_rows_are_cut(mean, cuts):
    X, f, rng = field()
    y = f + X[:, 0] + 0.3 * rng.normal(size=ROWS)
    settings = {"mean": mean, "hyperparameters": "fixed", "solver": Inducing(points=POINTS)}
    here = GPRegressor(KERNEL, **settings).fit(X, y)
    there = GPRegressor(KERNEL, **settings).fit(cut(X, cuts), cut(y, cuts))
    same(*(m.log_marginal_likelihood(m.theta_ + 0.1, True) for m in (there, here)))
    same(there.predict(X[:50], return_std=True), here.predict(X[:50], return_std=True))


@pytest.mark.parametrize("solver", [Inducing(points=POINTS), Vecchia()], ids=lambda s: s.name)
def test_warps_and_known_noise_have_their_gradients(solver):
    X, f, rng = field(6000)
    y, noise = np.exp(f + 0.2 * rng.normal(size=len(f))), rng.uniform(0.02, 0.08, len(f))
    model = GPRegressor(KERNEL, hyperparameters="fixed", solver=solver)
    arrays = (cut(values, [0, 1000, 3500, 6000]) for values in (X, y, noise))
    there = model.fit(next(arrays), next(arrays), noise=next(arrays))._ensemble.evidence
    rows = model.fit(X, y, noise=noise)._ensemble.evidence.rows
    rows = replace(rows, offset=np.full(len(y), there.rows.offset[0]))
    bent = [ShiftedLog.over(values).changed(bend=0.7) for values in (y, X[:, 1])]
    space = Space(replace(there.space.template, warps=Warps(bent[0], (1,), (bent[1],))))
    theta = space.theta(space.template)
    there = replace(there, space=space, plan=None).planned(theta)
    value, gradient = there.with_gradient(theta)
    expected = Evidence(space, rows, solver).planned(theta).with_gradient(theta)
    if solver.name == "inducing":
        same((value, gradient), expected)
    else:
        assert abs(value - expected[0]) < 0.01 * len(y)
        step = 1e-5 * rng.normal(size=len(theta))
        change = there.value(theta + step) - there.value(theta - step)
        assert_allclose(gradient @ step, change / 2, rtol=1e-5)


def test_tiny_noise_goes_back_to_the_rows_for_its_digits():
    X, _, _ = field()
    y, settings = X[:, 0], {"noise": 1e-9, "hyperparameters": "fixed"}
    model = GPRegressor(
        "Linear(origin=0) + Constant()", solver=Inducing(points=POINTS), mean="zero", **settings
    )
    expected = model.fit(X, y).log_marginal_likelihood_value_
    value = model.fit(cut(X, CUTS[1]), cut(y, CUTS[1])).log_marginal_likelihood_value_
    assert_allclose(value, expected, rtol=1e-6)


TARGETS = {
    "poisson": lambda f, rng: rng.poisson(np.exp(1 + f)).astype(float),
    "student_t": lambda f, rng: f + 0.5 * rng.standard_t(5, len(f)),
    "heteroscedastic": lambda f, rng: f + np.exp(0.5 * f) * rng.normal(size=len(f)),
    "probit": lambda f, rng: np.where(f + rng.normal(size=len(f)) > 0, "up", "down"),
    "softmax": lambda f, rng: np.digitize(f + 0.7 * rng.normal(size=len(f)), [-0.4, 0.4]),
}


@pytest.mark.parametrize("likelihood", TARGETS)
def test_other_likelihoods(likelihood, tmp_path):
    X, f, rng = field()
    y, kind = TARGETS[likelihood](f, rng), GPRegressor
    kind = GPClassifier if likelihood in ("probit", "softmax") else GPRegressor
    settings = {
        "likelihood": likelihood,
        "hyperparameters": "fixed",
        "solver": Inducing(points=POINTS),
    }
    here = kind(KERNEL, **settings).fit(X, y)
    there = kind(KERNEL, **settings).fit(cut(X, CUTS[1]), cut(y, CUTS[1]))
    same(evidence_of(there), evidence_of(here))
    tables = [model.predict_table(X[:50]).select_dtypes(float) for model in (there, here)]
    assert_allclose(*tables, atol=1e-5)
    there.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_table(X[:50]), there.predict_table(X[:50]))
    assert str(loaded.summary()) == str(there.summary())


@pytest.mark.parametrize(("order", "parts"), [("shuffled", 2), ("by place", 7)])
def test_vecchia_by_tiles_is_near_vecchia_on_one_machine(order, parts, monkeypatch):
    monkeypatch.setattr("covary.partitioned.layout._LEAST_BORDER", 0)
    X, _, rng = field(15_000)
    X = X[np.argsort(X[:, 0])] if order == "by place" else X
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + 0.2 * rng.normal(size=len(X))
    model = GPRegressor(
        "Matern(1.5, lengthscale=0.4)", noise=0.04, hyperparameters="fixed", solver=Vecchia()
    )
    new = rng.uniform(0, 4, (3000, 2))
    value, (mean, std) = model.fit(X, y).log_marginal_likelihood(), model.predict(new, True)
    model.fit(da.from_array(X, (-(-len(X) // parts), 2)), da.from_array(y))
    assert len(model._fitted.whole.layout) == parts
    assert abs(model.log_marginal_likelihood() - value) < 0.002 * len(y)
    truth, (tiled_mean, tiled_std) = (
        np.sin(9 * new[:, 0]) * np.cos(7 * new[:, 1]),
        model.predict(new, True),
    )
    assert np.linalg.norm(tiled_mean - truth) < 1.03 * np.linalg.norm(mean - truth)
    assert_allclose(tiled_std, std, rtol=0.02)
    same(da.compute(*model.predict(da.from_array(new, (700, 2)), True)), model.predict(new, True))
    joint = model.predict_dist(new[:20], latent=True)
    assert_allclose(joint.cov.diagonal(), joint.var, rtol=0.05)


@pytest.mark.parametrize("degree", [1, 2])
def test_the_linear_model_is_that_of_all_the_rows(degree):
    X, f, rng = field()
    table = pd.DataFrame({"a": X[:, 0], "year": 2000 + X[:, 1], "kind": rng.choice([*"pq"], ROWS)})
    table.loc[ROWS - 3 :, "kind"] = "a rare one"
    table["y"] = f + X[:, 0] + (table["kind"] == "p") + rng.normal(size=ROWS)
    here, there = (
        BayesianLinearRegression(degree).fit(rows.drop(columns="y"), rows["y"])
        for rows in (table, dd.from_pandas(table, npartitions=5))
    )
    assert there.feature_names_ == here.feature_names_
    assert there.n_samples_seen_ == ROWS
    same(*([m.coef_, m.coef_cov_, m.log_marginal_likelihood_value_] for m in (there, here)), 1e-7)
    assert_array_equal(there.schema_.columns.ranges, here.schema_.columns.ranges)
