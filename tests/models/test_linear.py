import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import covary
from covary import BayesianLinearRegression, CovaryWarning, GPRegressor, InputError
from covary.inference.linear_evidence import LinearEvidence
from covary.kernels import Linear

pytestmark = pytest.mark.filterwarnings("ignore:Column .* far outside")


def textbook(**settings):
    return BayesianLinearRegression(**{"fit_intercept": False, "standardize": False} | settings)


def data(n=40, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n, d))
    return X, 2 + X @ rng.normal(size=d) + rng.normal(0, 0.5, n)


def table(n=60):
    rng = np.random.default_rng(1)
    day, shop = np.sort(rng.choice(900, n, replace=False)), np.repeat(["c", "a", "b"], n // 3)
    X = pd.DataFrame({"shop": shop, "price": rng.normal(50, 5, n)})
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    y = 0.02 * day - X.price + 6 * (shop == "a") + rng.normal(size=n)
    return X, y.rename("sales")


def assert_same(model, other, X, X_other=None, rtol=1e-6):
    ours, theirs = model.predict_dist(X), other.predict_dist(X if X_other is None else X_other)
    assert_allclose((ours.mean - theirs.mean) / theirs.std, 0, atol=rtol)
    assert_allclose(ours.std, theirs.std, rtol=rtol)


def test_posterior_from_one_row():
    model = textbook(noise=1.0, prior_variance=1.0).fit([[1, 0]], [1])
    assert_allclose(model.coef_cov_, np.diag([0.5, 1]), atol=1e-14)
    assert_allclose(model.coef_, [0.5, 0], atol=1e-14)
    assert (model.intercept_, model.noise_, model.prior_variance_) == (0, 1, 1)


def test_the_intercept_is_not_taken_as_known():
    X, y = data()
    model = BayesianLinearRegression(noise=0.3).fit(X, y)
    assert_allclose(model.predict_dist([X.mean(axis=0)]).var, 0.3 * (1 + 1 / len(y)))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("form", ["number", "vector", "matrix"])
@pytest.mark.parametrize(("n", "d", "degree"), [(30, 3, 1), (4, 7, 1), (30, 2, 3)])
def test_against_brute_force(n, d, degree, form, intercept):
    (X, y), X_new = data(n, d), data(5, d, seed=1)[0]
    expand = PolynomialFeatures(degree, include_bias=False).fit(X).transform
    F, F_new = expand(X), expand(X_new)
    p, rng = F.shape[1], np.random.default_rng(2)
    m0, B, v = rng.normal(size=p), rng.normal(size=(p, p)), rng.uniform(1, 2, p)
    dense = B @ B.T + np.eye(p)
    given, S0 = {"number": (2, 2 * np.eye(p)), "vector": (v, np.diag(v))}.get(form, (dense, dense))
    model = BayesianLinearRegression(
        degree, noise=0.3, prior_mean=m0, prior_variance=given, fit_intercept=intercept
    ).fit(X, y)

    G, G_new = (np.c_[A, np.ones((len(A), int(intercept)))] for A in (F, F_new))
    P0 = np.pad(np.linalg.inv(S0), (0, int(intercept)))
    S = np.linalg.inv(P0 + G.T @ G / 0.3)
    m = S @ (P0[:, :p] @ m0 + G.T @ y / 0.3)
    assert_allclose(model.coef_, m[:p], atol=1e-8)
    assert_allclose(model.intercept_, m[p:].sum(), atol=1e-8)
    assert_allclose(model.coef_cov_, S[:p, :p], atol=1e-8)
    cov, A = G_new @ S @ G_new.T, rng.normal(size=(2, 5))
    assert_allclose(model.predict(X_new), G_new @ m, atol=1e-8)
    assert_allclose(model.predict_dist(X_new).mean, G_new @ m, atol=1e-8)
    assert_allclose(model.predict_dist(X_new, latent=True).cov, cov, atol=1e-8)
    assert_allclose(model.predict_dist(X_new).linear(A).cov, A @ (cov + 0.3 * np.eye(5)) @ A.T)

    vague = 1e7 * intercept
    marginal = multivariate_normal(F @ m0, F @ S0 @ F.T + 0.3 * np.eye(n) + vague)
    expected = marginal.logpdf(y) + (np.log(2 * np.pi * vague) / 2 if intercept else 0)
    assert_allclose(model.log_marginal_likelihood_value_, expected, atol=1e-4)


def test_ridge_is_the_mode():
    X, y = data()
    model, ridge = BayesianLinearRegression(noise=2, prior_variance=0.1), Ridge(alpha=20)
    assert_allclose(model.fit(X, y).coef_, ridge.fit(X, y).coef_)
    assert_allclose(model.intercept_, ridge.intercept_)


@pytest.mark.parametrize("mean", ["zero", "constant"])
def test_a_gp_with_the_linear_kernel_is_this_model(mean):
    X, y = data()
    gp = GPRegressor(Linear(variance=2), mean=mean, noise=0.3, hyperparameters="fixed").fit(X, y)
    model = textbook(noise=0.3, prior_variance=2, fit_intercept=mean == "constant").fit(X, y)
    assert_same(model, gp, data(seed=1)[0])
    if mean == "zero":
        assert_allclose(model.log_marginal_likelihood_value_, gp.log_marginal_likelihood_value_)


@pytest.mark.parametrize("given", [{}, {"noise": 3.0}, {"prior_variance": 0.2}])
def test_what_is_left_out_maximises_the_evidence(given):
    X, y = data()
    model = textbook(**given).fit(X, y)
    best = {"noise": model.noise_, "prior_variance": model.prior_variance_}
    assert best == best | given
    for name in best.keys() - given.keys():
        for factor in (0.999, 1.001):
            near = textbook(**best | {name: factor * best[name]}).fit(X, y)
            assert near.log_marginal_likelihood_value_ < model.log_marginal_likelihood_value_


@pytest.mark.parametrize(("square", "far"), [(15.0, False), (40.0, True)])
def test_the_higher_of_two_modes_is_found(square, far):
    evidence = LinearEvidence(np.array([1e8, 1]), np.array([50, square]), 9, 11, 1, 1.0, None)
    strengths = np.logspace(-12, 6, 20_000)
    values = evidence.value(np.ones_like(strengths), strengths)
    assert np.count_nonzero(np.diff(np.sign(np.diff(values))) < 0) == 2
    assert evidence.value(*evidence.maximum()) >= values.max()
    assert (evidence.maximum()[1] > 1) == far


@pytest.mark.parametrize("degree", [1, 2])
def test_the_learned_variances_can_be_given_back(degree):
    X, y = table()
    model = BayesianLinearRegression(degree, hyperparameters="ml").fit(X, y)
    again = BayesianLinearRegression(
        degree, noise=model.noise_, prior_variance=model.prior_variance_
    )
    assert_same(again.fit(X, y), model, X)
    assert_allclose(again.log_marginal_likelihood_value_, model.log_marginal_likelihood_value_)


@pytest.mark.parametrize(("n", "d"), [(5, 1), (8, 5), (15, 30)])
def test_intervals_hold_with_few_rows(n, d):
    ranks = []
    for seed in range(120):
        X, y = data(n + 30, d, seed)
        ranks.append(BayesianLinearRegression().fit(X[:n], y[:n]).predict_dist(X[n:]).cdf(y[n:]))
    assert 0.92 < np.mean(np.abs(np.array(ranks) - 0.5) < 0.475) < 0.98


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 2000), (60, 1.7e9)])
def test_units_and_origin_change_nothing(degree, scale, shift):
    X, y = data(d=2)
    moved = X * [scale, 1] + [shift, 0]
    model = BayesianLinearRegression(degree).fit(X, y)
    assert_same(BayesianLinearRegression(degree).fit(moved, y), model, moved, X)
    rescaled = BayesianLinearRegression(degree).fit(X, scale * y + shift).predict_dist(X)
    assert_allclose((rescaled.mean - shift) / scale, model.predict(X), atol=1e-6)
    assert_allclose(rescaled.std / scale, model.predict_dist(X).std, rtol=1e-6)


