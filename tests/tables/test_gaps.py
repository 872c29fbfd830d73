import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import smooth

from covary import GPRegressor
from covary.tables.gaps import Imputer


def test_a_gap_gets_the_conditional_normal():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4, 4)) @ rng.standard_normal((4, 500)) + 10
    imputer, empty = Imputer.learn(X, np.ones(4, dtype=bool)), rng.random((4, 30)) < 0.4
    C = np.linalg.inv(imputer.precision) * np.outer(imputer.scale, imputer.scale)
    assert_allclose(C, np.cov(X), rtol=0.02)
    filled = imputer.fill(np.where(empty, np.nan, X[:, :30]))
    assert_array_equal(filled.X[~empty], X[:, :30][~empty])
    for row, doubt in zip(filled.rows, filled.doubt.T, strict=True):
        gap, seen = empty[:, row], ~empty[:, row]
        gain = C[gap][:, seen] @ np.linalg.inv(C[seen][:, seen])
        guess = imputer.mean[gap] + gain @ (X[:, row] - imputer.mean)[seen]
        assert_allclose(filled.X[gap, row], guess)
        assert_allclose(doubt[gap] ** 2, np.diag(C[gap][:, gap] - gain @ C[seen][:, gap]))


def test_a_very_wide_table_is_filled_with_means():
    X = np.random.default_rng(0).random((400, 5))
    filled = Imputer.learn(X, np.ones(400, dtype=bool)).fill(np.full((400, 1), np.nan))
    assert_allclose(filled.X[:, 0], X.mean(axis=1))


@pytest.mark.parametrize("settings", [{}, {"kernel": "RBF", "mean": "linear"}])
def test_rows_with_gaps_are_kept_and_their_doubt_is_in_the_error_bars(settings):
    (X, y), (X_new, y_new) = smooth(100), smooth(400, seed=1)
    X[::5, 0] = X_new[:200, 0] = np.nan
    model = GPRegressor(**settings).fit(X[:90], y[:90]).update(X[90:], y[90:])
    assert len(model.loo()) == 100 and model.n_dropped_ == 0
    dist = model.predict_dist(X_new)
    assert dist.std[200:].mean() < 0.15 and dist.std[:200].mean() > 0.5
    assert np.mean(np.abs(y_new - dist.mean)[:200] < 2 * dist.std[:200]) > 0.9


def test_emptiness_that_says_something_is_learned():
    X, y = smooth(80)
    X[:20, 0], y[:20] = np.nan, 10 + y[:20] / 10
    assert_allclose(GPRegressor().fit(X, y).predict([[np.nan, 2]]), 10.4, atol=0.5)
