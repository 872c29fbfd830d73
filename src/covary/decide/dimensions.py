"""The kinds of setting. Each codes its values as numbers: itself, or a label's position."""

import math
import numbers
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from covary.errors import InputError, choices, warn
from covary.numerics import Array

_MOST_CHOICES = 1_000_000


def is_number(value: Any) -> bool:
    if isinstance(value, int):  # which may be too large to ask `isfinite` about
        return not isinstance(value, bool) and value.bit_length() < 1024
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _measured(value: Any, log: bool) -> float:
    if not is_number(value) or (log and value <= 0):
        raise InputError(f"it must be a {'positive' if log else 'finite'} number, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`: searched by ratios if `log`, or in steps from `low`.

    >>> Real(1e-5, 1, log=True), Real(20, 80, step=0.5)
    (Real(low=1e-05, high=1.0, log=True, step=None), Real(low=20.0, high=80.0, log=False, step=0.5))
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None
    ordered = True

    def __post_init__(self) -> None:
        kind = type(self).__name__
        for name in ("low", "high") if self.step is None else ("low", "high", "step"):
            if not is_number(given := getattr(self, name)):
                raise InputError(f"{kind}'s {name} must be a finite number, not {given!r}.")
            if isinstance(self, Integer) and given % 1:
                raise InputError(f"{kind}'s {name} must be a whole number, not {given!r}.")
            object.__setattr__(self, name, self.value(given))
        object.__setattr__(self, "log", bool(self.log))
        if self.low > self.high or (self.low == self.high and self.step is None):
            raise InputError(f"{kind}'s low must be below its high, not {self.low}, {self.high}.")
        if self.log and self.low <= 0:
            raise InputError(f"A log scale needs a low above 0, not {self.low}.")
        if self.step is not None and self.step <= 0:
            raise InputError(f"{kind}'s step must be above 0, not {self.step}.")

    @property
    def count(self) -> float:
        """Of the values that it can take."""
        if self.step is None:
            return math.inf
        return math.floor((self.high - self.low) / self.step + 1e-9) + 1

    @property
    def ends(self) -> tuple[float, float]:
        """Half a step wider than the values, so that the first and last get a full share."""
        if self.step is None:
            return self.low, self.high
        low = self.low - self.step / 2
        return max(low, self.low / 2) if self.log else low, low + self.count * self.step

    def at(self, positions: Array) -> Array:
        """The numbers that are so many steps from the first, as they would be typed."""
        assert self.step
        places = -min(int(Decimal(repr(x)).as_tuple().exponent) for x in (self.low, self.step))
        values = self.low + np.clip(positions, 0, self.count - 1) * float(self.step)
        return np.clip(values.round(places) if 0 < places < 16 else values, self.low, self.high)

    def position(self, numbers: Array) -> Array:
        assert self.step
        return np.rint((numbers - self.low) / self.step)

    def number(self, value: Any) -> float:
        return _measured(value, self.log)

    def value(self, number: float) -> Any:
        return float(number)


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    step: float = 1

    def value(self, number: float) -> Any:
        return int(number) if number == int(number) else float(number)


@dataclass(frozen=True)
class Choice:
    """One of some values. Numbers keep their order and distances, unless `ordered` is False."""

    options: tuple[Any, ...]
    ordered: bool = True

    def __post_init__(self) -> None:
        options = [x.item() if isinstance(x, np.generic) else x for x in self.options]
        if not options:
            raise InputError("A list of choices needs at least one.")
        if repeated := [x for i, x in enumerate(options[:1000]) if x in options[:i]]:
            raise InputError(f"The choice {repeated[0]!r} is listed twice.")
        ordered = bool(self.ordered) and all(map(is_number, options))
        object.__setattr__(self, "options", tuple(sorted(options) if ordered else options))
        object.__setattr__(self, "ordered", ordered)

    @cached_property
    def numbers(self) -> Array:
        return np.array(self.options if self.ordered else range(self.count), dtype=float)

    @property
    def count(self) -> int:
        return len(self.options)

    @property
    def low(self) -> float:
        return self.numbers[0]

    @property
    def high(self) -> float:
        return self.numbers[-1]

    @cached_property
    def log(self) -> bool:
        """Whether the numbers are spaced more evenly by ratios than by differences."""
        if self.count < 3 or self.low <= 0 or self.high < 8 * self.low:
            return False
        linear, ratios = np.diff(self.numbers), np.diff(np.log(self.numbers))
        return bool(ratios.std() / ratios.mean() < linear.std() / linear.mean())

    @property
    def ends(self) -> tuple[float, float]:
        if self.log:
            margin = (self.high / self.low) ** (0.5 / (self.count - 1))
            return self.low / margin, self.high * margin
        margin = (self.high - self.low or abs(self.low) or 1) / max(2 * self.count - 2, 1)
        return self.low - margin, self.high + margin

    def at(self, positions: Array) -> Array:
        return self.numbers[np.clip(positions, 0, self.count - 1).astype(int)]

    def position(self, numbers: Array) -> Array:
        below, above = self.numbers[:-1], self.numbers[1:]
        borders = np.sqrt(below * above) if self.log else (below + above) / 2
        return np.searchsorted(borders, numbers).astype(float)

    def number(self, value: Any) -> float:
        if self.ordered:
            return _measured(value, self.log)
        if value not in self.options:
            raise InputError(f"{value!r} is not a choice. {choices(value, self.options)}")
        return float(self.options.index(value))

    def value(self, number: float) -> Any:
        position = int(self.position(np.array(number)))
        return self.options[position] if self.numbers[position] == number else float(number)


Dimension = Real | Choice


def as_dimension(given: Any) -> Dimension:
    """A pair of numbers is a real range, and any other sequence lists choices."""
    if isinstance(given, Dimension):
        return given
    if isinstance(given, range) and given and given.step > 0:
        return Integer(given[0], given[-1], step=given.step)
    if isinstance(given, str | set | dict) or not np.iterable(given):
        raise InputError(
            f"give a pair (low, high), a list of choices, a Real or an Integer, not {given!r}."
        )
    if len(options := tuple(islice(given, _MOST_CHOICES + 1))) > _MOST_CHOICES:
        raise InputError(f"a list may have {_MOST_CHOICES:,} choices. Use a Real or an Integer.")
    numeric = [isinstance(x, numbers.Real) and not isinstance(x, bool) for x in options]
    if numeric == [True, True]:
        if isinstance(given, tuple):
            return Real(*options)
        if any(isinstance(x, float) for x in options):
            warn(f"The list {given} allows just those two values. A range is a pair: {options}.")
    elif isinstance(given, tuple) and numeric == [True, True, False]:
        raise InputError(f"for a range with options use Real or Integer, not {given!r}.")
    return Choice(options)
