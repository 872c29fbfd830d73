"""Files to data frames, in two steps: find the cells, then convert each column."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from covary.errors import InputError, listing
from covary.tables import workbook
from covary.tables.cells import (
    Kind,
    check_conventions,
    convert_column,
    echo_column,
    text_array,
    to_text,
)
from covary.tables.delimited import read_delimited
from covary.tables.header import find_layout
from covary.tables.limits import check_size
from covary.tables.names import find_columns, unique_names
from covary.tables.numerals import marks_in_use

GZIP, PARQUET = b"\x1f\x8b", b"PAR1"


@dataclass(frozen=True)
class Cells:
    """The cells under a file's header, as typed or stored, and how the file writes values."""

    raw: pd.DataFrame
    source: str
    decimal: str | None = None
    date_order: str | None = None
    marks: str = ""  # the decimal marks that the file may be using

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
    ) -> pd.DataFrame:
        """The columns as numbers, dates or text. The arguments are those of `read_table`."""
        kinds: dict[str, Kind] = {}
        forced: dict[Kind, Iterable[str]] = {"text": categories, "number": numbers, "date": dates}
        for kind, wanted in forced.items():
            names = self._find(wanted)
            if both := [name for name in names if kinds.get(name, kind) != kind]:
                raise InputError(f"{listing(both)} cannot be both {kinds[both[0]]} and {kind}.")
            kinds |= dict.fromkeys(names, kind)
        names = self.names if columns is None else self._find(columns)
        missing = list(missing) if isinstance(missing, Iterator) else missing
        with _about(self.source):
            converted = {
                name: convert_column(
                    self.raw[name],
                    kinds.get(name),
                    decimal=self.decimal,
                    date_order=self.date_order,
                    missing=missing,
                    marks=self.marks,
                ).array
                for name in names
            }
        # As plain text, labels like "1" would be read as numbers again by a model.
        labels = {name: "category" for name in names if kinds.get(name) == "text"}
        return pd.DataFrame(converted, index=self.raw.index).astype(labels)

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
    categories: Iterable[str] = (),
    numbers: Iterable[str] = (),
    dates: Iterable[str] = (),
    missing: Iterable[object] = (),
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, space-aligned, Excel, OpenDocument or Parquet file, gzipped or not.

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
    categories, numbers, dates
        Columns that must be read as text, as numbers and as dates.
    missing
        More spellings of an empty cell, such as "-99.99".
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
) -> Cells:
    """Find the table in a file, without converting it. The arguments are those of `read_table`."""
    check_conventions(decimal, date_order)
    if header is not None and (type(header) is bool or not isinstance(header, int) or header < 0):
        raise InputError(f"The header must be a line number, or 0 for none, not {header!r}.")
    source = "Standard input" if path == "-" else os.fspath(path)
    with _about(source):
        if not (data := _load(path)):
            raise InputError("The file is empty.")
        if data.startswith(PARQUET) and b"\0" in data[:1000]:  # PAR1 could be a column's name
            return Cells(_read_parquet(data), source, decimal, date_order)
        if data.startswith((workbook.ZIP, workbook.OLD_EXCEL)):
            grid, stored = workbook.read_sheet(data, sheet)
        else:
            grid, stored = read_delimited(data, separator), None
        del data
        layout = find_layout(grid, header)

    rows, places = layout.rows, np.array(list(layout.columns.values()))
    columns = {
        name: text_array(grid.take(rows, at)) if stored is None else stored[rows, at]
        for name, at in layout.columns.items()
    }
    index = pd.Index(grid.lines[rows], name="line")
    raw = pd.DataFrame(columns, index=index, dtype=None if stored is None else object)
    sample = rows[:: 1 + len(rows) // 200, None]
    typed = grid.take(sample, places)
    if stored is not None:  # a stored number has no decimal mark
        typed = typed.filter([isinstance(cell, str) for cell in stored[sample, places].flat])
    marks = marks_in_use(typed)
    # Semicolons suggest decimal commas, and commas decimal points: then 1.234 needs proof.
    if (grid.separator, marks) in [(";", ""), (",", ",")]:
        marks = ".,"
    return Cells(raw, source, decimal, date_order, marks)


@contextmanager
def _about(source: str) -> Iterator[None]:
    """Put the file's name before any complaint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _load(path: str | os.PathLike[str]) -> bytes:
    if path == "-":
        data = _drain(sys.stdin.buffer)
    else:
        with Path(path).expanduser().open("rb") as stream:
            check_size(os.fstat(stream.fileno()).st_size, "bytes")
            data = _drain(stream)
    if not data.startswith(GZIP):
        return data
    try:
        return _drain(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The compressed file is damaged or cut short ({error}).") from None


def _drain(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """All of a stream whose size is not known beforehand."""
    data = io.BytesIO()
    while block := stream.read(2**20):
        check_size(data.tell() + len(block), "bytes")
        data.write(block)
    return data.getvalue()


def _read_parquet(data: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        about = file.metadata
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), "bytes")
        check_size(about.num_columns, "columns")
        check_size(about.num_columns * about.num_rows, "cells")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}).") from None
    if not table.num_rows:
        raise InputError(
            f"There are no rows of data under the names {listing(table.column_names)}."
        )
    # An index that pandas stored is a column like any other, unless it only numbers the rows.
    for field in table.schema:
        if field.name.startswith("__index_level_") and pa.types.is_integer(field.type):
            table = table.drop_columns(field.name)
    table = table.rename_columns(unique_names(table.column_names))
    frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="line"))
