"""Dates and times as people write them."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.tables.column import SPACE, Column, mask, matches, option

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_LONG_YEAR = r"(?P<year>[12]\d{3})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<part>[.,]\d+)?)?"
    rf"{SPACE}?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?"
)
SPELLINGS = [
    _WEEKDAY + date + _TIME
    for date in [
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"(?P<first>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
        rf"(?P<first>\d\d?)(?P<dot>\.) ?(?P<other>\d\d?)\. ?{_YEAR}",
        rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
        rf"{_NAME}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
        rf"{_LONG_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
        rf"{_NAME}[-/., ]+{_LONG_YEAR}",
        rf"{_LONG_YEAR}[-/m](?P<month>0?[1-9]|1[012])",
        rf"(?P<month>0?[1-9]|1[012])[-/]{_LONG_YEAR}",
        rf"{_LONG_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"{_LONG_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)",
    ]
]
ANY_DATE = re.sub(r"\?P<\w+>", "?:", "|".join(SPELLINGS))
NOT_A_DATE = np.datetime64("NaT", "us")


def looks_like_date(text: pa.Array) -> np.ndarray:
    """Which cells are spelled like a date, whether or not the calendar has it."""
    return matches(text, ANY_DATE)


def quick_dates(text: pa.Array) -> np.ndarray | None:
    """The dates, if all the cells follow ISO 8601."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:50].cast(pa.timestamp("us", zone))  # a failing cast visits every cell, slowly
            return text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    return None


def to_dates(column: Column, order: str | None) -> np.ndarray:
    """The cells as moments in UTC, NaT where they are none. One order serves the whole column."""
    coded = pc.utf8_lower(column.text).fill_null("").dictionary_encode()
    text, codes = coded.dictionary, coded.indices.to_numpy()
    readings = {name: np.full(len(text), NOT_A_DATE) for name in ORDERS}
    left, dotted = np.arange(len(text)), False
    for spelling in SPELLINGS:
        found = pc.extract_regex(text.take(left), f"^{spelling}$")
        hit = mask(found.is_valid())
        if hit.any():
            names = [field.name for field in found.type]
            parts = dict(zip(names, found.drop_null().flatten(), strict=True))
            for name, reading in readings.items():
                reading[left[hit]] = _assemble(parts, name)
            left, dotted = left[~hit], dotted or "dot" in parts
    if order:
        return readings[order][codes]
    # 01.02.2024 is day-first wherever it is used, and a short year leads only in 24-01-31.
    orders = ORDERS if matches(text, r"\d\d-\d\d-\d\d(?:\D.*)?").any() else ORDERS[:2]
    failures = {name: np.isnat(readings[name][codes]).sum() for name in orders}
    best = [name for name in orders if failures[name] == min(failures.values())]
    first, last = readings[best[0]][codes], readings[best[-1]][codes]
    if (differ := (first != last) & ~np.isnat(first)).any() and not dotted:
        ways = " or ".join(option("date_order", name) for name in best)
        raise column.error(differ, f"where the order of day and month is unclear. Pass {ways}")
    return first


def _assemble(parts: dict[str, pa.Array], order: str) -> np.ndarray:
    """The moments that the groups of one spelling describe."""

    def number(name: str, default: int = 0) -> np.ndarray:
        if name not in parts:
            return np.array(default)
        digits = pc.if_else(pc.equal(parts[name], ""), str(default), parts[name])
        return digits.cast(pa.int64()).to_numpy()

    def equals(name: str, value: str) -> np.ndarray:
        return mask(pc.equal(parts[name], value))

    year, month, day = number("year"), number("month"), number("day", 1)
    if "first" in parts:
        place = dict(zip(order, [number("first"), number("other"), year], strict=True))
        year, month, day = place["y"], place["m"], place["d"]
    elif "name" in parts:
        month = pc.index_in(parts["name"], pa.array(MONTHS)).to_numpy() + 1
    elif "quarter" in parts:
        month = 3 * number("quarter") - 2
    year = year + (year < 100) * np.where(year < 69, 2000, 1900)  # as POSIX does
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")

    hour, minute, second = number("hour"), number("minute"), number("second")
    hour = np.where(equals("half", "") | (hour > 12), hour, hour % 12 + 12 * equals("half", "pm"))
    offset = np.where(equals("sign", "-"), -1, 1) * (60 * number("zh") + number("zm"))
    digits = pc.utf8_rpad(pc.utf8_slice_codeunits(parts["part"], 1, 7), 6, "0")
    micros = (3600 * hour + 60 * (minute - offset) + second) * 10**6
    micros += digits.cast(pa.int64()).to_numpy()

    real = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    real &= (60 * hour + minute <= 24 * 60) & (minute < 60) & (second <= 60)
    return np.where(real, days + micros.astype("timedelta64[us]"), NOT_A_DATE)
