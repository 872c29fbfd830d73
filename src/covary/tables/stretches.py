"""Long runs of plain rows, which Arrow's parser splits many times faster than `delimited` can.

Only a few of their rows go into the grid, to stand for the rest when the layout is found.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from covary.tables.column import mask, matches
from covary.tables.limits import check_size

_COMMENT_OR_SUBTOTAL = r"[#%`].*|.*total"


@dataclass(frozen=True)
class Stretch:
    columns: list[pa.Array]  # not stripped, and null where there is nothing at all
    lines: np.ndarray  # of the rows, counted from 0 within the text
    samples: dict[int, str]  # by line: a row for each column that holds anything
    length: int  # in lines, with the blank ones


def read_stretch(text: str, separator: str) -> Stretch | None:
    """None unless each line is one row, of the same width, and needs no closer look."""
    if not separator.isascii() or "\0" in text or (separator == " " and "\t" in text):
        return None
    data = text.encode()
    codes = np.frombuffer(data, np.uint8)
    if '"' in text and not _has_plain_quotes(codes, separator):
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                use_threads=False, block_size=len(data), autogenerate_column_names=True
            ),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
    except pa.ArrowInvalid, OverflowError:
        return None
    check_size(table.num_columns, "columns")
    ends = np.flatnonzero(codes == ord("\n"))
    columns = [column.chunk(0) for column in table.columns]
    if table.num_rows != len(ends) or len(columns[0]) != len(ends):
        return None
    if separator == " " and any(column.null_count for column in columns):
        return None
    first = pc.utf8_trim_whitespace(columns[0])
    if matches(first, _COMMENT_OR_SUBTOTAL).any():
        return None

    filled = _filled(first)
    for column in columns[1:]:
        if filled.all():
            break
        filled = filled | _filled(column)
    if not filled.any():
        return None
    lines, starts = np.flatnonzero(filled), np.append(0, ends + 1)
    top = pa.concat_arrays([column.slice(lines[0], 1) for column in columns])
    sampled = {lines[0]} | {_filled(columns[k]).argmax() for k in np.flatnonzero(~_filled(top))}
    samples = {int(at): data[starts[at] : ends[at]].decode().rstrip("\r") for at in sorted(sampled)}
    if not filled.all():
        columns = [column.take(lines) for column in columns]
    return Stretch(columns, lines, samples, len(ends))


def _filled(cells: pa.Array) -> np.ndarray:
    return mask(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def _has_plain_quotes(codes: np.ndarray, separator: str) -> bool:
    """Whether they come in pairs, with no space before one that opens, which Arrow would keep."""
    quotes = np.flatnonzero(codes == ord('"'))
    before = codes[quotes[::2] - 1]  # the text ends in a line break, which serves for its start
    return len(quotes) % 2 == 0 and bool(np.isin(before, list(f'\n"{separator}'.encode())).all())
