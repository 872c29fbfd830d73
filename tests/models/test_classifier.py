"""GPClassifier as its users see it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from oracles import mixed, smooth
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import covary
from covary import CovaryWarning, GPClassifier, InputError


def labelled(classes=2, rows=60):
    X, y = smooth(rows)
    noisy = y + 0.2 * np.random.default_rng(1).standard_normal(rows)
    return X, np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), noisy)


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@parametrize_with_checks(
    [GPClassifier()], expected_failed_checks=lambda _: {"check_fit1d": "A 1-D X is one column"}
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_a_raw_table_of_three_classes():
    X, y = load_iris(return_X_y=True)
    model = GPClassifier().fit(X[::2], y[::2])
    probabilities = model.predict_proba(X[1::2])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert log_loss(y[1::2], probabilities) < 0.2
    assert model.predict_dist(X, latent=True).var.shape == (150, 3)


@pytest.mark.parametrize(
    "names",
    [
        np.array(["no", "yes"]),
        np.array([False, True]),
        np.array([-1.5, 2.5]),
        np.array([3, "x"], dtype=object),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
    ],
)
def test_labels_of_any_type_come_back(names, tmp_path):
    X, y = labelled()
    model = GPClassifier(hyperparameters="fixed").fit(X, names[y])
    model.save(tmp_path / "m")
    expected = GPClassifier(hyperparameters="fixed").fit(X, y).predict(X)
    for each in (model, covary.load(tmp_path / "m")):
        assert_array_equal(each.predict(X), names[expected], strict=True)


@pytest.mark.parametrize("classes", [2, 3])
def test_units_and_the_names_of_classes_change_nothing(classes):
    X, y = labelled(classes)
    moved = X * [1e8, 1e-8] + [1e9, 0]
    first, second = GPClassifier().fit(X, y), GPClassifier().fit(moved, -y)
    assert_allclose(second.predict_proba(moved)[:, ::-1], first.predict_proba(X), atol=1e-4)


def test_ordinal_classes_follow_their_own_order():
    X, y = labelled(3)
    order = ["low", "middle", "high"]
    named = pd.Categorical.from_codes(y, order, ordered=True)
    model, numbered = (GPClassifier(likelihood="ordinal").fit(X, each) for each in (named, y))
    assert model.classes_.tolist() == sorted(order)
    assert_allclose(model.predict_proba(X), numbered.predict_proba(X)[:, [2, 0, 1]])
    with pytest.raises(InputError, match="order of 'high', 'low', 'middle' is not known"):
        model.fit(X, list(named))


@pytest.mark.parametrize("classes", [2, 3])
def test_empty_cells_and_labels(classes):
    X, y = mixed(90)
    labels = pd.qcut(y, classes, labels=list("abc"[:classes])).astype(object)
    labels[:2], X.loc[5, "dose"] = [None, " "], np.nan
    with pytest.warns(CovaryWarning, match="Left out 2 of 90"):
        model = GPClassifier().fit(X, labels)
    blind = X.assign(dose=np.nan)
    sure, unsure = (model.predict_proba(each).max(axis=1).mean() for each in (X, blind))
    assert unsure < sure


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (3, {}),
        (3, {"inference": "laplace"}),
        (3, {"likelihood": "ordinal"}),
        (2, {"likelihood": "hinge"}),
    ],
)
def test_save_update_summary_and_plot(classes, settings, tmp_path):
    X, y = labelled(classes)
    model = GPClassifier(**settings).fit(X[:50], y[:50])
    model.save(tmp_path / "m")
    for copy in (covary.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.decision_function(X), model.decision_function(X), atol=1e-8)
        assert str(copy.summary()) == str(model.summary())
    assert sum(model.update(X[50:], y[50:]).summary().to_dict()["classes"].values()) == 60
    assert model.score(X, y) > 0.75
    pyplot.close(model.plot())
    pyplot.close(GPClassifier(**settings).fit(X[:, 0], y).plot())


def test_an_update_is_a_fit_at_the_same_hyperparameters():
    X, y = labelled(3)
    model = GPClassifier("RBF(variance=9)", mean="zero", hyperparameters="fixed")
    whole = model.fit(X, y).predict_proba(X)
    assert_allclose(
        model.fit(X[:40], y[:40]).update(X[40:], y[40:]).predict_proba(X), whole, atol=1e-5
    )
    with pytest.raises(InputError, match="knows only 0, 1, 2"):
        model.update(X[:1], [7])


@pytest.mark.parametrize("seed", range(2))
def test_a_fine_pattern_in_two_of_five_columns(seed):
    X = np.random.default_rng(seed).random((900, 5))
    y = np.sin(15 * X[:, 0]) * np.sin(15 * X[:, 1]) > 0
    assert GPClassifier().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


@pytest.mark.parametrize("seed", [0, 2])
def test_noisy_labels_in_many_columns_are_not_overfitted(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4000, 12))
    y = rng.random(len(X)) < expit(0.6 * X[:, 0] - 0.4 * X[:, 1] - 1)
    ours, line = (
        log_loss(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:]))
        for model in (GPClassifier(), LogisticRegression(alpha=20))
    )
    assert ours < line + 0.005


def test_the_verdict_on_noise_and_on_a_ring():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    for y, code in [(rng.random(150) < 0.4, "no_better_than_mean"), ((X**2).sum(1) > 1.4, "skill")]:
        assert GPClassifier().fit(X, y).summary().verdict[0].code == code


@pytest.mark.parametrize(
    ("settings", "classes", "message"),
    [
        ({}, 1, "1 class"),
        ({"likelihood": "probit"}, 3, "for two classes"),
        ({"likelihood": "poisson"}, 2, "Use GPRegressor"),
        ({"solver": "vecchia"}, 2, "Choose from 'dense', 'statespace', 'inducing'"),
        ({"solver": "inducing", "inference": "ep"}, 2, "does not work"),
        ({"likelihood": "hinge", "inference": "ep"}, 2, "does not work with the hinge"),
    ],
)
def test_what_is_refused(settings, classes, message):
    with pytest.raises(InputError, match=message):
        GPClassifier(**settings).fit(*labelled(classes))
