import numpy as np
import pytest

from covary.numerics.spectrum import likely_periods


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-8, 0), (3600, 1.7e9)])
def test_periods_come_strongest_first_despite_a_trend(even, unit, origin):
    rng = np.random.default_rng(0)
    t = rng.permutation(300.0 + np.arange(300)) if even else rng.uniform(0, 300, 300)
    y = 2 * np.sin(2 * np.pi * t / 7) + np.sin(2 * np.pi * t / 30.4) + 0.1 * t
    assert likely_periods(origin + unit * t, y, 2) / unit == pytest.approx([7, 30.4], rel=0.01)


@pytest.mark.parametrize(
    "t", [[1.0], [2.0] * 9, [0, 1, 2.0], np.arange(20.0), [0, 1e-18, 2e-18, 3e-18, 4e-18, 1]]
)
@pytest.mark.filterwarnings("error")
def test_a_series_without_cycles_still_gives_periods(t):
    periods = likely_periods(np.array(t), np.zeros(len(t)), 3)
    assert periods.shape == (3,) and np.isfinite(periods).all() and (periods > 0).all()
