import numpy as np
import pytest
from oracles import skewed, smooth
from sklearn.datasets import load_diabetes

from covary import GPRegressor
from covary.kernels import Matern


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
