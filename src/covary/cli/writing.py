"""Blocks of rows as CSV or JSON, in UTF-8. Columns are text or floats."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import warn
from covary.files import atomic_write
from covary.report.text import inert
from covary.tables.names import unique_names

# A spreadsheet runs a cell that starts with one of = + - @, unless it is a number or only dashes.
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:-+|\+|[-+](?:inf|[$€£]?\d*\.?\d[\d.,]*(?:e[-+]?\d+)? ?%?))$"
_ROWS_A_BLOCK = 50_000
_CELLS_A_BLOCK = 2_000_000


@contextmanager
def opened(path: str | None) -> Iterator[BinaryIO]:
    """The file, which appears once it is whole, or else standard output."""
    with atomic_write(path) if path else nullcontext(sys.stdout.buffer) as stream:
        yield stream
        stream.flush()


def write_table(blocks: Iterable[pd.DataFrame], path: str | None, as_json: bool) -> None:
    with opened(path) as stream:
        (write_json if as_json else write_csv)(stream, blocks)


def echoed_names(names: Sequence[str], results: Sequence[str]) -> list[str]:
    """The results keep their names, for scripts. A column that is in their way gets a number."""
    unique = unique_names([*results, *names])[len(results) :]
    for old, new in zip(names, unique, strict=True):
        if old != new:
            warn(f"The table has its own column {old!r}, which is written as {new!r}.")
    return unique


def beside(echo: pd.DataFrame, results: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Blocks of the table's own columns, then the results."""
    echo = echo.set_axis(echoed_names(list(echo), list(results)), axis=1)
    return (pd.concat([echo.iloc[rows], results.iloc[rows]], axis=1) for rows in row_blocks(echo))


def write_csv(stream: BinaryIO, blocks: Iterable[pd.DataFrame]) -> None:
    for number, block in enumerate(blocks):
        lines = [] if number else [",".join(_cells(block.columns.to_series()).to_pylist())]
        columns = [_cells(column) for _, column in block.items()]
        text = "\n".join([*lines, *pc.binary_join_element_wise(*columns, ",").to_pylist(), ""])
        if stream.isatty():
            text = "\n".join(map(inert, text.split("\n")))
        stream.write(text.encode())


def _cells(column: pd.Series) -> pa.Array:
    text = pa.array(column, from_pandas=False).cast(pa.string())
    if column.dtype.kind == "f":
        return text
    harmless = pc.match_substring_regex(text, _HARMLESS, ignore_case=True)
    formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), harmless)
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    # Semicolons and tabs too: a spreadsheet that splits on them would find new cells.
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), quoted, text)


def write_json(stream: BinaryIO, blocks: Iterable[pd.DataFrame]) -> None:
    """A list with one object a row, each on its own line."""
    stream.write(b"[")
    for number, block in enumerate(blocks):
        columns = [_values(column) for _, column in block.items()]
        names = list(block.columns)
        rows = (
            json.dumps(dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True)
        )
        stream.write(("," * bool(number) + "\n" + ",\n".join(rows)).encode())
    stream.write(b"\n]\n")


def _values(column: pd.Series) -> list[object]:
    if column.dtype.kind == "f":
        return column.astype(object).where(np.isfinite(column), None).tolist()
    return column.tolist()


def row_blocks(table: pd.DataFrame) -> Iterator[slice]:
    size = min(_ROWS_A_BLOCK, _CELLS_A_BLOCK // table.shape[1])
    return (slice(start, start + size) for start in range(0, len(table), size))
