"""Checks and explanations of classes, counts, limits and several outputs."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import covary
from covary import GPClassifier, GPRegressor, InputError

QUICK = {"hyperparameters": "map"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_two_classes(rng, tmp_path):
    X = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "idle"])
    y = np.where(rng.random(150) < ndtr(2 * X.a), "yes", "no")
    GPClassifier(**QUICK).fit(X, y).save(tmp_path / "m")
    model = covary.load(tmp_path / "m")
    result = model.check(3)
    assert result.passed and result["observed"].tolist() == list(y)
    assert json.loads(json.dumps(result.to_dict()))["scores"]["model"]["accuracy"] > 0.75
    effect = model.effect("a", [-1, 0, 1])
    truth = ndtr(2 * effect.values)
    assert ((effect.lower < truth) & (truth < effect.upper)).all()
    assert model.importance().to_frame()["clear"].to_dict() == {"a": True, "idle": False}
    timid = LogisticRegression(alpha=1000)
    assert covary.compare({"timid": timid, "gp": model}, X, y, cv=3).best == "gp"
    for figure in (result.plot(), model.plot_map()):
        pyplot.close(figure)


def test_a_classifier_that_believes_noise_is_overconfident(rng):
    x = rng.uniform(size=150)
    model = GPClassifier("RBF(lengthscale=0.004, variance=1e3)", hyperparameters="fixed")
    result = model.fit(x, rng.random(150) < x).check()
    assert not result.passed and "OVERCONFIDENT" in str(result)


@pytest.mark.parametrize("likelihood", ["softmax", "ordinal"])
def test_each_of_three_classes_is_likeliest_in_its_own_stretch(rng, likelihood):
    x = rng.uniform(0, 3, 75)
    y = pd.cut(x + rng.normal(0, 0.2, 75), [-9, 1, 2, 9], labels=["low", "mid", "high"])
    model = GPClassifier(likelihood=likelihood, **QUICK).fit(x, y)
    effect = model.effect(0, [0.4, 1.5, 2.6])
    assert model.classes_[effect.lower.argmax(axis=1)].tolist() == ["low", "mid", "high"]
    np.testing.assert_allclose(effect.mean.sum(axis=1), 1, atol=1e-3)
    assert model.check(2).scores.loc["model", "accuracy"] > 0.7


def test_counts_keep_their_exposure_and_effects_are_rates(rng):
    x, exposure = rng.uniform(0, 6, 90), rng.choice([1, 20], 90)
    y = rng.poisson(exposure * np.exp(np.sin(x)))
    model = GPRegressor(likelihood="poisson", **QUICK).fit(x, y, exposure=exposure)
    result = model.check(3)
    assert result.passed and result.scores.loc["mean", "rmse"] < 0.8 * y.std()
    assert model.check(3, X=x, y=y).to_dict() == result.to_dict()
    with pytest.raises(InputError, match="fitted with exposure="):
        model.check(X=x[1:], y=y[1:])
    effect = model.effect(0, [1.5, 4.5])
    assert (np.abs(effect.mean - np.exp(np.sin(effect.values))) < 3 * effect.std).all()


def test_limits_are_not_taken_for_errors(rng):
    x = rng.uniform(0, 6, 120)
    y = 2 * np.sin(x) + rng.normal(0, 0.3, 120)
    result = GPRegressor(**QUICK).fit(x, np.minimum(y, 1), censored=y > 1).check(3)
    assert result.passed and result.scores.loc["model", "rmse"] < 0.35


def test_several_outputs_are_judged_each_in_its_own_units(rng):
    X = rng.uniform(0, 6, (60, 2))
    Y = pd.DataFrame({"small": np.sin(X[:, 0]), "large": -100 * np.sin(X[:, 0])})
    Y += rng.normal(0, [0.1, 10], Y.shape)
    Y.loc[:19, "small"] = np.nan
    model = GPRegressor(**QUICK).fit(X, Y)
    result = model.check(3)
    assert result.passed and list(result.to_dict()["outputs"]) == ["small", "large"]
    np.testing.assert_array_equal(result["small"]["observed"], Y["small"].dropna())
    sizes = model.importance().to_frame()["importance"]
    assert sizes["large", "x0"] / sizes["small", "x0"] == pytest.approx(100, rel=0.15)
    short = GPRegressor("RBF(lengthscale=Fixed(0.05))", **QUICK)
    assert covary.compare({"short": short, "default": model}, cv=2).best == "default"
    pyplot.close(model.plot_map(output="large"))