def test_a_cubic_in_years_keeps_its_digits():
    year = np.arange(2000.0, 2021)
    model = BayesianLinearRegression(3).fit(year, (year - 2005) ** 3)
    assert_allclose(model.predict([2022]), 17**3, rtol=1e-9)
    assert_allclose(model.coef_, [3 * 2005**2, -3 * 2005, 1], rtol=1e-9)
    assert_allclose(model.intercept_, -(2005**3), rtol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"degree": 2}, {"noise": 1}, {"prior_variance": 1}])
@pytest.mark.parametrize(("n", "level"), [(1, 0.1), (2, 0.1), (20, 0.1), (20, 0)])
def test_a_constant_target(n, level, settings):
    model = BayesianLinearRegression(**settings).fit(data(n)[0], np.full(n, level))
    predicted = model.predict_dist(data(seed=1)[0])
    assert_allclose(predicted.mean, level)
    assert np.isfinite([*predicted.interval(), predicted.std]).all()
    assert np.isfinite([model.log_marginal_likelihood_value_, *model.coef_cov_.ravel()]).all()
    assert str(model.summary())


def test_constant_and_collinear_columns():
    X, y = data()
    model, padded = BayesianLinearRegression(2).fit(X, y), np.c_[X, np.full(len(y), 0.1)]
    assert_same(BayesianLinearRegression(2).fit(padded, y), model, padded, X)
    twins = BayesianLinearRegression().fit(np.c_[X, X[:, 0]], y)
    assert_allclose(twins.coef_[0], twins.coef_[3])
    agree, differ = twins.predict_dist([[1, 1, 1, 1], [2, 1, 1, 0]], latent=True).std
    assert differ > 3 * agree


