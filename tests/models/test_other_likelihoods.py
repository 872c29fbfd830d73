"""GPRegressor with counts, outliers, changing noise and the rest."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from oracles import assert_same
from scipy import stats
from targets import LIKELIHOODS, held, table

import covary
from covary import Fixed, GPRegressor, InputError
from covary.likelihoods import Likelihood, NegativeBinomial, Poisson, StudentT
from covary.parameters import parameter

OTHERS = sorted({*LIKELIHOODS} - {"gaussian", "softmax"})


def wave(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, rows)
    return x, np.sin(x), rng


@pytest.mark.parametrize("name", OTHERS)
def test_the_defaults_recover_the_function(name, tmp_path):
    x, y, facts = table(name, 400 if name in ("logit", "probit") else 120)  # a label tells little
    model = GPRegressor(likelihood=name).fit(x, y, **facts)
    latent = model.predict_dist(x, latent=True)
    assert np.corrcoef(latent.mean, np.sin(x))[0, 1] > 0.9
    lower, upper = model.loo().interval(0.95)
    assert ((lower <= y) & (y <= upper))[facts.get("censored", 0 * y) == 0].mean() > 0.88
    model.save(tmp_path / "m")
    assert_same(covary.load(tmp_path / "m").predict_dist(x[:9]), model.predict_dist(x[:9]))
    assert "Likelihood" in str(model.summary())


@pytest.mark.parametrize("name", ["poisson", "heteroscedastic", "censored"])
def test_plots(name):
    pyplot.close(held(name)[0].plot())


@pytest.mark.parametrize("name", ["poisson", "heteroscedastic", "censored"])
def test_an_update_is_a_fit_at_the_same_hyperparameters(name):
    model, x, y, facts = held(name, mean="zero")
    whole = model.predict_dist(x)
    model.fit(x[:20], y[:20], **{k: v[:20] for k, v in facts.items()})
    model.update(x[20:], y[20:], **{k: v[20:] for k, v in facts.items()})
    assert_same(model.predict_dist(x), whole, 1e-5)


def test_draws_of_the_latent_values_are_saved_and_renewed(tmp_path):
    model, x, y, facts = held("poisson", "mcmc")
    model.save(tmp_path / "m")
    assert_allclose(covary.load(tmp_path / "m").predict(x), model.predict(x))
    before = model.predict_dist(x, latent=True).std.mean()
    assert model.update(x, y, **facts).predict_dist(x, latent=True).std.mean() < before


def test_leave_one_out_is_near_a_refit():
    model, x, y, _ = held("gamma", "ep", mean="zero")
    left_out = model.loo().log_prob(y)[0]
    assert_allclose(model.fit(x[1:], y[1:]).predict_dist(x[:1]).log_prob(y[0]), left_out, atol=0.02)


@pytest.mark.parametrize(("dispersion", "kind"), [(1e-9, Poisson), (0.4, NegativeBinomial)])
def test_count_lets_the_evidence_choose(dispersion, kind):
    x, f, rng = wave()
    y = rng.poisson(10 * np.exp(f) * rng.gamma(1 / dispersion, dispersion, len(x)))
    assert type(GPRegressor(likelihood="count").fit(x, y).likelihood_) is kind


def test_a_fine_pattern_of_counts_is_not_taken_for_dispersion():
    rng = np.random.default_rng(0)
    X = rng.random((900, 5))
    f = 1 + 1.5 * np.sin(15 * X[:, 0]) * np.sin(15 * X[:, 1])
    model = GPRegressor(likelihood="count").fit(X[:500], rng.poisson(np.exp(f[:500])))
    assert np.corrcoef(model.predict_dist(X[500:], latent=True).mean, f[500:])[0, 1] > 0.85


def test_exposure_scales_the_mean_and_its_unit_changes_nothing():
    x, y, facts = table("poisson", 60)
    hours, seconds = (
        GPRegressor(likelihood="count").fit(x, y, exposure=k * facts["exposure"]) for k in (1, 3600)
    )
    assert_same(seconds.predict_dist(x, exposure=7200), hours.predict_dist(x, exposure=2), 1e-5)
    assert_allclose(hours.predict_dist(x, exposure=2).mean, 2 * hours.predict(x))


def test_a_total_of_counts_is_a_count():
    model, x, _, _ = held("negative_binomial")
    dist = model.predict_dist(x[:6])
    total, draws = dist.linear(np.ones(6)), dist.sample(20_000).sum(axis=1)
    assert_allclose([total.mean[0], total.std[0]], [draws.mean(), draws.std()], rtol=0.04)
    assert total.quantile(0.3) % 1 == 0


@pytest.mark.parametrize("name", ["student_t", "laplace", "heteroscedastic"])
def test_units_change_nothing(name):
    x, y, _ = table(name, 40)
    plain, scaled = (
        GPRegressor(likelihood=name).fit(x, v).predict_dist(x) for v in (y, 1e8 * y + 1e10)
    )
    assert_allclose((scaled.mean - 1e10) / 1e8, plain.mean, atol=1e-3)
    assert_allclose(scaled.std / 1e8, plain.std, rtol=1e-3)


@pytest.mark.parametrize("name", ["count", "gamma", "student_t", "heteroscedastic", "laplace"])
@pytest.mark.parametrize("rows", [1, 12])
def test_a_constant_target(name, rows):
    dist = GPRegressor(likelihood=name).fit(np.arange(rows), np.full(rows, 3.0)).predict_dist([0])
    lower, upper = dist.interval()
    assert lower <= 3 <= upper and np.isfinite(dist.std)


def test_counts_that_are_all_zero():
    assert GPRegressor(likelihood="count").fit(np.arange(30), np.zeros(30)).predict([3]) < 0.2


@pytest.mark.parametrize("dispersion", [1e-9, 0.3])
def test_the_mean_within_a_run_of_zeros_is_small(dispersion):
    x, _, rng = wave(80)
    y = rng.poisson(500 * (x > 3) * rng.gamma(1 / dispersion, dispersion, len(x)))
    mean = GPRegressor(likelihood="count").fit(x, y).predict(x)
    assert np.median(mean[x < 3]) < 0.5
    assert_allclose(mean.sum(), y.sum(), rtol=0.2)


def test_knowing_the_exposure_is_no_skill():
    x, _, rng = wave(100)
    exposure = rng.uniform(0.1, 20, len(x))
    model = GPRegressor(likelihood="count").fit(x, rng.poisson(3 * exposure), exposure=exposure)
    assert model.summary().verdict[0].code == "no_better_than_mean"


def test_changing_noise_that_is_none_in_places():
    x, f, rng = wave(80)
    y = np.maximum(f, 0) * (1 + 0.3 * rng.standard_normal(len(x)))
    dist = GPRegressor(likelihood="heteroscedastic").fit(x, y).predict_dist([1.6, 4.7])
    assert_allclose(dist.mean, [1, 0], atol=0.2)
    assert 0.2 < dist.std[0] < 0.6 and dist.std[1] < 0.02


@pytest.mark.parametrize("name", ["student_t", "laplace"])
def test_a_narrow_peak_is_not_taken_for_outliers(name):
    x, _, rng = wave()
    y = 50 * np.exp(-((x - 3) ** 2) / 0.03) + 0.3 * rng.standard_normal(len(x))
    assert_allclose(GPRegressor(likelihood=name).fit(x, y).predict([3.0]), 50, atol=2)


def test_student_t_converges_where_rows_turn_from_outliers_to_signal():
    x, _, rng = wave(60)
    y = np.exp(1.5 * x) + rng.standard_normal(len(x))
    assert_allclose(GPRegressor(likelihood="student_t").fit(x, y).predict(x), y, atol=20)


def test_gross_outliers_leave_student_t_alone():
    x, f, rng = wave()
    y = f + 0.1 * rng.standard_normal(len(x))
    dirty = y + (np.arange(len(x)) < 10) * 1e4
    clean, robust = GPRegressor().fit(x, y), GPRegressor(likelihood="student_t").fit(x, dirty)
    assert np.std(robust.predict(x) - f) < 1.5 * np.std(clean.predict(x) - f)


def test_censoring_takes_the_bias_out():
    x, f, rng = wave()
    y = f + 0.3 * rng.standard_normal(len(x))
    model = GPRegressor().fit(x, np.minimum(y, 0.6), censored=np.where(y > 0.6, "right", ""))
    assert_allclose(model.predict([np.pi / 2]), 1, atol=0.2)


@pytest.mark.parametrize("seed", [1, 4])
def test_heavy_censoring_misleads_neither_the_fit_nor_its_verdict(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 400)
    y = 0.3 * np.sin(x) + rng.standard_normal(len(x))
    model = GPRegressor().fit(x, np.minimum(y, -0.9), censored=y > -0.9)
    assert_allclose(model.likelihood_.noise, 1, rtol=0.3)
    assert [finding.code for finding in model.summary().verdict][1:] == [
        "calibrated",
        "censored_rows",
    ]


@pytest.mark.parametrize("inference", ["ep", "laplace", "variational"])
def test_a_likelihood_of_ones_own(inference, tmp_path):
    class Weibull(Likelihood):
        shape: float = parameter()

        def observation(self, f):
            return stats.weibull_min(self.shape, scale=np.exp(f))

    x, f, rng = wave(80)
    model = GPRegressor("RBF()", likelihood=Weibull(), inference=inference, hyperparameters="map")
    model.fit(x, 500 * np.exp(f) * rng.weibull(3, len(x))).save(tmp_path / "m")
    assert_allclose(model.likelihood_.shape, 3, rtol=0.25)
    assert_same(covary.load(tmp_path / "m").predict_dist(x[:3]), model.predict_dist(x[:3]))


def test_held_parameters_stay():
    x, y, _ = table("student_t")
    model = GPRegressor(likelihood=StudentT(dof=Fixed(5)), noise=0.2).fit(x, y)
    assert (model.likelihood_.dof, model.noise_) == (5, 0.2)


def test_a_long_series_takes_state_space():
    x, f, rng = wave(3000)
    model = GPRegressor(likelihood="count").fit(x, rng.poisson(np.exp(f)))
    assert model.solver_ == "statespace"
    assert_allclose(model.predict(x), np.exp(f), rtol=0.25)


@pytest.mark.parametrize(
    ("noise", "code"),
    [
        (lambda x, f, rng: f + 0.2 * rng.standard_normal(len(x)), None),
        (lambda x, f, rng: f + 0.1 * rng.standard_t(1.5, len(x)), "try_student_t"),
        (lambda x, f, rng: f + 0.02 * (1 + x * x) * rng.normal(size=len(x)), "try_heteroscedastic"),
        (lambda x, f, rng: rng.poisson(np.exp(f)), "try_count"),
    ],
)
def test_the_summary_names_a_better_likelihood(noise, code):
    x, f, rng = wave()
    codes = [finding.code for finding in GPRegressor().fit(x, noise(x, f, rng)).summary().verdict]
    assert [c for c in codes if c.startswith("try_")] == [code] * bool(code)


@pytest.mark.parametrize(
    ("settings", "y", "facts", "message"),
    [
        ({"likelihood": "count"}, [1, 2.5, 3], {}, "is 2.5 in row 1.*whole numbers"),
        ({"likelihood": "gamma"}, [1, 0, 3], {}, "is 0 in row 1.*above 0"),
        ({"likelihood": "binomial"}, [1, 5, 3], {"trials": 4}, "row 1.*trials"),
        ({"likelihood": "count"}, [1, 2, 3], {"exposure": [1, 0, 1]}, "exposure is 0.0 in row 1"),
        ({}, [1, 2, 3], {"censored": "left"}, "Every row is censored on the left"),
        ({}, [1, 2, 3], {"exposure": 2}, "no meaning for the gaussian"),
        ({"likelihood": "count"}, [1, 2, 3], {"noise": 0.1}, "Known variances"),
        ({"likelihood": "count", "noise": 1}, [1, 2, 3], {}, "takes no noise"),
        ({"likelihood": "student_t", "inference": "ep"}, [1, 2, 3], {}, "'variational', 'mcmc'"),
        ({"likelihood": "gamma", "warp": "log"}, [1, 2, 3], {}, "for normal noise"),
    ],
)
def test_what_is_refused(settings, y, facts, message):
    with pytest.raises(InputError, match=message):
        GPRegressor(**settings).fit([0, 1, 2], y, **facts)
