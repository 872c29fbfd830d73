"""Finding the table among the rows: its header, its body and what surrounds them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from covary.errors import InputError, listing, warn
from covary.tables.cells import is_empty, is_value
from covary.tables.column import mask, matches, option
from covary.tables.grid import Grid
from covary.tables.names import unique_names

TOTAL = r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|totaal|totale):?"
HEAD = 200  # rows searched for the header


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]  # the position of each name
    rows: np.ndarray


@dataclass(frozen=True)
class Sample:
    """What kind of thing each cell of a few rows is."""

    filled: np.ndarray
    value: np.ndarray
    word: np.ndarray

    @classmethod
    def of(cls, grid: Grid, rows: np.ndarray, width: int) -> Sample:
        text = grid.take(rows[:, None], np.arange(width))
        value = is_value(text)
        kinds = mask(pc.not_equal(text, "")), value, ~value & ~is_empty(text)
        return cls(*(kind.reshape(len(rows), width) for kind in kinds))

    @property
    def measured(self) -> np.ndarray:
        """The columns of numbers or dates. A word in one of them gives away a header."""
        values = self.value.sum(axis=0)
        return (values > 0) & (2 * values >= self.word.sum(axis=0))


def find_layout(grid: Grid, header: int | None) -> Layout:
    """Every row that has the form of data ends up in the body, in an error or in a warning."""
    rows = np.flatnonzero(grid.extents)
    if header:
        rows = rows[grid.lines[rows] >= header]
        if not len(rows) or grid.lines[rows[0]] != header:
            raise InputError(f"Line {header} is empty, so it cannot be the header.")
    if not len(rows):
        raise InputError("The file is empty.")
    rows, commented, width = _without_comments(grid, rows, keep_first=bool(header))
    top = rows[0] if header else None
    if header is None:
        top = _find_header(grid, rows[:HEAD], width, commented)
    names = [] if top is None else _names(grid, top, width)
    if top is None:
        rows = _without_title(grid, rows, width)
    else:
        rows = _without_units(grid, rows[rows > top], width)
    rows = _without_footer(grid, rows, width)
    if not len(rows):
        raise InputError(f"There are no rows of data under the names {listing(names)}.")
    _check_widths(grid, rows, names, top, chosen=bool(header), width=width)

    names += [""] * (grid.extents[rows].max() - len(names))
    used = [at for at, name in enumerate(names) if name or _has_cells(grid, rows, at)]
    return Layout(dict(zip(unique_names([names[at] for at in used]), used, strict=True)), rows)


def _fits(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    return (grid.extents[rows] <= width) & (width <= grid.widths[rows])


def _has_cells(grid: Grid, rows: np.ndarray, column: int) -> bool:
    return bool(mask(pc.not_equal(grid.take(rows, column), "")).any())


def _without_comments(
    grid: Grid, rows: np.ndarray, keep_first: bool
) -> tuple[np.ndarray, int | None, int]:
    """The rows that are no comments, the comment just above them, and the table's width.

    A row that starts with # may be data (#12, #N/A, #ff0000), so its form decides.
    """
    first = grid.take(rows, 0)
    hashed = mask(pc.starts_with(first, "#")) | mask(pc.starts_with(first, "```"))
    hashed[0] &= not keep_first
    plain = rows if hashed.all() else rows[~hashed]
    widths = grid.widths[plain]
    widths = widths[widths > 1] if (widths > 1).any() else widths
    usual = widths.max() - np.bincount(widths)[::-1].argmax()
    width = int(grid.extents[plain[grid.widths[plain] == usual]].max())  # less trailing separators

    marked = rows[hashed]
    prose = matches(first.filter(hashed), r"#+(?:\s.*)?|```.*")
    sparse = (grid.extents[marked] == 1) & (width > 1)
    fits = _fits(grid, marked, width)
    # Where several cells do start with #, a ragged row among them is an error and no comment.
    hashed[hashed] = prose | sparse | (~fits & ((fits & ~prose & ~sparse).sum() < 2))
    if hashed.all():
        raise InputError("The file holds nothing but comments.")
    start = int(hashed.argmin())
    if len(lost := marked[prose & fits & ~sparse & (marked > rows[start])]):
        warn(f"Line {listing(grid.lines[lost])} is left out as a comment.")
    return rows[~hashed], rows[start - 1] if start else None, width


def _names(grid: Grid, row: int, width: int) -> list[str]:
    """The cells of a header, which numpy.savetxt and others write as a comment."""
    names = grid.row(row)
    if names[0] == "#" and grid.separator in (" ", "  ") and len(names) != width:
        return names[1:]
    return [re.sub(r"^#+\s*(?!\s|of |$)", "", names[0]), *names[1:]]


def _find_header(grid: Grid, rows: np.ndarray, width: int, commented: int | None) -> int | None:
    sample, fits = Sample.of(grid, rows, width), _fits(grid, rows, width)
    measured = Sample(*(kind[fits] for kind in vars(sample).values())).measured
    filled = sample.filled.sum(axis=1)
    comment = [] if commented is None else _names(grid, commented, width)
    if len(comment) != width or (width == 1 and " " in comment[0]):
        commented = None
    if not measured.any():  # nothing tells names from labels, so a header is taken for granted
        if commented is not None and width > 1 and grid.row(commented)[0] == "#":
            return commented
        return rows[np.argmax(fits & (filled >= np.median(filled[fits])))]

    values, words = (kind[:, measured].sum(axis=1) for kind in (sample.value, sample.word))
    data = fits & (values > 0) & (values >= words)
    detail = sample.word[:, 0] & (filled <= 2)  # "Exported,2024-01-05" may stand above the header
    end = int(np.append(data & ~detail, True).argmax())
    # In two columns, such details look like rows, and only a blank line sets them apart.
    gap = np.append(False, np.diff(rows) > 1)
    gap &= (width == 2) & (2 * gap.sum() < len(rows)) & (2 * np.arange(len(rows)) <= len(rows))
    fresh = np.append(True, ~data[:-1] | (filled[1:] > filled[:-1])) | gap
    # A lone cell is a title, unless it is the only name that the table needs.
    broad = (filled > 1) | (width == 1) | (~sample.filled[:, 0] & (filled >= width - 1))
    candidates = np.flatnonzero((~data & (words > 0) & fresh & broad)[:end])
    if len(candidates):
        # Group names above the header and units below it repeat themselves or leave gaps.
        def merit(at: int) -> tuple[int, int, int]:
            return len(set(grid.row(rows[at])[:width]) - {""}), -values[at], at if gap[at] else -at

        best = max(candidates.tolist(), key=merit)
        if (skipped := (data & (filled >= filled[best]))[:best]).any():
            warn(
                f"Line {grid.lines[rows[best]]} is taken as the header, which leaves out line "
                f"{listing(grid.lines[rows[:best][skipped]])}. If that is wrong, name the "
                f"header's line, as in {option('header', int(grid.lines[rows[0]]))}."
            )
        return rows[best]
    if commented is not None:
        return commented
    first = int(data.argmax())
    return _numeric_header(grid, rows, first, sample.value[first], worded=bool(words[first]))


def _numeric_header(
    grid: Grid, rows: np.ndarray, first: int, value: np.ndarray, worded: bool
) -> int | None:
    """Decide about a first row that holds numbers: they may be names, like years or wavelengths."""
    row = rows[first]
    cells, line = grid.row(row), int(grid.lines[row])
    whole = [int(cell) for cell in cells if re.fullmatch(r"\d{1,9}", cell)]
    steps = set(np.diff(whole).tolist())
    series = len(whole) == value.sum() and len(steps) == 1 and steps != {0}
    if series and worded:
        return row
    below = grid.take(rows[first + 1 :, None], np.flatnonzero(value))
    unlike = series and len(whole) > 2 and (whole[0] > 99 or not matches(below, r"\d*").all())
    if worded or unlike:
        raise InputError(
            f"Line {line} ({listing(cells, 5)}) could be the header or the first row of data. "
            f"Pass {option('header', line)}, or {option('header', 0)} if there is no header."
        )
    one_number = grid.separator == "," and re.fullmatch(r"[-+]?[\d.]+,\d+", ",".join(cells))
    if one_number and first and grid.widths[rows[first - 1]] == 1:
        raise InputError(
            f"Line {line} has two cells, {listing(cells)}, under one name. If that is one number "
            f"with a comma, pass {option('separator', ';')}. If the line above is a title, pass "
            f"{option('header', 0)}."
        )
    return None


def _without_title(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows of a table that has no header, from the first that is no title."""
    head = rows[:HEAD]
    sample = Sample.of(grid, head, width)
    lone = (sample.filled.sum(axis=1) == 1) & sample.measured[0] & (width > 1)
    start = int(np.argmin(sample.word[:, 0] & (lone | ~_fits(grid, head, width))))
    if start:
        warn(
            f"The lines before line {grid.lines[rows[start]]} ({listing(grid.row(rows[0]), 3)}) "
            "are left out as a title, and the columns are numbered."
        )
    return rows[start:]