@pytest.mark.parametrize("intercept", [False, True])
def test_rounding_in_collinear_features_is_not_fitted(intercept):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = data(rng.integers(12, 300), 2, seed)
        labels = np.eye(3)[rng.integers(3, size=len(y))]
        X = np.c_[X, X @ rng.normal(size=(2, 3)), labels, np.full(len(y), 7.0)]
        X *= 10.0 ** rng.integers(-2, 3, X.shape[1])
        for standardize in (False, True):
            model = BayesianLinearRegression(fit_intercept=intercept, standardize=standardize)
            assert model.fit(X, y).noise_ > 0.02


@pytest.mark.parametrize("settings", [{}, {"degree": 3}, {"degree": 2, "prior_variance": 0.5}])
def test_batches_give_the_posterior_of_one_fit(settings):
    X, y = table()
    whole, parts = (BayesianLinearRegression(**settings) for _ in range(2))
    for rows in np.split(np.arange(len(y)), [1, 2, 15, 41]):
        parts.partial_fit(X.iloc[rows], y.iloc[rows])
    assert_same(parts, whole.fit(X, y), X)
    assert_allclose(parts.log_marginal_likelihood_value_, whole.log_marginal_likelihood_value_)
    ours, theirs = (pd.Series(m.coef_, m.feature_names_).sort_index() for m in (parts, whole))
    assert_allclose(ours, theirs, rtol=1e-5)


def test_a_refused_batch_changes_nothing():
    X, y = table()
    model = BayesianLinearRegression(prior_variance=[1, 1, 1]).fit(X[:20], y[:20])
    with pytest.raises(InputError, match="prior_variance"):
        model.partial_fit(X[20:], y[20:])
    with pytest.raises(InputError, match="between batches"):
        model.set_params(degree=2).partial_fit(X[:20], y[:20])
    assert model.n_samples_seen_ == 20


