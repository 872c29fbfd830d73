import numpy as np

from covary.diagnose.backtest import Backtest, naive
from covary.distributions import Normal
from covary.report.forecast_verdict import backtest_verdict


def test_naive_continues_a_season_with_drift():
    t = np.arange(30.0)
    y = 0.5 * t + t % 4
    np.testing.assert_allclose(naive(t[:20], y[:20], t[20:], 4).mean, y[20:])


def test_naive_averages_rows_that_share_a_time():
    predicted = naive(np.arange(40.0) // 2, np.tile([1.0, 3.0], 20), np.array([20.0]), 1)
    np.testing.assert_allclose([predicted.mean[0], predicted.std[0]], [2, 1], rtol=0.02)


def test_verdict_on_intervals():
    t, y = np.arange(400.0), np.random.default_rng(0).standard_normal(400)

    def codes(std):
        def forecast(seen, rows):
            assert rows.start == seen
            return Normal.independent_rows(np.zeros(20), np.full(20, std**2))

        return [f.code for f in backtest_verdict(Backtest.run(forecast, t, y, 1, 8, 20), "naive")]

    assert codes(1) == ["skill", "calibrated"]
    assert codes(0.4)[1] == "too_narrow"
    assert codes(50) == ["worse_than_naive", "too_wide"]
