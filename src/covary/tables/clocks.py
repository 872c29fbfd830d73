"""Times of day and durations as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.tables.column import SPACE, Parts, matches

MICROSECONDS_A_DAY = 86_400 * 10**6

_HALF = r"[ap]\.?m\b\.?"
# Where the time starts in a cell that has a date before it.
START = rf"(?:t|,? +|[_:])\d\d?(?::\d\d|{SPACE}?{_HALF})|[t_]\d\d-?\d\d-?\d\d(?:[z+.]|$)"
_MINUTES = r":(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<part>[.,]\d+)?)?"
_AFTER_DATE = (
    rf"(?:(?:t|,? +|[_:])(?P<hour>\d\d?)(?:{_MINUTES})?{SPACE}?(?P<half>{_HALF})? ?"
    r"(?:z|utc|gmt|(?P<zone>[a-z]{1,2}?)[sd]?t)? ?(?:(?P<sign>[-+])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?)?"
)
_ALONE = (
    rf"(?:(?P<days>\d{{1,5}}) days?,? )?(?P<hour>\d{{1,4}}){_MINUTES}{SPACE}?(?P<half>{_HALF})?"
)


def after_dates(text: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The time since midnight in UTC, or NaT; and any zone's letters, less those for summer.

    Letters like EST say too little to convert by, so those times stay as the wall clock shows.
    """
    text = pc.replace_substring_regex(text, r"^[t_](\d\d)-?(\d\d)-?(\d\d)", r" \1:\2:\3")
    parts = Parts.of(text, _AFTER_DATE)
    micros = _microseconds(parts)
    real = parts.found & (micros >= 0) & (micros <= MICROSECONDS_A_DAY + 10**6)
    offset = np.where(parts.has("sign", "-"), -1, 1) * (
        60 * parts.number("zh") + parts.number("zm")
    )
    times = (micros - 60 * 10**6 * offset).astype("timedelta64[us]")
    return np.where(real, times, np.timedelta64("NaT", "us")), parts.groups["zone"]


def looks_like_time(text: pa.Array) -> np.ndarray:
    """A column of nothing but 1:10, 1:20 and so on holds ratios, as does one of 70:30 and 50:50."""
    shares = Parts.of(text, r"(?P<one>\d{1,3}):(?P<other>\d{1,3})")
    percentages = (shares.number("one") + shares.number("other") == 100).all()
    return matches(text, _ALONE) & ~(matches(text, r"1:\d+").all() | percentages)


def to_days(text: pa.Array) -> np.ndarray:
    """Times of day and durations in days, as a spreadsheet stores them. NaN for anything else."""
    coded = pc.utf8_lower(text).fill_null("").dictionary_encode()
    parts = Parts.of(coded.dictionary, _ALONE)
    micros = _microseconds(parts)
    days = parts.number("days") + micros / MICROSECONDS_A_DAY
    return np.where(parts.found & (micros >= 0), days, np.nan)[coded.indices.to_numpy()]


def _microseconds(parts: Parts) -> np.ndarray:
    """Negative where no clock shows that."""
    hour, minute, second = parts.number("hour"), parts.number("minute"), parts.number("second")
    halved = parts.has("half", ".+") & (hour <= 12)
    hour = np.where(halved, hour % 12 + 12 * parts.has("half", "p.*"), hour)
    digits = pc.utf8_rpad(pc.utf8_slice_codeunits(parts.groups["part"], 1, 7), 6, "0")
    micros = (3600 * hour + 60 * minute + second) * 10**6 + digits.cast(pa.int64()).to_numpy()
    return np.where((minute < 60) & (second <= 60), micros, -1)
