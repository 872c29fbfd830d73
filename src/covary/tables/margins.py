"""Rows around the data that are none of it: titles, units, totals and notes."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from covary.errors import listing, warn
from covary.tables import numerals
from covary.tables.column import Column, mask, matches
from covary.tables.grid import Grid
from covary.tables.kinds import is_empty
from covary.tables.sample import HEAD, Sample

_TOTAL = r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totaal|totale):?"
_SUBTOTAL = r"(?:.+ |sub)total"
_MEAN = r"(?:mean|average|avg|mittelwert|moyenne|media|promedio):?"
_STATISTIC = (
    rf"{_MEAN}|(?:median|s\.?[de]\.?m?|st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?|ev)?\.?"
    r"|min(?:imum)?|max(?:imum)?|count|n):?"
)
_MOST_UNIT_ROWS = 3
_FEWEST_TO_ADD_UP = 3
_ROUNDING = 0.005  # as a share of a sum or a mean


def without_title(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows of a table that has no header, from the first that is no title."""
    head = rows[:HEAD]
    sample = Sample.of(grid, head, width)
    lone = (sample.filled.sum(axis=1) == 1) & sample.measured[0] & (width > 1)
    start = int(np.argmin(sample.word[:, 0] & (lone | ~grid.fits(head, width))))
    if start:
        warn(
            f"The lines before line {grid.lines[rows[start]]} ({listing(grid.row(rows[0]), 3)}) "
            "are left out as a title, and the columns are numbered."
        )
    return rows[start:]


