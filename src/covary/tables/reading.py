"""Files to data frames, in two steps: find the cells, then convert each column."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from covary.errors import InputError, listing
from covary.numerics.threads import parallel_map
from covary.tables.body import decimal_marks, from_sheet, from_text, without_repeated_header
from covary.tables.cells import check_conventions, convert_column, echo_column, plain_floats
from covary.tables.decoding import check_encoding, decode
from covary.tables.delimited import read_delimited
from covary.tables.kinds import Kind
from covary.tables.layout import find_layout
from covary.tables.names import find_columns
from covary.tables.parquet import is_parquet, is_parquet_file, read_parquet
from covary.tables.placeholders import without_placeholders
from covary.tables.text import text_array, to_text
from covary.tables.unpacking import load
from covary.tables.workbook import is_workbook, read_sheet

_FEWEST_FOR_THREADS = 10_000  # rows


@dataclass(frozen=True)
class Cells:
    """The cells under a file's header, as typed or stored, and how the file writes values."""

    raw: pd.DataFrame
    source: str
    decimal: str | None = None
    date_order: str | None = None
    marks: str = ""  # the decimal marks that the file may be using
    has_placeholders: bool = False  # whether -9999 may stand for an empty cell

    @property
    def names(self) -> list[str]:
        return list(self.raw.columns)

    def convert(
        self,
        *,
        categories: Iterable[str] = (),
        numbers: Iterable[str] = (),
        dates: Iterable[str] = (),
        missing: Iterable[object] = (),
        columns: Iterable[str] | None = None,
        lowest: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """The columns as numbers, dates or text. The arguments are those of `read_table`.

        Down to a column's `lowest`, its numbers are known to be real, and are no placeholders.
        """
        kinds: dict[str, Kind] = {}
        forced: dict[Kind, Iterable[str]] = {"text": categories, "number": numbers, "date": dates}
        for kind, wanted in forced.items():
            names = self._find(wanted)
            if both := [name for name in names if kinds.get(name, kind) != kind]:
                raise InputError(f"{listing(both)} cannot be both {kinds[both[0]]} and {kind}.")
            kinds |= dict.fromkeys(names, kind)
        names = self.names if columns is None else self._find(columns)
        missing = [missing] if isinstance(missing, str | int | float) else list(missing)
        guess_gaps = self.has_placeholders and "" not in [m for m in missing if isinstance(m, str)]
        # Stored categories stay, since labels like "1" would otherwise be read as numbers.
        for name in names:
            if self.raw[name].dtype == "category":
                kinds.setdefault(name, "text")

        def prepared(name: str) -> pd.Series:
            plain = kinds.get(name, "number") == "number"
            return (
                plain_floats(self.raw[name], self.decimal, self.marks) if plain else self.raw[name]
            )

        # What may warn or fail is done afterwards, in the columns' order.
        long = len(self.raw) >= _FEWEST_FOR_THREADS
        ready = parallel_map(prepared, names) if long else map(self.raw.__getitem__, names)
        convert = partial(
            convert_column,
            decimal=self.decimal,
            date_order=self.date_order,
            missing=missing,
            marks=self.marks,
        )
        converted = {}
        with _about(self.source):
            for name, cells in zip(names, ready, strict=True):
                column = convert(cells, kinds.get(name))
                if kinds.get(name) == "text":
                    column = column.astype("category")
                elif column.dtype.kind == "f" and guess_gaps:
                    column = without_placeholders(column, (lowest or {}).get(name, np.inf))
                converted[name] = column
        return pd.DataFrame(converted, index=self.raw.index, copy=False)

    def echo(self, *, categories: Iterable[str] = ()) -> pd.DataFrame:
        """The cells as text to write out again: as typed, but numbers get plain decimal points."""
        labels = self._find(categories)
        text = {
            name: to_text(cells) if name in labels else echo_column(cells, self.decimal, self.marks)
            for name, cells in self.raw.items()
        }
        filled = {name: text_array(cells.fill_null("")) for name, cells in text.items()}
        return pd.DataFrame(filled, index=self.raw.index)

    def _find(self, wanted: Iterable[str]) -> list[str]:
        return find_columns(wanted, self.names, self.source)


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    categories: Iterable[str] = (),
    numbers: Iterable[str] = (),
    dates: Iterable[str] = (),
    missing: Iterable[object] = (),
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, space-aligned, Excel, OpenDocument or Parquet file, compressed or not.

    What is not given is detected. What cannot be detected raises an `InputError` that names
    the line, the value and the argument that settles it.

    Parameters
    ----------
    path
        The file, or "-" for standard input.
    separator
        The character between cells, or "tab" or "space".
    decimal
        "." or ",".
    date_order
        "dmy", "mdy" or "ymd".
    header
        The line of the header, from 1, or 0 to call the columns column_1, column_2 and so on.
    sheet
        A sheet's name, or its position from 1.
    encoding
        Of a text file that is not UTF-8, such as "cp1250".
    categories, numbers, dates
        Columns that must be read as text, as numbers and as dates.
    missing
        More spellings of an empty cell, such as "ND". With "" among them, -999 stays a number.
    columns
        The only columns to convert and return.

    Returns
    -------
    DataFrame
        Columns of float64, datetime64 (in UTC, without a zone) or text, indexed by line number.
    """
    cells = read_cells(
        path,
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        header=header,
        sheet=sheet,
        encoding=encoding,
    )
    return cells.convert(
        categories=categories, numbers=numbers, dates=dates, missing=missing, columns=columns
    )


def read_cells(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Cells:
    """Find the table in a file, without converting it. The arguments are those of `read_table`."""
    check_conventions(decimal, date_order)
    check_encoding(encoding)
    if header is not None and (type(header) is bool or not isinstance(header, int) or header < 0):
        raise InputError(f"The header must be a line number, or 0 for none, not {header!r}.")
    source = "Standard input" if path == "-" else os.fspath(path)
    with _about(source):
        if is_parquet_file(path):
            return Cells(read_parquet(path), source, decimal, date_order)
        if not (data := load(path)):
            raise InputError("The file is empty.")
        if is_parquet(data):
            return Cells(read_parquet(data), source, decimal, date_order)
        if is_workbook(data):
            grid, stored = read_sheet(data, sheet)
            layout = find_layout(grid, header)
            raw = from_sheet(grid, layout, stored)
        else:
            text, stored = decode(data, encoding), None
            del data  # each form of a large file is let go as soon as the next is made
            grid, stretches = read_delimited(text, separator, header)
            del text
            layout = find_layout(grid, header)
            raw = from_text(grid, layout, stretches)
    marks = decimal_marks(grid, layout, stored)
    return Cells(
        without_repeated_header(raw), source, decimal, date_order, marks, has_placeholders=True
    )


@contextmanager
def _about(source: str) -> Iterator[None]:
    """Put the file's name before any complaint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
