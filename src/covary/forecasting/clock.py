"""Between the user's times and positions, which count steps from the last observation.

Dates come and go as days since 1970 in UTC, less the `origin` of their column.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from covary.errors import InputError
from covary.numerics import Array
from covary.numerics.rounding import decimal_places
from covary.tables.schema import Input

YEAR = 365.2425
MONTH = YEAR / 12
_JITTER = 0.1  # of a step: how far from its grid a time may lie
_MONTH_JITTER = 4.0  # days, as between the last working day of a month and its last day
_MONTH = np.timedelta64(1, "M")
_DAY = np.timedelta64(86_400_000_000, "us")
_SPAN = (-719_000, 2_932_000)  # the years 1 to 9999, in days since 1970
_UNITS = {"week": 7.0, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86_400}


@dataclass(frozen=True)
class Clock:
    """Steps follow the wall clock of `zone`, since that is what daily habits follow."""

    column: Input
    unit: Literal["number", "day", "month"]
    last: float  # the latest time, on the wall clock
    step: float  # in `unit`
    regular: bool = True  # the times lie on a grid, with or without gaps
    zone: str | None = None
    local: bool = False  # whether the grid is on the zone's wall clock, or in UTC
    day: int = 0  # of the month; 31 is the last
    working: bool = False  # a month's date moves off the weekend
    slots: tuple[int, ...] = ()  # those steps of a week that count, if not all. The last row is 0

    @classmethod
    def learn(cls, column: Input, times: Array, zone: str | None) -> Clock:
        if column.kind != "date":
            return cls(column, "number", float(times.max()), *_spacing(np.unique(times), False))
        blank = cls(column, "day", 0.0, 1.0, zone=zone)
        readings = [replace(blank, local=local)._on(times) for local in {bool(zone), False}]
        return max(readings, key=lambda clock: (clock.regular, clock.local))

    def _on(self, times: Array) -> Clock:
        wall = np.unique(self._wall(times))
        step, regular = _spacing(wall, True)
        clock = replace(self, last=float(wall[-1]), step=step, regular=regular)
        if np.median(np.diff(wall)) >= 27:
            return clock._monthly(wall) or clock
        week = 7 / step
        if regular and abs(week - round(week)) < 1e-6 and np.ptp(wall) >= 13:
            slots = np.unique(np.rint(clock.positions(times)) % round(week)).astype(int)
            # A slot is closed only if chance would not have left it empty every week.
            weeks = np.ptp(wall) / 7
            missed = max(1 - len(wall) / (len(slots) * weeks), 0.0)
            if len(slots) < round(week) and len(slots) * missed**weeks < 0.01:
                return replace(clock, slots=tuple(slots.tolist()))
        return clock

    def _monthly(self, wall: Array) -> Clock | None:
        days = self.column.dates(wall).day.to_numpy()
        months = np.rint((wall - self.last) / MONTH)
        clocks = [
            replace(self, unit="month", regular=True, day=int(day))
            for day in (np.bincount(days).argmax(), days.max(), days.min(), 31)
        ]
        misses = [np.abs(wall - clock._month_dates(months)) for clock in clocks]
        clock, miss = min(zip(clocks, misses, strict=True), key=lambda pair: pair[1].sum())
        exact = miss.max() < 0.5
        even = np.allclose(np.diff(wall), self.step)  # every 28 or 30 days, say
        if miss.max() > _MONTH_JITTER or (even and not exact) or not np.diff(months).all():
            return None
        working = not exact and bool((self.column.dates(wall).day_of_week < 5).all())
        step = np.gcd.reduce(np.diff(months).astype(int))
        return replace(clock, step=float(step), working=working)

    def _days(self, moments: np.ndarray) -> Array:
        return (moments.astype("datetime64[us]") - np.datetime64(self.column.origin, "us")) / _DAY

    def _wall(self, times: Array) -> Array:
        if not self.local:
            return times
        return self._days(pd.DatetimeIndex(self.labels(times)).tz_localize(None).to_numpy())

    def _month_dates(self, months: Array) -> Array:
        """The date that stands for each month, counted from that of the last row."""
        last = self.column.dates(np.array([self.last])).to_numpy()[0]
        time_of_day = last - last.astype("datetime64[D]")
        own = (last + (15 - self.day) * _DAY).astype("datetime64[M]")
        month = own + months.astype(int) * _MONTH
        first, following = (m.astype("datetime64[D]") for m in (month, month + _MONTH))
        dates = np.minimum(first + (self.day - 1) * _DAY, following - _DAY).astype("datetime64[D]")
        if self.working:
            dates = np.busday_offset(dates, 0, "backward" if self.day > 15 else "forward")
        return self._days(dates + time_of_day)

    def positions(self, times: Array) -> Array:
        wall = self._wall(times)
        if self.unit == "month":
            months = np.rint((wall - self.last) / MONTH)
            return (months + (wall - self._month_dates(months)) / MONTH) / self.step
        steps = (wall - self.last) / self.step
        steps = np.where(np.abs(steps - np.rint(steps)) < 1e-4, np.rint(steps), steps)
        if not self.slots:
            return steps
        weeks, slot = np.divmod(steps, week := round(7 / self.step))
        count = len(self.slots)
        return weeks * count + np.interp(slot, [*self.slots, week], np.arange(count + 1))

    def following(self, count: int, latest: float) -> Array:
        """The times of the next steps. `latest` is that of the last row."""
        steps: np.ndarray = np.arange(1, count + 1)
        if self.slots:
            weeks, slot = np.divmod(steps, len(self.slots))
            steps = weeks * round(7 / self.step) + np.array(self.slots)[slot]
        if self.unit == "number":
            return latest + steps * self.step
        reach = self.column.origin / 86_400e6 + self.last + steps[-1] * self.step_days
        if reach > _SPAN[1]:
            raise InputError(f"{count:,} steps would pass the year 9999. Ask for fewer.")
        if self.unit == "day" and not (self.local and (self.slots or self.step > 1.5 / 24)):
            return latest + steps * self.step  # hours run on through a change of the clocks
        monthly = self.unit == "month"
        wall = self._month_dates(steps * self.step) if monthly else self.last + steps * self.step
        if not self.local:
            return wall
        zoned = self.column.dates(wall).round("ms")
        zoned = zoned.tz_localize(self.zone, np.ones(count, bool), nonexistent="shift_forward")
        return self._days(zoned.tz_convert(None).to_numpy())

    def labels(self, times: Array) -> pd.Index:
        """The times as the user gave them."""
        if self.unit == "number":
            whole = self.step % 1 == 0 and (times % 1 == 0).all() and np.abs(times).max() < 2**53
            digits = decimal_places(self.step, 10)
            shown = times.astype(np.int64) if whole else times.round(digits)
            return pd.Index(shown, name=self.column.name)
        dates = self.column.dates(times).rename(self.column.name)
        dates = dates.round("ms") if self.step_days > 1e-5 else dates
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    @property
    def step_days(self) -> float:
        return self.step * (MONTH if self.unit == "month" else 1.0)

    @property
    def calendar(self) -> dict[str, float]:
        """The steps in a day, a week and a year, for dates."""
        if self.unit == "number":
            return {}
        if self.unit == "month":
            return {"year": 12 / self.step}
        week = len(self.slots) or round(7 / self.step, 6)
        wall = self.last + np.array(self.slots) * self.step + self.column.origin / 86_400e6
        open_days = len(set(np.floor(wall + 1e-7) % 7)) or 7
        return {"day": round(week / open_days, 6), "week": week, "year": week * YEAR / 7}

    def steps_in(self, length: float) -> float:
        """A length of time in the column's own units, which for dates are days."""
        if self.unit == "month":
            months = length / MONTH
            return (round(months) if abs(months - round(months)) < 0.05 else months) / self.step
        return length * (len(self.slots) / 7 if self.slots else 1 / self.step)

    def length(self, steps: float) -> float:
        """Undoes `steps_in`."""
        return steps * (7 / len(self.slots) if self.slots else self.step_days)

    def spell(self, steps: float) -> str:
        """A number of steps as a length of time, in words."""
        length = self.length(steps) if steps != 1 else self.step_days
        if self.unit == "number":
            return f"{length:.4g}" if steps == 1 else f"{steps:.5g} steps"
        units = {"year": YEAR} | ({"month": MONTH} if self.unit == "month" else _UNITS)
        name = next((n for n, days in units.items() if length >= 0.999 * days), [*units][-1])
        amount = f"{length / units[name]:.3g}"
        return f"{amount} {name}{'s' * (amount != '1')}"


def _spacing(times: Array, dates: bool) -> tuple[float, bool]:
    """The step between these sorted, distinct times, and whether they lie on its grid."""
    gaps = np.diff(times)
    for share in (0.5, 0.05):  # where most rows are missing, the usual gap is several steps
        step = float(np.quantile(gaps, share, method="lower"))
        counts = np.rint(gaps / step)
        if np.mean(np.abs(gaps / step - counts) < _JITTER) >= 0.98 and counts.mean() < 50:
            fitted = float(np.ptp(times) / counts.sum())
            if dates:
                return _round_duration(step), True
            close = np.abs(gaps / step - counts) < _JITTER
            return fitted if close.all() else float(gaps[close].sum() / counts[close].sum()), True
    step = float(np.minimum(gaps, 10 * np.median(gaps)).mean())
    return (_round_duration(step, 0.25) if dates else step), False


def _round_duration(days: float, tolerance: float = 0.02) -> float:
    """Whole days, hours, minutes or seconds, if one of them is this near."""
    for unit in [*_UNITS.values()][1:]:
        if (whole := round(days / unit)) and abs(whole * unit - days) < tolerance * days:
            return whole * unit
    return round(days * 86_400e6) / 86_400e6
