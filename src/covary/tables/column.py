"""A column of text on its way to numbers or dates, and how to point at a cell of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import InputError, listing
from covary.tables.names import INVISIBLE

SPACE = "[ \u00a0\u2009\u202f]"  # spelled out, since Unicode classes are slow to compile


def option(name: str, value: object) -> str:
    """An option as the command and as Python spell it.

    >>> option("date_order", "dmy")
    "--date-order dmy (date_order='dmy' in Python)"
    """
    flag, keyword = f"--{name.replace('_', '-')}", f"{name}={value!r}"
    if name in ("category", "missing"):
        keyword = f"{name.replace('category', 'categories')}={[value]!r}"
    plain = value != "" and all(letter.isalnum() or letter in "_-.," for letter in str(value))
    return f"{flag} {value if plain else repr(value)} ({keyword} in Python)"


def row_names(table: Any, rows: Any) -> str:
    """These rows for a message: by their lines in a file, their labels or their positions."""
    rows, labelled = np.atleast_1d(rows), isinstance(table, pd.Series | pd.DataFrame)
    word = "line" if labelled and table.index.name == "line" else "row"
    shown = (table.index[rows[:5]] if labelled else rows[:5]).tolist()
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"{word}{'s' * (len(rows) > 1)} {listing(shown)}{more}"


def mask(flags: pa.Array) -> np.ndarray:
    """Arrow's booleans as NumPy's, with null as false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match the pattern from end to end, in any letter case."""
    return mask(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def stripped(text: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring_regex(text, INVISIBLE, "")
    return pc.utf8_trim_whitespace(text)


def keep(text: pa.Array, where: np.ndarray) -> pa.Array:
    """The cells, made null except where told."""
    if where.all():
        return text
    return pc.if_else(pa.array(where), text, pa.scalar(None, text.type))


@dataclass(frozen=True)
class Parts:
    """What the named groups of a pattern hold in each cell: "" where it does not match."""

    groups: dict[str, pa.Array]
    found: np.ndarray

    @classmethod
    def of(cls, text: pa.Array, pattern: str) -> Parts:
        match = pc.extract_regex(text, f"^(?:{pattern})$")
        groups = zip(match.type, match.flatten(), strict=True)
        return cls({g.name: cells.fill_null("") for g, cells in groups}, mask(match.is_valid()))

    def number(self, name: str, default: int = 0) -> np.ndarray:
        if name not in self.groups:
            return np.full(len(self.found), default)
        digits = pc.if_else(pc.equal(self.groups[name], ""), str(default), self.groups[name])
        return digits.cast(pa.int64()).to_numpy()

    def has(self, name: str, pattern: str) -> np.ndarray:
        absent = name not in self.groups
        return np.zeros_like(self.found) if absent else matches(self.groups[name], pattern)


@dataclass(frozen=True)
class Column:
    """Stripped cells, null where empty."""

    text: pa.Array
    name: Any
    index: pd.Index

    @property
    def filled(self) -> np.ndarray:
        return mask(self.text.is_valid())

    @property
    def from_file(self) -> bool:
        return self.index.name == "line"

    @property
    def as_labels(self) -> str:
        """How to have the cells taken as they are."""
        flag = f"pass {option('category', self.name)}"
        return flag if self.from_file else "give it the dtype 'category'"

    def cell(self, where: np.ndarray) -> str:
        """The first of the marked cells."""
        return self.text[int(where.argmax())].as_py()

    def place(self, where: np.ndarray) -> str:
        """The first of the marked cells and where it is, for a message."""
        unit = "line" if self.from_file else "row"
        return f"{self.cell(where)[:60]!r} on {unit} {self.index[int(where.argmax())]}"

    def error(self, where: np.ndarray, problem: str) -> InputError:
        if "in Python)" in problem and not self.from_file:
            problem += " to covary.read_table, or convert the column with pandas"
        return InputError(f"Column {self.name!r} has {self.place(where)}, {problem}.")
