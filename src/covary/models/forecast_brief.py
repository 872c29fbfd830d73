"""A forecaster's settings, checked and put in terms of steps."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from covary.errors import InputError, choices
from covary.forecasting.clock import MONTH, YEAR, Clock
from covary.forecasting.design import TRENDS
from covary.forecasting.search import Brief
from covary.numerics import Array

_SCALES = ("additive", "multiplicative")
_DAYS = {
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": MONTH,
    "quarter": 3 * MONTH,
    "year": YEAR,
}
_ADJECTIVES = {"daily": "day"} | {f"{name}ly": name for name in _DAYS if name != "day"}
_MOST_SEASONS = 8


def brief(settings: dict[str, Any], clock: Clock, y: Array, target: str) -> Brief:
    def namer(period: float) -> str:
        return f"season of {clock.spell(period)}"

    scales = _chosen("mode", settings["mode"], _SCALES)
    if y.min() < 0 or not y.any():
        if "additive" not in scales:
            raise InputError(
                f"A multiplicative model needs a target of 0 or more, and {target!r} goes down to "
                f"{y.min():g}. Use an additive one."
            )
        scales = ("additive",)
    seasons = settings["seasons"]
    stated = not (isinstance(seasons, str) and seasons == "auto")
    periods = _periods(seasons, clock) if stated else clock.calendar.values()
    trends = _chosen("trend", settings["trend"], tuple(TRENDS))
    named = {namer(period): period for period in periods}
    return Brief(scales if np.ptp(y) else scales[:1], trends, named, stated, clock.regular, namer)


def _chosen(name: str, value: Any, known: tuple[str, ...]) -> tuple[str, ...]:
    if not isinstance(value, str) or value not in ("auto", *known):
        raise InputError(f"{name} cannot be {value!r}. {choices(value, ('auto', *known))}")
    return known if value == "auto" else (value,)


def _periods(seasons: Any, clock: Clock) -> list[float]:
    given = [] if seasons is None else [seasons] if np.ndim(seasons) == 0 else list(seasons)
    if len(given) > _MOST_SEASONS:
        raise InputError(f"seasons lists {len(given)} periods, and {_MOST_SEASONS} is the most.")
    periods = [_period(season, clock) for season in given]
    for season, period in zip(given, periods, strict=True):
        if not 1.999 <= period < 1e9:
            raise InputError(
                f"A season must last 2 steps or more, and {season!r} is {period:.3g} steps of "
                f"{clock.spell(1)}. Give a longer one, in steps."
            )
    return periods


def _period(season: Any, clock: Clock) -> float:
    if isinstance(season, Real) and not isinstance(season, bool):
        return float(season)
    if isinstance(season, str) and clock.unit != "number":
        word = _ADJECTIVES.get(season.lower(), season.lower())
        if word in _DAYS:
            return clock.calendar.get(word) or clock.steps_in(_DAYS[word])
        try:
            if any(letter.isalpha() for letter in season):
                return clock.steps_in(pd.Timedelta(season) / pd.Timedelta(days=1))
        except ValueError:
            pass
    words = "" if clock.unit == "number" else ", a word such as 'week', or a duration such as '12h'"
    raise InputError(f"A season cannot be {season!r}. Give a number of steps{words}.")
