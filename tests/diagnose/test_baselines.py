import numpy as np
import pytest
from scipy import stats

from covary.diagnose import baselines
from covary.diagnose.baselines import linear_baseline, mean_baseline


def test_the_mean_baseline_is_the_textbook_t_prediction():
    y = np.random.default_rng(0).normal(50, 3, 9)
    outcomes = mean_baseline(y)
    for i in range(9):
        rest = np.delete(y, i)
        expected = stats.t(7, rest.mean(), rest.std(ddof=1) * np.sqrt(1 + 1 / 8))
        assert outcomes.error[i] == pytest.approx(y[i] - rest.mean())
        assert outcomes.log_density[i] == pytest.approx(expected.logpdf(y[i]))
        assert outcomes.rank[i] == pytest.approx(expected.cdf(y[i]))


def test_the_linear_baseline_equals_refitting_without_each_row(monkeypatch):
    monkeypatch.setattr(baselines, "_PENALTIES", np.array([0.1]))
    rng = np.random.default_rng(0)
    x, label, y = rng.normal(1e6, 30, 20), np.arange(20) % 3, rng.normal(size=20)
    errors = linear_baseline(np.array([x, label]), np.array([False, True]), y).error
    Z = np.column_stack([np.ones(20), (x - x.mean()) / x.std(), np.eye(3)[label]])
    for i in range(20):
        A, b = np.delete(Z, i, axis=0), np.delete(y, i)
        weights = np.linalg.solve(A.T @ A + np.diag([0, 2, 2, 2, 2]), A.T @ b)
        assert errors[i] == pytest.approx(y[i] - Z[i] @ weights)


def test_among_thousands_of_levels_the_common_ones_count():
    rng = np.random.default_rng(0)
    label = np.concatenate([np.arange(2000) // 2, np.full(500, 5000)]).astype(float)
    y = 10 * (label == 5000) + rng.normal(size=2500)
    assert linear_baseline(label[None], np.array([True]), y).error.std() < 1.1
