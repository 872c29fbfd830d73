import numpy as np
import pandas as pd
import pytest

from covary.forecasting.clock import Clock
from covary.models.timeline import joined, zone_of
from covary.tables.schema import Schema


def clock_of(times):
    table = joined(times, None)
    schema, points = Schema.learn(table, mark_gaps=False)
    return Clock.learn(schema.inputs[0], points[0], zone_of(table.iloc[:, 0])), points[0]


@pytest.mark.parametrize(
    ("start", "frequency", "zone", "known"),
    [
        ("2019-01-01", "MS", None, 30),
        ("2019-01-31", "ME", None, 26),  # stops on 28 February
        ("2019-01-01", "BME", None, 31),
        ("2019-01-01", "BMS", None, 31),
        ("2019-01-01", "QE", None, 9),
        ("2000-01-01", "YS", None, 8),
        ("2020-01-01", "28D", None, 5),
        ("2020-01-01", "W-MON", None, 20),
        ("2020-01-01", "B", None, 33),
        ("2020-01-01", "bh", None, 130),
        ("2020-01-01", "15min", None, 200),
        ("2020-01-01", "250ms", None, 50),
        ("2024-03-01", "D", "Europe/Paris", 25),
        ("2024-03-01", "B", "America/New_York", 30),
        ("2022-01-01", "MS", "Europe/Paris", 15),
        ("2024-10-25", "h", "Europe/Paris", 40),
        ("2024-03-29", "h", "Europe/Paris", 40),
        ("2024-03-20", "h", "Europe/Paris", 400),
    ],
)
def test_the_next_steps_follow_the_calendar(start, frequency, zone, known):
    times = pd.date_range(start, periods=known + 20, freq=frequency, tz=zone)
    clock, past = clock_of(times[:known])
    assert list(clock.labels(clock.following(20, past.max()))) == list(times[known:])


def test_gaps_and_ties_leave_the_step_alone():
    months = pd.date_range("2010-01-01", periods=40, freq="MS")
    kept = np.r_[0:10, 9, 15:25, 27, 29:40]
    clock, past = clock_of(months[kept])
    np.testing.assert_allclose(clock.positions(past), kept - 39, atol=1e-9)
    assert clock.calendar == {"year": 12}


def test_a_working_week_has_five_steps():
    clock, past = clock_of(pd.bdate_range("2024-01-01", periods=50).delete([7, 22]))
    assert clock.calendar["week"] == 5
    assert np.ptp(clock.positions(past)) == 49


def test_the_hour_of_day_survives_a_change_of_the_clocks():
    hours = pd.date_range("2024-03-28", periods=200, freq="h", tz="Europe/Paris")
    clock, past = clock_of(hours)
    assert np.ptp((clock.positions(past) - hours.hour.to_numpy()) % 24) == 0


def test_rounded_and_uneven_numbers():
    clock, _ = clock_of((1990 + np.arange(100) / 12).round(3))
    assert clock.regular
    assert clock.step == pytest.approx(1 / 12, rel=1e-4)
    clock, _ = clock_of(np.random.default_rng(0).uniform(0, 200, 100))
    assert not clock.regular
    assert clock.step == pytest.approx(2, rel=0.1)