def test_many_rows_are_neither_kept_nor_squared():
    X, y = data(100_000)
    tracemalloc.start()
    model = BayesianLinearRegression(2).fit(X, y)
    predicted = model.predict_dist(X)
    total, draws = predicted.linear(np.ones(len(y))), predicted.sample(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8 and len(pickle.dumps(model)) < 1e5
    assert_allclose(total.mean, y.sum())
    assert_allclose(np.std(draws - predicted.mean), 0.5, rtol=0.02)
    assert_allclose(model.predict_dist(X[-1:]).var, predicted.var[-1])
    parts = BayesianLinearRegression(2).fit(X[:7], y[:7]).partial_fit(X[7:], y[7:])
    assert_allclose(parts.loo().mean, model.loo().mean)


def test_tables():
    X, y = table()
    model = BayesianLinearRegression().fit(X, y)
    assert model.feature_names_ == ["price", "day", "shop=a", "shop=b", "shop=c"]
    assert_allclose(model.coef_[:2], [-1, 0.02], rtol=0.2)
    assert_same(model, model, X, X[["day", "price", "shop"]])
    usual = model.predict_dist(X[:2]).std
    assert (model.predict_dist(X[:2].assign(price=np.nan)).std > 3 * usual).all()
    with pytest.warns(CovaryWarning, match="never saw"):
        new = model.predict_dist(X.iloc[[0, 0, 0]].assign(shop=["x", "x", "z"]), latent=True)
    same, different = new.linear([[1, -1, 0], [1, 0, -1]]).std
    assert same < 1e-6 < usual[0] < different
    assert_allclose(new.sample(4000).std(axis=0), new.std, rtol=0.1)
    gappy = X.assign(price=X.price.mask(X.index % 10 == 0))
    assert BayesianLinearRegression(2).fit(gappy, y).score(X, y) > 0.8
    assert BayesianLinearRegression(2).fit(X[["shop"]], y).feature_names_[0] == "shop=a"


def test_leave_one_out_is_refitting():
    X, y = data(12)
    model = BayesianLinearRegression(noise=0.3, prior_variance=2)
    left_out, refitted = model.fit(X, y).loo(), model.fit(X[1:], y[1:]).predict_dist(X[:1])
    assert_allclose([left_out.mean[:1], left_out.var[:1]], [refitted.mean, refitted.var])


def test_draws():
    X, y = data(10, 2)
    S0 = np.array([[2, 1], [1, 3]])
    model = textbook(noise=1, prior_mean=[1, -1], prior_variance=S0)
    before = model.sample_prior(X[:2], 20_000)
    assert_allclose(model.fit(X, y).sample_prior(X[:2], 20_000), before)
    latent = model.predict_dist(X[:3], latent=True)
    for draws, mean, cov in [
        (before, X[:2] @ [1, -1], X[:2] @ S0 @ X[:2].T),
        (model.sample_coef(20_000, prior=True), [1, -1], S0),
        (model.sample_coef(20_000), model.coef_, model.coef_cov_),
        (latent.sample(20_000), latent.mean, latent.cov),
    ]:
        assert_allclose(draws.mean(axis=0), mean, atol=0.05 * cov.max() ** 0.5)
        assert_allclose(np.cov(draws.T), cov, atol=0.05 * cov.max())


def waves(X):
    return pd.DataFrame({"sin": np.sin(X[:, 0]), "cos": np.cos(X[:, 0])})


def test_features_from_a_function(tmp_path):
    x = np.linspace(0, 6, 30)
    y = 2 * np.sin(x) + 0.01 * np.cos(40 * x)
    model = BayesianLinearRegression(features=waves).fit(x[:9], y[:9]).partial_fit(x[9:], y[9:])
    assert model.feature_names_ == ["sin", "cos"]
    assert_allclose(model.coef_, [2, 0], atol=0.01)
    model.save(tmp_path / "model")
    assert_same(covary.load(tmp_path / "model", features=waves), model, x)
    assert "sin" in str(model.summary())


@pytest.mark.parametrize("settings", [{}, {"degree": 2}, {"prior_variance": np.eye(5)}])
def test_state_is_neither_lost_nor_stale(settings, tmp_path):
    X, y = table()
    model = BayesianLinearRegression(**settings).fit(X, -y).fit(X, y)
    model.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_same(model, BayesianLinearRegression(**settings).fit(X, y), X)
    assert_same(pickle.loads(pickle.dumps(model)), loaded, X)
    assert str(loaded.summary()) == str(model.summary())
    assert_same(loaded.partial_fit(X, y), model.partial_fit(X, y), X)


def test_summary_and_plot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    X, y = table()
    summary = BayesianLinearRegression().fit(X, y).summary()
    assert "shop=a" in str(summary) and "NO BETTER" not in str(summary)
    assert summary.to_dict()["coefficients"][0]["name"] == "price"
    cases = [(X[["day"]], None, 1), (X, None, 2), (X.price.to_numpy(), waves, 1)]
    for inputs, features, panels in cases:
        figure = BayesianLinearRegression(2, features=features).fit(inputs, y).plot()
        assert len(figure.axes) == panels
        pyplot.close(figure)


@pytest.mark.parametrize(
    "settings",
    [
        {"degree": 0},
        {"degree": 1.5},
        {"noise": 0},
        {"noise": "1"},
        {"prior_mean": [1, 2]},
        {"prior_mean": "zero"},
        {"prior_variance": -1},
        {"prior_variance": np.nan},
        {"prior_variance": [1, 2]},
        {"prior_variance": 1 - np.eye(3)},
        {"prior_variance": np.tri(3)},
        {"features": ["x0"]},
        {"features": lambda X: X[:2]},
        {"features": lambda X: X * np.nan},
        {"fit_intercept": "no"},
        {"hyperparameters": "map"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        BayesianLinearRegression(**settings).fit(*data())


def test_features_that_cannot_be_made():
    with pytest.raises(InputError, match="Lower degree"):
        BayesianLinearRegression(10).fit(*data(5, 100))
    with pytest.raises(InputError, match="overflow"):
        BayesianLinearRegression(4).fit([1e90, 2e90, 4e90], [1, 2, 3])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_conventions():
    allowed = dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "A 1-D X is one column.")
    results = check_estimator(
        BayesianLinearRegression(), expected_failed_checks=allowed, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
