"""Blocks of rows as CSV or JSON, in UTF-8. Columns are text or floats."""

import json
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covary.report.text import inert

# A spreadsheet runs a cell that starts with one of = + - @, unless it is a number or only dashes.
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:-+|\+|[-+](?:inf|[$€£]?\d*\.?\d[\d.,]*(?:e[-+]?\d+)? ?%?))$"
_ROWS_A_BLOCK = 50_000
_CELLS_A_BLOCK = 2_000_000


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
