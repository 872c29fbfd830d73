"""Dates as people write them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.tables import clocks
from covary.tables.column import Column, Parts, matches, option

ORDERS = ("dmy", "mdy", "ymd")
NOT_A_DATE = np.datetime64("NaT", "us")

# In English, German, Dutch, French, Spanish, Portuguese and Italian.
_MONTH_NAMES = [
    "jan january januar januari janv janvier ene enero janeiro gen gennaio",
    "feb february februar februari févr février febrero fev fevereiro febbraio",
    "mar march mär märz mrz mrt maart mars marzo março",
    "apr april avr avril abr abril aprile",
    "may mai mei mayo maio mag maggio",
    "jun june juni juin junio junho giu giugno",
    "jul july juli juil juillet julio julho lug luglio",
    "aug august augustus août ago agosto",
    "sep sept september septembre septiembre set setembro settembre",
    "oct october okt oktober octobre octubre out outubro ott ottobre",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dezembro dicembre",
]
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_LONG_YEAR = r"(?P<year>[12]\d{3})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DOTTED_MONTH = r"(?P<month>0[1-9]|1[012])\.(?P<year>(?:19|20)\d\d)"
_SPELLED = [
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?{_DAY}[.日]?",
    rf"(?P<first>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
    rf"(?P<first>\d\d?)(?P<dot>\.) ?(?P<other>\d\d?)\. ?{_YEAR}",
    rf"{_DAY}[-/. ]*(?:de )?{_NAME}[-/., ]*(?:de )?{_YEAR}",
    rf"{_NAME}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
    rf"{_LONG_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    rf"{_NAME}[-/., ]+{_LONG_YEAR}",
    rf"{_NAME}(?P<short>-| ?')(?P<year>\d\d)",
    rf"{_LONG_YEAR}(?:[-/m年]|-m)(?P<month>0?[1-9]|1[012])月?",
    rf"(?P<month>0?[1-9]|1[012])[-/]{_LONG_YEAR}",
    rf"{_LONG_YEAR}[- ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]{_LONG_YEAR}",
    rf"{_LONG_YEAR}-?w(?P<week>[0-5]\d)",
]
_COMPACT = rf"{_LONG_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)"
# These could be numbers, so they do not show by themselves that a column holds dates.
_CODED = [_COMPACT, _DOTTED_MONTH, r"(?P<serial>[1-7]\d{4})(?P<part>[.,]\d+)?"]
_YEAR_LAST = r"([a-z]{3} [a-z]{3} +\d\d?)( \d\d:\d\d:\d\d(?: [a-z]{3,4})?) (\d{4})"  # as C writes
_ANY_DATE = re.sub(
    r"\?P<\w+>",
    "?:",
    f"{_WEEKDAY}(?:{'|'.join(_SPELLED)})(?:(?:{clocks.START}).*)?"
    f"|{_COMPACT}(?:{clocks.START}).*|{_YEAR_LAST}",
)

_DATE_NAMES = (
    r"(?!.*(?:julian|mjd))(?:.*[\W_])?(?:date|datum|fecha|datetime)(?:[\W_].*)?|day|week|month"
)
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")
_SERIALS = 18_264, 54_789  # 1950 to 2049
_FIRST_SHORT_YEAR = 1945


def spelled_as_date(text: pa.Array) -> np.ndarray:
    """Which cells are, whether or not the calendar has that date."""
    # The full pattern is slow to compile, and most cells are far from it.
    found = matches(text, r".*\d\d.*") & ~matches(text, r"[-+]?\d*[.,]?\d*(?:e[-+]?\d+)?")
    if found.any():
        found[found] = matches(text.filter(found), _ANY_DATE)
    return found


def are_dotted_months(text: pa.Array) -> bool:
    """As 01.2024 is. No number has that zero."""
    if not any(cell and cell[2:3] == "." and len(cell) == 7 for cell in text[:12].to_pylist()):
        return False
    return bool(
        matches(text.drop_null(), f"{_DOTTED_MONTH}|na").all() and matches(text, "0.*").any()
    )


def are_seasons(text: pa.Array) -> bool:
    """Whether these are years like 2001/02 and 2002/03, which only look like months."""
    parts = Parts.of(text.unique(), r"(?P<start>[12]\d{3})[-/](?P<end>\d\d)")
    follows = (parts.number("start") + 1) % 100 == parts.number("end")
    return len(follows) > 1 and bool((parts.found & follows).all())


def are_coded(name: object, column: Any) -> bool:
    """Whether numbers under a name like "date" are a spreadsheet's days, or like 20240131."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    if not re.fullmatch(_DATE_NAMES, words) or not len(
        known := pd.Series(column).dropna().to_numpy(float)
    ):
        return False
    if _SERIALS[0] <= known.min() and known.max() <= _SERIALS[1]:
        return True
    if not (known.min() > 18e6 and known.max() < 22e6 and (known % 1 == 0).all()):
        return False
    digits = pa.array(np.unique(known).astype(np.int64)).cast(pa.string())
    return not np.isnat(_assemble(Parts.of(digits, _COMPACT), "ymd")).any()