def without_units(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows after those of units, which have words above the values, or only dashes."""
    for _ in range(min(_MOST_UNIT_ROWS, len(rows) - 1)):
        top, below = Sample.of(grid, rows[:1], width), Sample.of(grid, rows[1:20], width)
        words, cells = top.word[0, below.measured].sum(), grid.row(rows[0])
        bracketed = all(re.fullmatch(r"[\[(].*[])]|", cell) for cell in cells)
        alone = width > 1 and not top.filled[0, ~below.measured].any()
        dashes = width > 1 and all(re.fullmatch("[-=:]*", cell) for cell in cells)
        if top.value.any() or not (dashes or words > 1 or (words and (bracketed or alone))):
            break
        warn(f"Line {grid.lines[rows[0]]} ({listing(cells, 5)}) is left out as a row of units.")
        rows = rows[1:]
    return rows


def without_footer(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows before the notes at the end."""
    tail = rows[-50:]
    sample, end = Sample.of(grid, tail, width), len(tail)
    apart = np.cumsum(np.append(False, np.diff(tail) > 1) & (sample.value.sum(axis=1) == 0)) > 0
    while end > 1:
        at, row = end - 1, tail[end - 1]
        column = int(sample.filled[at].argmax())
        among_values = sample.value[:at, column].sum() > sample.word[:at, column].sum()
        short, lone = grid.widths[row] < width, sample.filled[at].sum() == 1 and width > 1
        note = sample.word[at, column] and not sample.value[at].any()
        note = note and (short or (apart[at] and (lone or among_values)) or (lone and among_values))
        if not note:
            break
        end -= 1
    if end < len(tail):
        warn(
            f"The rows from line {grid.lines[tail[end]]} on ({listing(grid.row(tail[end]), 3)}) "
            "are left out as notes."
        )
    return rows[: len(rows) - len(tail) + end]


def without_totals(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows but for those that sum up others. They would pass for extreme measurements."""
    if len(rows) < 2:
        return rows
    summary = np.arange(len(rows)) >= _start_of_summary(grid, rows, width)
    label = grid.take(rows, 0)
    if summary.any():  # a spreadsheet's subtotals come with a grand total
        summary |= matches(label, _SUBTOTAL)
    if matches(label[:1], _TOTAL)[0] and matches(label, _TOTAL).sum() == 1:
        body = rows[1:][~summary[1:]]
        summary[0] |= _among_values(grid, body, 0) or _is_total(grid, body, rows[:1], width)
    if summary.all() or not summary.any():
        return rows
    left = rows[summary]
    warn(
        f"Line {listing(grid.lines[left])} ({listing(grid.row(left[0]), 3)}) is left out as a "
        "total or a summary of the other rows. If it is data, give it another label."
    )
    return rows[~summary]


def _start_of_summary(grid: Grid, rows: np.ndarray, width: int) -> int:
    """Where the last rows start that are called Total, Mean and the like, or are unlabelled."""
    column = next(at for at, cell in enumerate(grid.row(rows[-1])) if cell)
    label = grid.take(rows, column)
    named = matches(label[-20:], f"{_TOTAL}|{_STATISTIC}")[::-1]
    start = max(len(rows) - int(np.append(named, False).argmin()), 1)
    if start == len(rows):
        unlabelled = column and not is_empty(grid.take(rows[:-1], 0)).any()
        return start - bool(unlabelled and _agrees(grid, rows[:-1], rows[-1:], width, "sum"))
    if mask(pc.is_in(label[:start], label[start:])).any():  # they are labels like the others
        return len(rows)
    body, last = rows[:start], rows[start:]
    apart = rows[start] - rows[start - 1] > 1 and rows[start - 1] - rows[0] < 1.5 * start - 1
    means, totals = last[matches(label[start:], _MEAN)], matches(label[start:], _TOTAL)
    if apart or _among_values(grid, body, column) or _agrees(grid, body, means, width, "mean"):
        return start
    body = body[~matches(label[:start], _SUBTOTAL)]
    if totals.any() and _is_total(grid, body, last[totals], width):
        return start + int(totals.argmax())
    return len(rows)


def _among_values(grid: Grid, body: np.ndarray, column: int) -> bool:
    return len(body) > 0 and bool(Sample.of(grid, body[-20:], column + 1).measured[column])


def _is_total(grid: Grid, body: np.ndarray, called: np.ndarray, width: int) -> bool:
    """Total is also a firm, an eclipse and an operation, so the name is not enough.

    One column of sums is, since others may hold rates. A sum may cover rows that are not shown.
    """
    above, claimed = _numbers(grid, body, called, width)
    low, high, total = (above.agg(how).to_numpy(float) for how in ("min", "max", "sum"))
    with np.errstate(all="ignore"):
        covers = (low >= 0) & (claimed > high) & (claimed >= 0.95 * total)
        exact = np.isclose(claimed, total, _ROUNDING) & (total != high) & (total != low)
    if ((covers | exact) & (len(body) > 1)).any() or _agrees(grid, body, called, width, "mean"):
        return True
    warn(
        f"Line {grid.lines[called[0]]} ({listing(grid.row(called[0]), 3)}) is no sum of the other "
        "rows, so it is read as data."
    )
    return False


def _agrees(grid: Grid, body: np.ndarray, last: np.ndarray, width: int, how: str) -> bool:
    """Whether one of the last rows holds the "sum", or the "mean", of each column that it fills."""
    if len(body) < _FEWEST_TO_ADD_UP or not len(last):
        return False
    above, claimed = _numbers(grid, body, last, width)
    with np.errstate(all="ignore"):
        true = above.agg(how).to_numpy(float)
        close = np.isclose(claimed, true, _ROUNDING)
        if how == "mean":  # where values differ little, any of them is close to their mean
            close &= np.abs(claimed - true) <= 0.1 * above.std().to_numpy(float) + 1e-9 * abs(true)
        else:  # a column of sums may stand beside one of means
            either = close | np.isclose(claimed, above.mean().to_numpy(float), _ROUNDING)
            close = either & (close & (true != 0)).any(axis=1, keepdims=True)
    return bool(((close | np.isnan(claimed)).all(axis=1) & close.any(axis=1)).any())


def _numbers(
    grid: Grid, body: np.ndarray, last: np.ndarray, width: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Those of both sets of rows, in the columns where the last have any."""
    rows = np.append(body, last)
    columns = np.flatnonzero(Sample.of(grid, last, width).value.any(axis=0))[:20]
    values = np.empty((len(rows), len(columns)))
    for k, at in enumerate(columns):
        cells = Column(grid.take(rows, at), "", pd.Index(rows))
        values[:, k] = numerals.to_floats(numerals.plain_numbers(cells, None, ".")[0])
    return pd.DataFrame(values[: len(body)]), values[len(body) :]
