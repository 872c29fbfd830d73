"""Text to rows of cells: finding the separator, and honouring quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import InputError
from covary.numerics.threads import parallel_map
from covary.tables import dates
from covary.tables.column import mask, matches, option
from covary.tables.grid import ALIGNED, ROWS, Grid
from covary.tables.limits import LIMITS, check_size
from covary.tables.stretches import Stretch, read_stretch

# The comma comes last, since it is also found in numbers and prose.
SEPARATORS = ["\t", ";", "|", ","]
NAMED = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_TOP, _BOTTOM = 500, 100  # lines that all go into the grid, where the layout is looked for
_SHORTEST, _STRETCH = 2**17, 2**22  # characters in a stretch: the fewest, and the usual number


def read_delimited(
    text: str, separator: str | None, header: int | None
) -> tuple[Grid, list[Stretch]]:
    """The rows that need a close look, and the plain stretches between them."""
    pieces = _pieces(text, _TOP + (header or 0))
    lines = _lines(text[pieces[0]])
    if declared := re.fullmatch(r'"?sep=(.)"?\1*', lines[0].as_py(), re.IGNORECASE):
        separator = separator or declared[1]
        lines = pa.concat_arrays([pa.array([""], lines.type), lines[1:]])
    if separator is None:
        bottom = [_lines(text[piece]) for piece in pieces[1:][-1:]]
        separator = _find_separator(pa.concat_arrays([lines, *bottom]))
    elif len(separator := NAMED.get(separator, separator)) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, tab or space, not {separator!r}.")
    if len(text) > LIMITS["cells"] and separator not in ALIGNED:
        check_size(text.count(separator) + text.count("\n"), "cells")

    middle = pieces[1:-1] if len(separator) == 1 else []
    found = parallel_map(lambda piece: read_stretch(text[piece], separator), middle)
    parts, numbers, stretches, line = [lines], [np.arange(len(lines)) + 1], [], len(lines) + 1
    for piece, stretch in zip_longest(pieces[1:], found):
        if stretch is None:
            parts.append(_lines(text[piece]))
            numbers.append(line + np.arange(len(parts[-1])))
            line += len(parts[-1])
        else:
            parts.append(pa.array(stretch.samples.values(), lines.type))
            numbers.append(line + np.array(list(stretch.samples)))
            stretches.append(replace(stretch, lines=line + stretch.lines))
            line += stretch.length
    return _grid(pa.concat_arrays(parts), np.concatenate(numbers), separator), stretches


def _pieces(text: str, top: int) -> list[slice]:
    """The text in runs of whole lines: the top, any stretches, and the bottom."""
    start, end = 0, len(text)
    for _ in range(_BOTTOM):
        end = text.rfind("\n", 0, max(end - 1, 0)) + 1
    for _ in range(min(top, end)):
        if (start := text.find("\n", start) + 1 or end) >= end:
            break
    if end - start < _SHORTEST:
        return [slice(None)]
    cuts = [0, start]
    while cuts[-1] < end:
        cuts.append(text.find("\n", cuts[-1] + _STRETCH, end - _SHORTEST) + 1 or end)
    return [slice(*pair) for pair in pairwise([*cuts, None])]


def _lines(text: str) -> pa.Array:
    # NUL and Ctrl-Z are padding that old exporters leave.
    text = text.replace("\0", "").removesuffix("\x1a")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return pc.split_pattern(pa.array([text.removesuffix("\n")], pa.large_string()), "\n").flatten()


def _grid(lines: pa.Array, numbers: np.ndarray, separator: str) -> Grid:
    lines, mark = _with_one_mark(lines, separator)
    check_size(pc.sum(pc.count_substring(lines, mark)).as_py() + len(lines), "cells")
    if not mask(pc.match_substring(lines, '"')).any():
        return Grid.of(pc.split_pattern(lines, mark), numbers, separator)
    starts: list[int] = []
    records, batches = _records(lines, numbers, mark, starts), []
    while batch := list(islice(records, 500)):  # few Python strings are alive at a time
        batches.append(pa.array(batch, ROWS))
    return Grid.of(pa.concat_arrays(batches), np.array(starts), separator)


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
    lines = lines.filter(~matches(lines, r"\s*|[#%](?:\s.*)?"))
    # Neither a quoted cell nor the space in a lone date and time is evidence.
    lines = pc.replace_substring_regex(lines, '"[^"]*"', "q")
    lines = pc.if_else(pa.array(dates.spelled_as_date(lines)), "0", lines)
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


def _records(
    lines: pa.Array, numbers: np.ndarray, mark: str, starts: list[int]
) -> Iterator[list[str]]:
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
                if numbers[reader.line_num - 1] - numbers[line - 1] > reader.line_num - line:
                    raise csv.Error  # it runs across a stretch
                _check_quotes(lines[line - 1 : reader.line_num].to_pylist(), mark, len(record))
            starts.append(numbers[line - 1])
            yield record
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"A quote on line {numbers[line - 1]} is not closed, or a cell there is too long: "
            f"{lines[line - 1].as_py()[:60]!r}. Remove the quote, or if the cells are split "
            f"wrongly name the separator, as in {option('separator', ';')}."
        ) from None


def _check_quotes(lines: list[str], mark: str, width: int) -> None:
    """A stray quote swallows the rows after it, so a cell with line breaks must be well formed."""
    list(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True))
    if len(lines) > 1 and width > 2 and all(line.count(mark) == width - 1 for line in lines):
        raise csv.Error  # each line is a whole row, so the quotes are ditto marks
