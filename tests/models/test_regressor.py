"""GPRegressor's methods against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, kriging, mixed, skewed, smooth, textbook
from pytest import approx
from scipy import stats
from scipy.integrate import trapezoid

from covary import CovaryWarning, GPRegressor, InputError
from covary.kernels import RBF, Linear, Matern

KERNEL = Matern(1.5, lengthscale=[1.5, 3], variance=2) + Linear(0.1, columns=[1])
(X, Y), X_NEW = smooth(30), smooth(6, seed=1)[0]
KNOWN = np.linspace(0.01, 0.2, 30)
BASES = {
    "zero": lambda X: X[:, :0],
    "constant": lambda X: np.ones((len(X), 1)),
    "linear": lambda X: np.c_[np.ones(len(X)), X],
}
each_mean = pytest.mark.parametrize("mean", BASES)


def assert_moments(draws, mean, covariance):
    std = np.sqrt(covariance.diagonal())
    assert_allclose((draws.mean(axis=0) - mean) / std, 0, atol=0.03)
    assert_allclose((np.cov(draws.T) - covariance) / np.outer(std, std), 0, atol=0.04)


@each_mean
@pytest.mark.parametrize("rows", [30, 450])
def test_posterior_and_evidence(mean, rows):
    X, y = smooth(rows)
    model = textbook(KERNEL, mean=mean, noise=0.1).fit(X, y)
    centre, covariance, evidence = kriging(KERNEL, X, y, 0.1, X_NEW, BASES[mean])
    latent, observed = model.predict_dist(X_NEW, latent=True), model.predict_dist(X_NEW)
    assert_allclose([model.predict(X_NEW), latent.mean, observed.mean], [centre] * 3)
    assert_allclose(latent.cov, covariance, atol=1e-9)
    assert_allclose(observed.cov, covariance + 0.1 * np.eye(6), atol=1e-9)
    assert model.log_marginal_likelihood() == approx(model.log_marginal_likelihood_value_)
    if mean != "linear":  # whose flat prior is on standardised coefficients
        assert model.log_marginal_likelihood_value_ == approx(evidence)


@each_mean
def test_draws_and_totals(mean):
    dist = textbook(KERNEL, mean=mean, noise=0.1).fit(X, Y).predict_dist(X_NEW + 1)
    assert_moments(dist.sample(20_000), dist.mean, dist.cov)
    A = np.random.default_rng(0).standard_normal((8, 6))
    assert_allclose(dist.linear(A).mean, A @ dist.mean)
    assert_allclose(dist.linear(A).cov, A @ dist.cov @ A.T, atol=1e-10)


def test_known_noise_replaces_the_learned():
    model = GPRegressor(KERNEL, hyperparameters="map").fit(X, Y, noise=KNOWN)
    mean, covariance, _ = kriging(model.kernel_, X, Y, KNOWN, X_NEW, BASES["constant"])
    assert len(model.theta_) == 4 and model.noise_ == np.median(KNOWN)
    assert_allclose(model.predict(X_NEW), mean)
    assert_allclose(model.predict_dist(X_NEW).var, covariance.diagonal() + np.median(KNOWN))
    assert_allclose(
        model.predict_dist(X_NEW, noise=KNOWN[:6]).var, covariance.diagonal() + KNOWN[:6]
    )


def test_a_mean_function_is_an_offset():
    def line(X):
        return 1 + 0.5 * X[:, 0]

    model = textbook(KERNEL, mean=line, noise=0.1).fit(X, Y)
    mean, _, evidence = kriging(KERNEL, X, Y - line(X), 0.1, X_NEW)
    assert_allclose(model.predict(X_NEW), line(X_NEW) + mean)
    assert_allclose(model.predict(X_NEW), line(X_NEW) + model.weights(X_NEW) @ (Y - line(X)))
    assert model.log_marginal_likelihood_value_ == approx(evidence)


def test_a_mean_function_gets_the_frame_in_the_order_of_the_fit():
    frame, y = mixed()
    model = GPRegressor(mean=lambda frame: frame.iloc[:, 0]).fit(frame, y)
    assert_allclose(model.prior_mean(frame[frame.columns[::-1]]), frame.dose)


def test_the_log_warp_is_a_gp_on_logarithms():
    model = textbook(KERNEL, mean="constant", noise=0.1, warp="log").fit(X, Y)
    mean, covariance, evidence = kriging(KERNEL, X, np.log(Y), 0.1, X_NEW, BASES["constant"])
    expected = stats.lognorm(np.sqrt(covariance.diagonal() + 0.1), scale=np.exp(mean))
    assert_allclose(model.predict(X_NEW), expected.mean())
    assert_allclose(model.predict_dist(X_NEW).interval(0.9), expected.interval(0.9))
    assert model.log_marginal_likelihood_value_ == approx(evidence - np.log(Y).sum())


@each_mean
def test_both_readings_of_the_mean(mean):
    model = GPRegressor(KERNEL, mean=mean, hyperparameters="map").fit(X, Y)
    shift = model.predict(X_NEW) - model.prior_mean(X_NEW)
    assert_allclose(model.kernel_(X_NEW, X) @ model.dual_coef_, shift, atol=1e-8)
    assert_allclose(model.weights(X_NEW) @ (Y - model.prior_mean(X)), shift, atol=1e-8)
    assert_allclose(model.weights(X_NEW) @ Y, model.predict(X_NEW))


def test_the_fitted_kernel_reads_frames_as_the_model_does():
    (frame, y), new = mixed(), mixed(5, seed=1)[0]
    model = GPRegressor(RBF() + Linear(), mean="zero", hyperparameters="map").fit(frame, y)
    K = model.kernel_(new[new.columns[::-1]], frame)
    assert_allclose(K @ model.dual_coef_, model.predict(new), atol=1e-7)
    assert_allclose(model.kernel_(new[:1], frame[:2]), K[:1, :2])


@each_mean
@pytest.mark.parametrize("warp", [None, "log"])
def test_leave_one_out_equals_refits(mean, warp):
    model = textbook(KERNEL, mean=mean, noise=0.1, warp=warp)
    loo = model.fit(X, Y).loo()
    for i in range(0, 30, 4):
        dist = model.fit(np.delete(X, i, 0), np.delete(Y, i)).predict_dist(X[[i]])
        assert (*dist.mean, *dist.var) == approx((loo.mean[i], loo.var[i]))


@each_mean
@pytest.mark.parametrize("warp", [None, "log"])
@pytest.mark.parametrize("known", [False, True])
def test_update_equals_a_refit(mean, warp, known):
    def add(method, rows):
        return method(X[rows], Y[rows], noise=KNOWN[rows] if known else None)

    model = GPRegressor(KERNEL, mean=mean, warp=warp, hyperparameters="map")
    theta = add(model.fit, slice(20)).theta_
    assert add(model.update, slice(20, 21)) is add(model.update, slice(21, 30)) is model
    refit = add(textbook(model.kernel_, mean=mean, warp=warp, noise=model.noise_).fit, slice(30))
    assert_array_equal(model.theta_, theta)
    assert model.noise_ == approx(refit.noise_)
    assert_same(model.predict_dist(X_NEW), refit.predict_dist(X_NEW), 1e-7)
    assert_same(model.loo(), refit.loo(), 1e-7)


def test_update_keeps_the_warps_and_takes_rows_far_beyond_them():
    model = GPRegressor().fit(*skewed())
    warps, far = model.warp_, [[-5.0, 9.0]]
    assert model.update(far, [-30.0]).warp_ == warps
    assert model.predict(far) < 0 and len(model.loo()) == 81


def test_update_learns_a_new_category():
    frame, y = mixed()
    model = GPRegressor().fit(frame, y).update(frame[:10].assign(site="east"), y[:10] * 0 + 9)
    assert_allclose(model.predict(frame[:10].assign(site="east")), 9, atol=1.5)


def test_a_failed_fit_or_update_leaves_the_model_as_it_was():
    model = textbook(KERNEL, noise=0).fit(X, Y)
    before = model.predict_dist(X_NEW)
    with pytest.raises(InputError, match="same inputs and another target than row 0"):
        model.update(X[:1], Y[:1] + 1)
    with pytest.raises(InputError):
        model.fit(X[:, :1], Y)
    assert_same(model.predict_dist(X_NEW), before, 0)


def test_prior_draws_before_and_after_fitting():
    model = GPRegressor(KERNEL, mean=lambda X: X[:, 0])
    assert_moments(model.sample_prior(X_NEW, 20_000), X_NEW[:, 0], KERNEL(X_NEW))
    assert_moments(model.fit(X, Y).sample_prior(X_NEW, 20_000), X_NEW[:, 0], model.kernel_(X_NEW))
    assert GPRegressor().sample_prior(mixed()[0], 5).shape == (5, 60)
    assert (GPRegressor(warp="log").sample_prior(np.linspace(0, 1, 200), 5) > 0).all()


@pytest.mark.parametrize("table", [smooth, skewed, mixed])
def test_default_predictions_are_calibrated_distributions(table):
    model, (X, y) = GPRegressor().fit(*table(80)), table(1000, seed=1)
    dist = model.predict_dist(X)
    lower, upper = dist.interval(0.95)
    assert 0.89 < np.mean((lower < y) & (y < upper)) < 0.99
    assert_allclose(model.predict(X), dist.mean)
    assert_allclose(dist.cdf(upper), 0.975)
    one = model.predict_dist(X[:1])
    grid = np.linspace(*one.quantile([1e-8, 1 - 1e-8]), 4000)
    assert trapezoid(np.exp(one.log_prob(grid)), grid) == approx(1, abs=1e-5)
    few = model.predict_dist(X[:3])
    assert_moments(few.sample(40_000), few.mean, few.cov)


def test_no_rows_to_predict():
    dist = GPRegressor().fit(*skewed()).predict_dist(X[:0])
    assert dist.mean.shape == dist.interval()[0].shape == (0,)


def test_rows_without_a_target_are_left_out_and_counted():
    y = np.where(np.arange(30) < 2, np.nan, Y)
    with pytest.warns(CovaryWarning, match="2 of 30 rows.*rows 0, 1") as caught:
        model = GPRegressor().fit(X, y, noise=np.where(np.isnan(y), np.nan, KNOWN))
    assert model.n_dropped_ == 2 and caught[0].filename == __file__
    expected = GPRegressor().fit(X[2:], Y[2:], noise=KNOWN[2:])
    assert_same(model.predict_dist(X_NEW), expected.predict_dist(X_NEW))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": 3}, "covary.kernels"),
        ({"kernel": RBF}, "covary.kernels"),
        ({"kernel": "RBF(columns=['z'])"}, "'z', which is not an input"),
        ({"mean": "const"}, "Did you mean 'constant'"),
        ({"mean": lambda X: X}, "one number for each of the 30 rows"),
        ({"mean": lambda X: np.nan}, "finite number"),
        ({"noise": -1}, "0 or more"),
        ({"noise": KNOWN}, r"fit\(X, y, noise="),
        ({"likelihood": "gausian"}, "Did you mean 'gaussian'"),
        ({"hyperparameters": None}, "Choose from 'average'"),
        ({"solver": "dens"}, "Did you mean 'dense'"),
        ({"warp": True}, "warp cannot be True"),
        ({"warp": "log"}, "needs values above 0"),
        ({"random_state": "one"}, "random_state"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(InputError, match=message):
        GPRegressor(**settings).fit(X, Y - 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(X, Y * np.nan), "No row has a value"),
        (lambda m: m.fit(X[:0], Y[:0]), "0 rows"),
        (lambda m: m.predict(X[0]), "single row"),
        (lambda m: m.predict(X, return_std=True, return_cov=True), "not both"),
        (lambda m: m.predict_dist(X, latent=True, noise=1), "not both"),
        (lambda m: m.predict_dist(X, noise=[1, 2]), "each of the 30 rows"),
        (lambda m: m.log_marginal_likelihood([1.0]), "RBF.lengthscale"),
        (lambda m: m.sample_prior(X, 0), "n_samples"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(InputError, match=message):
        call(textbook().fit(X, Y))


def test_one_wild_input_cell_does_not_cost_its_column():
    rng = np.random.default_rng(0)
    X = rng.random((250, 2))
    f = np.sin(6 * X[:, 0]) + X[:, 1] ** 2
    X[0, 0] = -9999
    model = GPRegressor().fit(X[:150], f[:150] + 0.1 * rng.normal(size=150))
    assert np.sqrt(np.mean((model.predict(X[150:]) - f[150:]) ** 2)) < 0.12


def test_one_wild_target_is_named():
    x = np.linspace(0, 1, 60)
    y = np.where(np.arange(60) == 20, -9999, np.sin(6 * x))
    said = {f["code"]: f["text"] for f in GPRegressor().fit(x, y).summary().to_dict()["verdict"]}
    assert "-9999" in said["wild_row"]


def test_a_skewed_target_with_many_zeros_keeps_its_mean():
    rng = np.random.default_rng(0)
    X = rng.random((200, 3))
    y = np.exp(3 * X[:, 0] + rng.normal(size=200)) * (rng.random(200) > 0.2)
    assert GPRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.1)
