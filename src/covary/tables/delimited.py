"""Text to rows of cells: finding the separator, and honouring quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import InputError
from covary.tables import dates
from covary.tables.column import mask, matches, option
from covary.tables.grid import ROWS, Grid
from covary.tables.limits import check_size

# The comma comes last, since it is also found in numbers and prose.
SEPARATORS = ["\t", ";", "|", ","]
# Columns aligned by any run of spaces, or by two or more so that a cell may hold one.
ALIGNED = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}
NAMED = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_delimited(data: bytes, separator: str | None) -> Grid:
    lines = _lines(data)
    if declared := re.fullmatch(r'"?sep=(.)"?\1*', lines[0].as_py(), re.IGNORECASE):
        separator = separator or declared[1]
        lines = pa.concat_arrays([pa.array([""], lines.type), lines[1:]])
    if separator is None:
        separator = _find_separator(lines)
    elif len(separator := NAMED.get(separator, separator)) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, tab or space, not {separator!r}.")
    lines, mark = _with_one_mark(lines, separator)
    check_size(pc.sum(pc.count_substring(lines, mark)).as_py() + len(lines), "cells")
    if not mask(pc.match_substring(lines, '"')).any():
        return Grid.of(pc.split_pattern(lines, mark), np.arange(len(lines)) + 1, separator)
    starts: list[int] = []
    records, batches = _records(lines, mark, starts), []
    while batch := list(islice(records, 500)):  # few Python strings are alive at a time
        batches.append(pa.array(batch, ROWS))
    return Grid.of(pa.concat_arrays(batches), np.array(starts), separator)


def _lines(data: bytes) -> pa.Array:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if text.count("\0", 0, 1000) > len(text[:1000]) / 20:
        raise InputError(
            "This is not a table in text, Excel or Parquet form. Save it as UTF-8 CSV."
        )
    # NUL and Ctrl-Z are padding that old exporters leave.
    text = text.replace("\0", "").removesuffix("\x1a")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()


def _with_one_mark(lines: pa.Array, separator: str) -> tuple[pa.Array, str]:
    """The lines with exactly one character between cells, and that character."""
    if separator not in ALIGNED:
        return lines, separator
    mark = " " if separator == " " else "\t"
    lines = pc.utf8_trim_whitespace(lines)
    return pc.replace_substring_regex(lines, ALIGNED[separator], mark), mark


def _find_separator(lines: pa.Array) -> str:
    if len(lines) > 400:  # the end shows the table even if the start is all preamble
        lines = pa.concat_arrays([lines[:300], lines[-100:]])
    lines = lines.filter(~matches(lines, r"\s*|#(?:\s.*)?"))
    # Neither a quoted cell nor the space in a lone date and time is evidence.
    lines = pc.replace_substring_regex(lines, '"[^"]*"', "q")
    lines = pc.if_else(pa.array(dates.looks_like_date(lines)), "0", lines)
    prose = not matches(lines, r".*\d.*").any()

    def regularity(separator: str) -> int:
        """How many lines split as the line before does, into the usual number of cells."""
        counts = pc.count_substring(*_with_one_mark(lines, separator)).to_pylist()
        usual = Counter(filter(None, counts)).most_common(1)
        if not usual:
            return 0
        # Spaces also occur within the cells of a single column of text.
        count, times = usual[0]
        if separator in ALIGNED and (2 * times <= len(counts) or (prose and counts[0] != count)):
            return 0
        return 1 + sum(a == b == count for a, b in pairwise(counts))

    scores = {separator: regularity(separator) for separator in [*SEPARATORS, *ALIGNED]}
    best, aligned = max(SEPARATORS, key=scores.__getitem__), max(ALIGNED, key=scores.__getitem__)
    if best == "," and not matches(lines, r"(?:.*\D)?,.*|.*,(?:\D.*)?").any():
        # Each comma stands between digits, so all of them may be decimal marks.
        only_numbers = matches(lines, r" *[-+]?\d+(?:,\d+)?(?: +[-+]?\d+(?:,\d+)?)+ *").all()
        if only_numbers or scores[best] < scores[aligned]:
            return aligned
    if 2 * scores[best] < scores[aligned]:
        return aligned
    return best if scores[best] else ","


def _records(lines: pa.Array, mark: str, starts: list[int]) -> Iterator[list[str]]:
    """The rows of a text with quotes. The line that each starts on is added to `starts`."""
    # A quote in the comments at the top opens nothing.
    top = np.logical_and.accumulate(matches(lines, "#.*|"))
    unpaired = pc.count_substring(lines, '"').to_numpy() % 2 == 1
    lines = pc.if_else(pa.array(top & unpaired), "#", lines)
    each = (
        f"{line}\n" for at in range(0, len(lines), 500) for line in lines[at : at + 500].tolist()
    )
    reader, line = csv.reader(each, delimiter=mark, skipinitialspace=True), 1
    try:
        for record in reader:
            if reader.line_num > line or (record and record[-1].endswith("\n")):
                _check_quotes(lines[line - 1 : reader.line_num].to_pylist(), mark, len(record))
            starts.append(line)
            yield record
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"A quote on line {line} is not closed, or a cell there is too long: "
            f"{lines[line - 1].as_py()[:60]!r}. Remove the quote, or if the cells are split "
            f"wrongly name the separator, as in {option('separator', ';')}."
        ) from None


def _check_quotes(lines: list[str], mark: str, width: int) -> None:
    """A stray quote swallows the rows after it, so a cell with line breaks must be well formed."""
    list(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True))
    if len(lines) > 1 and width > 2 and all(line.count(mark) == width - 1 for line in lines):
        raise csv.Error  # each line is a whole row, so the quotes are ditto marks
