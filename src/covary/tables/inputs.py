"""One input column of a model, to numbers and back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from covary.errors import warn
from covary.numerics import Array
from covary.numerics.rounding import decimal_places
from covary.tables.categories import flag_unread_values, loosely, may_mean
from covary.tables.cells import convert_column
from covary.tables.clocks import MICROSECONDS_A_DAY
from covary.tables.dates import are_coded
from covary.tables.frames import require_moderate
from covary.tables.text import text_array, to_text

FEW = 100  # rows, for which the calls to pandas would cost more than the work
_FEWEST_FOR_IDENTIFIER = 10

Kind = Literal["number", "date", "category", "unused"]


@dataclass(frozen=True)
class Input:
    """A number stays as it is, a date becomes days since `origin`, and a category its position in
    `levels`, where "" is the empty cell. An unused column becomes 0."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    origin: int = 0  # microseconds since 1970
    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def learn(cls, name: str, column: Any) -> Input:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return cls(name, "category")
        plain = column.dtype.kind in "biuf" and not are_coded(name, column)
        values = column if plain else convert_column(_times(pd.Series(column, name=name)))
        if pd.isna(values[:1]).all() and pd.isna(values).all():
            warn(f"Column {name!r} is empty, so it is not used.")
            return cls(name, "unused")
        if values.dtype.kind in "biuf":
            return cls(name, "number")
        if values.dtype.kind == "M":
            return cls(name, "date", origin=int(values.min().as_unit("us").asm8.view(np.int64)))
        labels = values.fillna("").unique()
        if len(labels) == len(values) >= _FEWEST_FOR_IDENTIFIER and not values.hasnans:
            warn(
                f"Column {name!r} has a different label in every row, such as {labels[0][:60]!r}, "
                "so it is not used."
            )
            return cls(name, "unused")
        flag_unread_values(name, pa.array(labels))
        return cls(name, "category", tuple(sorted(labels.tolist())))

    def read(self, column: Any) -> tuple[Array, Input]:
        """The column as numbers, and this input as it would be with those rows added."""
        if self.kind == "category":
            return self._read_labels(column)
        if self.kind == "date":
            if column.dtype.kind != "M":
                column = convert_column(_times(pd.Series(column, name=self.name)), "date")
            dates = column.to_numpy("datetime64[us]")
            days = (dates.view(np.int64) - self.origin) / MICROSECONDS_A_DAY
            values = np.where(np.isnat(dates), np.nan, days)
        elif isinstance(column, np.ndarray):
            values = column
        elif column.dtype.kind in "biuf":
            values = column.to_numpy(float, na_value=np.nan)
        else:
            values = convert_column(_times(_truths(column)), "number").to_numpy()
        values = np.asarray(values, dtype=float)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if low >= self.low and high <= self.high:
            return values, self
        require_moderate(values, f"Column {self.name!r}", column)
        return values, replace(
            self, low=min(self.low, float(low)), high=max(self.high, float(high))
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def _read_labels(self, column: Any) -> tuple[Array, Input]:
        if len(column) <= FEW:
            places = [self._places.get(c) if isinstance(c, str) else None for c in column.tolist()]
            if None not in places:
                return np.array(places, dtype=float), self
        column = pd.Series(column)
        if column.dtype == object:  # whose cells may not be hashable, or be equal like 1 and True
            column = pd.Series(text_array(to_text(column)))
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        labels = self._recognised(pd.Series(cells))
        new = sorted(set(labels) - self._places.keys())
        grown = replace(self, levels=(*self.levels, *new)) if new else self
        return np.array([grown._places[label] for label in labels], dtype=float)[codes], grown

    def _recognised(self, cells: pd.Series) -> list[str]:
        """Each cell's level, or else its own label. The other cells have no say in that."""
        labels = convert_column(cells, "text").fillna("").tolist()
        if self.levels:
            typed = to_text(cells).to_pylist()
            missing = "NA" if "NA" in self._places else ""
            labels = [
                missing if t == "NA" else label for t, label in zip(typed, labels, strict=True)
            ]
        if not self.levels or not (new := list(set(labels) - self._places.keys() - {""})):
            return labels
        level_of: dict[str, str | None] = {}
        for key, level in zip(loosely(pa.array(self.levels)).to_pylist(), self.levels, strict=True):
            level_of[key] = None if key in level_of else level
        near = zip(new, map(level_of.get, loosely(pa.array(new)).to_pylist()), strict=True)
        meant = {typed: like for typed, like in near if like and may_mean(self.name, typed, like)}
        return [meant.get(label, label) for label in labels]

    def write(self, values: Array) -> Any:
        """Undoes `read`. An unused column comes back empty."""
        if self.kind == "category":
            cells = np.array([level or None for level in self.levels], dtype=object)
            return pd.Categorical(cells[values.astype(int)])
        if self.kind == "date":
            return self.dates(np.nan_to_num(values)).where(~np.isnan(values))
        return values if self.kind == "number" else np.full(len(values), np.nan)

    def show(self, value: float) -> str:
        if self.kind == "category":
            return repr(self.levels[int(value)]) if self.levels[int(value)] else "an empty cell"
        if self.kind == "date":
            return str(self.dates(np.array([value]))[0].round("s")).removesuffix(" 00:00:00")
        return f"{value:.10g}"

    def show_roughly(self, value: float, span: float) -> str:
        """A number to about a hundredth of `span`, and a date to the day if that is long."""
        if self.kind == "category" or not 0 < span < np.inf:
            return self.show(value)
        if self.kind == "date":
            return self.show(value)[: 10 if span > 30 else None]
        return self.show(np.round(value, decimal_places(span, 3)) + 0.0)

    def dates(self, days: Array) -> pd.DatetimeIndex:
        ticks = np.rint(days * MICROSECONDS_A_DAY).astype(np.int64) + self.origin
        return pd.DatetimeIndex(ticks.view("datetime64[us]"))


def _times(column: pd.Series) -> pd.Series:
    """Periods as the dates on which they start."""
    return column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column


def _truths(column: pd.Series) -> pd.Series:
    """A column that was booleans in a data frame comes back from a file as words."""
    if str(next(iter(column.dropna().head(1)), "")).strip().lower() not in ("true", "false"):
        return column
    words = column.astype(str).str.strip().str.lower().map({"true": 1.0, "false": 0.0})
    return words if words.count() == column.count() else column
