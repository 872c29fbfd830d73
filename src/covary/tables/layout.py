"""Finding the table among the rows: its header, its body and what surrounds them."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from covary.errors import InputError, listing, warn
from covary.tables.column import mask, matches, option
from covary.tables.grid import ALIGNED, Grid
from covary.tables.header import find_header, header_cells, with_groups
from covary.tables.margins import without_footer, without_title, without_totals, without_units
from covary.tables.names import unique_names
from covary.tables.sample import HEAD, Sample


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]  # the position of each name
    rows: np.ndarray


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
        top = find_header(grid, rows, width, commented)
    names = [] if top is None else header_cells(grid, top, width)
    if top is None:
        rows = without_title(grid, rows, width)
    else:
        names, last = with_groups(grid, rows, top, names, width)
        rows = without_units(grid, rows[rows > last], width)
    rows = without_totals(grid, without_footer(grid, rows, width), width)
    if not len(rows):
        raise InputError(f"There are no rows of data under the names {listing(names)}.")
    if top is not None:
        held = len(names) + grid.widths[top] - grid.extents[top]  # with its empty names
        regular = (grid.widths[rows] == grid.widths[rows[0]]).all()
        if held < width and regular and (header or len(rows) > 1):
            names = names if header else _place_names(grid, rows, names, top, width)
        else:
            width = max(len(names), min(held, width))
    _check_widths(grid, rows, width)

    names += [""] * (grid.extents[rows].max() - len(names))
    used = [at for at, name in enumerate(names) if name or _has_cells(grid, rows, at)]
    return Layout(dict(zip(unique_names([names[at] for at in used]), used, strict=True)), rows)


def _has_cells(grid: Grid, rows: np.ndarray, column: int) -> bool:
    return bool(mask(pc.not_equal(grid.take(rows, column), "")).any())


def _without_comments(
    grid: Grid, rows: np.ndarray, keep_first: bool
) -> tuple[np.ndarray, int | None, int]:
    """The rows that are no comments, the comment just above them, and the table's width.

    A row that starts with # may be data (#12, #N/A, #ff0000), so its form decides.
    """
    first = grid.take(rows, 0)
    signs = "[#%]" if grid.separator in ALIGNED else "#"  # MATLAB and COMSOL write %
    hashed = matches(first, f"(?s)(?:{signs}|```).*")
    hashed[0] &= not keep_first
    plain = rows if hashed.all() else rows[~hashed]
    widths = grid.widths[plain]
    widths = widths[widths > 1] if (widths > 1).any() else widths
    usual = widths.max() - np.bincount(widths)[::-1].argmax()
    width = int(grid.extents[plain[grid.widths[plain] == usual]].max())  # less trailing separators

    marked = rows[hashed]
    prose = matches(first.filter(hashed), rf"{signs}+(?:\s.*)?|```.*")
    sparse = (grid.extents[marked] == 1) & (width > 1)
    fits = grid.fits(marked, width)
    # Where several cells do start with #, a ragged row among them is an error and no comment.
    hashed[hashed] = prose | sparse | (~fits & ((fits & ~prose & ~sparse).sum() < 2))
    if hashed.all():
        raise InputError("The file holds nothing but comments.")
    start = int(hashed.argmin())
    if len(lost := marked[prose & fits & ~sparse & (marked > rows[start])]):
        warn(f"Line {listing(grid.lines[lost])} is left out as a comment.")
    return rows[~hashed], rows[start - 1] if start else None, width


def _place_names(grid: Grid, rows: np.ndarray, names: list[str], top: int, width: int) -> list[str]:
    """Under too few names, either the first column holds R's row names or the last have none."""
    line, first = int(grid.lines[top]), grid.take(rows, 0)
    sample = Sample.of(grid, rows[:HEAD], width)
    distinct = len(first.unique()) == len(rows)
    counts = first[:HEAD].to_pylist() == [str(k + 1) for k in range(len(sample.word))]
    # A comma may also have split "Smith, Ann" or "1,5".
    commas = grid.separator == ","
    split = commas and not any("." in cell for row in rows[:HEAD] for cell in grid.row(row))
    said = f"Line {line} has {len(names)} names ({listing(names)}), but the rows have {width} cells"
    row_names = counts or (sample.word[:, 0].all() and not commas)
    if len(names) == width - 1 and distinct and row_names and not split:
        warn(
            f"{said}, so the first is taken as the row's name, as R writes it. To give the names "
            f"to the first columns, pass {option('header', line)}."
        )
        return ["", *names]
    if not distinct and not split and not sample.word.any():
        warn(f"{said}. The names go to the first columns, and the rest are numbered.")
        return names
    raise InputError(
        f"{said}. Add the missing name, or pass {option('header', line)} to give the names to "
        f"the first columns, or {option('header', 0)} to number the columns."
    )


def _check_widths(grid: Grid, rows: np.ndarray, width: int) -> None:
    """A row with a cell too many or too few would put values under the wrong names."""
    if (wrong := ~grid.fits(rows, width)).any():
        row = rows[wrong.argmax()]
        count = grid.widths[row]
        raise InputError(
            f"Line {grid.lines[row]} has {count} cell{'s' * int(count > 1)} "
            f"({listing(grid.row(row))}) where the table has {width}. Each row needs all its "
            "cells, with quotes around any that holds the separator. If that is not "
            f"{grid.separator!r}, pass --separator "
            "(separator= in Python); if the table starts further down, --header (header=)."
        )