def _without_units(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows after one of units, which has words above the values, or only dashes."""
    if len(rows) < 2:
        return rows
    top, measured = Sample.of(grid, rows[:1], width), Sample.of(grid, rows[1:20], width).measured
    words, cells = top.word[0, measured].sum(), grid.row(rows[0])
    bracketed = all(re.fullmatch(r"[\[(].*[])]|", cell) for cell in cells)
    alone = width > 1 and not top.filled[0, ~measured].any()
    dashes = width > 1 and all(re.fullmatch("[-=:]*", cell) for cell in cells)
    if top.value.any() or not (dashes or words > 1 or (words and (bracketed or alone))):
        return rows
    warn(f"Line {grid.lines[rows[0]]} ({listing(cells, 5)}) is left out as a row of units.")
    return rows[1:]


def _without_footer(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """The rows before the notes and the totals at the end."""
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
        label = grid.take(rows[: len(rows) - len(tail) + end], column)
        total = matches(label[-1:], TOTAL)[0] and matches(label, TOTAL).sum() == 1
        if not (note or total):
            break
        end -= 1
    if end < len(tail):
        warn(
            f"The rows from line {grid.lines[tail[end]]} on ({listing(grid.row(tail[end]), 3)}) "
            "are left out as totals or notes."
        )
    return rows[: len(rows) - len(tail) + end]


def _check_widths(
    grid: Grid, rows: np.ndarray, names: list[str], top: int | None, chosen: bool, width: int
) -> None:
    """A row with a cell too many or too few would put values under the wrong names."""
    if top is not None:
        held = len(names) + grid.widths[top] - grid.extents[top]  # with its empty names
        regular = (grid.widths[rows] == grid.widths[rows[0]]).all()
        if held < width and regular and len(rows) > 1 and not chosen:
            line = int(grid.lines[top])
            raise InputError(
                f"Line {line} has {len(names)} names ({listing(names)}), but the rows under it "
                f"have {width} cells. Correct it, or pass {option('header', line)} to give the "
                f"names to the first columns, or {option('header', 0)} to number the columns."
            )
        width = width if held < width and regular and chosen else max(len(names), min(held, width))
    if (wrong := ~_fits(grid, rows, width)).any():
        row = rows[wrong.argmax()]
        count = grid.widths[row]
        raise InputError(
            f"Line {grid.lines[row]} has {count} cell{'s' * int(count > 1)} "
            f"({listing(grid.row(row))}) where the table has {width}. Each row needs all its "
            "cells, with quotes around any that holds the separator. If that is not "
            f"{grid.separator!r}, pass --separator "
            "(separator= in Python); if the table starts further down, --header (header=)."
        )
