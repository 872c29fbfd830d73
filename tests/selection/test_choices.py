import numpy as np
import pandas as pd
import pytest
from oracles import skewed, smooth
from sklearn.datasets import load_diabetes

from covary import GPRegressor
from covary.inference.objective import Objective
from covary.inference.process import Process, Rows
from covary.kernels import Matern, parse_kernel
from covary.kernels.columns import Columns
from covary.likelihoods import Gaussian
from covary.selection.pilots import pilot_rows
from covary.selection.structure import with_idle_term_at_work
from covary.solvers import Dense

ONE_COLUMN = Columns(("t",), (False,))


@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_columns_are_warped_and_predict_better(sign):
    (X, y), (X_new, y_new) = skewed(), skewed(500, seed=1)
    model, plain = (GPRegressor(warp=warp).fit(sign * X, sign * y) for warp in ("auto", None))
    assert model.warp_.positions == (0,)
    assert sign * model.warp_.target.bend > 1 and sign * model.warp_.inputs[0].bend > 1
    warped, straight = (m.predict_dist(sign * X_new).log_prob(sign * y_new) for m in (model, plain))
    assert warped.mean() > straight.mean() + 0.5


def test_data_drawn_from_a_gp_is_left_alone():
    X = smooth(100)[0]
    y = GPRegressor(Matern(lengthscale=2)).sample_prior(X)[0]
    model = GPRegressor().fit(X, y + np.random.default_rng(1).normal(0, 0.2, 100))
    assert model.warp_ is None and isinstance(model.kernel_, Matern)
    assert model.noise_ == pytest.approx(0.04, rel=0.4)


@pytest.mark.parametrize(
    "settings", [{"kernel": Matern()}, {"warp": None}, {"hyperparameters": "fixed"}]
)
def test_no_warp_unless_it_is_left_to_the_evidence(settings):
    assert GPRegressor(**settings).fit(*skewed()).warp_ is None


@pytest.mark.parametrize("settings", [{"noise": 0.1}, {"mean": "zero"}])
def test_a_stated_noise_or_mean_keeps_the_targets_scale(settings):
    warps = GPRegressor(**settings).fit(*skewed()).warp_
    assert not (warps and warps.target)


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_no_input_is_outside_a_warps_domain():
    dist = GPRegressor().fit(*skewed()).predict_dist([[-1e6, 0], [0, 0], [1e12, -1e12]])
    assert np.isfinite([dist.mean, dist.std, *dist.interval(), dist.log_prob(-5)]).all()


def test_detail_on_top_of_a_trend_is_not_taken_for_noise():
    x = np.linspace(0, 10, 300)
    f = 30 * np.sin(x / 3) + np.sin(12 * x)
    model = GPRegressor().fit(x, f + np.random.default_rng(0).normal(0, 0.1, 300))
    assert np.std(model.predict(x) - f) < 0.1


def test_a_real_table():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    model = GPRegressor().fit(X[:300], y[:300])
    lower, upper = model.predict_dist(X[300:]).interval()
    assert model.score(X[300:], y[300:]) > 0.45
    assert 0.92 <= np.mean((lower < y[300:]) & (y[300:] < upper)) <= 0.99


@pytest.mark.parametrize("seed", range(4))
def test_a_long_series_has_its_finest_detail_found_whatever_the_pilot(seed):
    t, rng = np.arange(6000.0), np.random.default_rng(0)
    week = np.array([1.0, 1.2, 1.1, 1.0, 0.8, -2.0, -2.5])[t.astype(int) % 7]
    y = 2 * np.sin(t / 60) + 3 * np.sin(t / 900) + week + 0.3 * rng.normal(size=len(t))
    model = GPRegressor(random_state=seed).fit(t, y)
    assert np.std(model.loo().mean - y) < 0.75 * week.std()


def test_a_term_that_the_pilot_leaves_idle_is_tried_on_fine_detail():
    t, rng = np.arange(4000.0), np.random.default_rng(0)
    y = 5 * np.sin(t / 200) + np.sin(t / 2) + 0.05 * rng.normal(size=len(t))
    process = Process(parse_kernel("Matern(2.5) + Matern(1.5)").bind(ONE_COLUMN), Gaussian())
    rows = Rows(t[None], y, np.ones((len(t), 1)), np.zeros(len(t)))
    whole = Objective.of(process, rows, Dense(), "average")
    few = whole.using(rows=rows.take(pilot_rows(rows, rng)[::2]))
    idle = few.climb(np.log([500, 30, 1e5, 1e-2, 0.5]))
    assert idle.process.likelihood.noise > 0.3
    assert with_idle_term_at_work(idle, whole).process.likelihood.noise < 0.05


def test_many_groups_get_a_level_each():
    rng = np.random.default_rng(0)
    X, group = rng.uniform(0, 4, (400, 3)), rng.integers(40, size=400)
    f = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]) + rng.normal(size=40)[group]
    table = pd.DataFrame(X).add_prefix("x").assign(site=[f"site {k}" for k in group])
    table.loc[:5, "x2"] = np.nan
    y, by_hand = (
        f + 0.1 * rng.normal(size=400),
        "Matern(columns=[0, 1, 2]) + Categorical(columns=[3])",
    )
    ours, best = (
        GPRegressor(kernel).fit(table[:200], y[:200]).predict_dist(table[200:]).log_prob(y[200:])
        for kernel in (None, by_hand)
    )
    assert ours.mean() > best.mean() - 0.05