def quick_dates(text: pa.Array) -> np.ndarray | None:
    """The dates, if all the cells follow ISO 8601."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:50].cast(pa.timestamp("us", zone))  # a failing cast visits every cell, slowly
            return text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False, writable=True)
    return None


def to_dates(column: Column, order: str | None) -> np.ndarray:
    """The cells as moments in UTC, NaT where they are none. One order serves the whole column."""
    text = pc.utf8_lower(column.text).fill_null("")
    if matches(text.take([int(column.filled.argmax())]), _YEAR_LAST).all():
        text = pc.replace_substring_regex(text, f"^{_YEAR_LAST}$", r"\1 \3\2")
    days, times = _split(text)
    since_midnight, zones = clocks.after_dates(times.dictionary)
    codes = times.indices.to_numpy()
    if len(named := set(zones.to_pylist()) - {""}) > 1:
        last = matches(zones, max(named))[codes]
        raise column.error(last, "among times of other zones. Write each zone like -05:00")
    return _days(column, days, order) + since_midnight[codes]


def _split(text: pa.Array) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    """Each cell's day and time. Apart, they repeat so often that few have to be read."""
    text = pa.concat_arrays([text.cast(pa.large_string())])  # with offsets of its own
    _, offsets, letters = text.buffers()
    bounds = np.repeat(np.frombuffer(offsets, np.int64, len(text) + 1), 2)[1:]
    cut = pc.find_substring_regex(text, clocks.START).to_numpy()
    bounds[1::2] = np.where(cut < 0, bounds[1::2], bounds[:-1:2] + cut)
    halves = pa.LargeStringArray.from_buffers(2 * len(text), pa.py_buffer(bounds), letters)
    days, times = (halves.take(np.arange(k, len(halves), 2)).dictionary_encode() for k in (0, 1))
    return days, times


def _days(column: Column, days: pa.DictionaryArray, order: str | None) -> np.ndarray:
    text, codes = days.dictionary, days.indices.to_numpy()
    readings = {name: np.full(len(text), NOT_A_DATE) for name in ORDERS}
    left, dotted = np.flatnonzero(matches(text, ".+")), False
    short = np.zeros(len(text), bool)
    for spelling in [*_SPELLED, *_CODED]:
        if not len(left):
            break
        parts = Parts.of(text.take(left), _WEEKDAY + spelling)
        if not (hit := parts.found).any():
            continue
        if "short" in parts.groups and not order and _could_be_days(parts):
            raise column.error(
                np.isin(codes, left[hit]),
                "where the number could be a day or a year. Add the year, or if that is it, "
                f"pass {option('date_order', 'dmy')}",
            )
        for name, reading in readings.items():
            reading[left[hit]] = _assemble(parts, name)[hit]
        short[left] = parts.has("year", r"\d\d")
        left, dotted = left[~hit], dotted or "dot" in parts.groups
    if not order:
        # 01.02.2024 is day-first wherever it is used, and a short year leads only in 24-01-31.
        orders = ORDERS if matches(text, r"\d\d-\d\d-\d\d").any() else ORDERS[:2]
        failures = {name: np.isnat(readings[name])[codes].sum() for name in orders}
        order, *rivals = [name for name in orders if failures[name] == min(failures.values())]
        first, last = readings[order], readings[[order, *rivals][-1]]
        if (differ := (first != last) & ~np.isnat(first)).any() and not dotted:
            ways = " or ".join(option("date_order", name) for name in [order, *rivals])
            problem = f"where the order of day and month is unclear. Pass {ways}"
            raise column.error(differ[codes], problem)
    _check_century(column, np.where(short, readings[order], NOT_A_DATE), codes)
    return readings[order][codes]


def _could_be_days(parts: Parts) -> bool:
    """Jan-01, Jan-02, Jan-03 may be days of one year. Jan-01, Feb-01, Mar-01 are months."""
    names, numbers = parts.groups["name"].filter(parts.found), parts.number("year")[parts.found]
    same_month = pc.equal(names[1:], names[:-1]).to_numpy(zero_copy_only=False)
    return numbers.min() > 0 and numbers.max() <= 31 and 2 * same_month.sum() > len(same_month)


def _check_century(column: Column, days: np.ndarray, codes: np.ndarray) -> None:
    """Short years that run across the first of them would be torn a century apart."""
    years = np.unique(days[~np.isnat(days)].astype("datetime64[Y]")).astype(int)
    if len(years) > 1 and 100 - np.ptp(years) < min(np.diff(years).max(), 15):
        latest = days == days[~np.isnat(days)].max()
        raise column.error(latest[codes], "whose century is unclear. Write the years in full")


def _assemble(parts: Parts, order: str) -> np.ndarray:
    """The days that the groups of one spelling describe."""
    if "serial" in parts.groups:
        fraction = pc.utf8_replace_slice(parts.groups["part"], 0, 1, "0.").cast(pa.float64())
        seconds = np.rint(86_400 * (parts.number("serial") + fraction.to_numpy()))
        return _SERIAL_ZERO + seconds.astype("timedelta64[s]")
    year, month, day = parts.number("year"), parts.number("month", 1), parts.number("day", 1)
    if "first" in parts.groups:
        place = dict(zip(order, [parts.number("first"), parts.number("other"), year], strict=True))
        year, month, day = place["y"], place["m"], place["d"]
    elif "name" in parts.groups:
        month = np.array([_MONTHS.get(name, 0) for name in parts.groups["name"].to_pylist()])
    elif "quarter" in parts.groups:
        month = 3 * parts.number("quarter") - 2
    year = np.where(year < 100, _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100, year)
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    if "week" in parts.groups:  # ISO 8601: the first week is the one with 4 January
        week = parts.number("week")
        days = np.busday_offset(days + np.timedelta64(3, "D"), week - 1, "backward", "Mon")
        real = (week >= 1) & (week <= 53)
    return np.where(real, days, NOT_A_DATE)
