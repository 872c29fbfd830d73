"""Which row holds the names of the columns."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from covary.errors import InputError, listing, warn
from covary.tables import dates
from covary.tables.column import matches, option
from covary.tables.grid import ALIGNED, Grid
from covary.tables.kinds import is_empty
from covary.tables.sample import HEAD, Sample

_YEAR = r"(?:18|19|20)\d\d"


def header_cells(grid: Grid, row: int, width: int) -> list[str]:
    """The cells of a header, which numpy.savetxt and others write as a comment."""
    names = grid.row(row)
    if names[0] in ("#", "%") and grid.separator in ALIGNED and len(names) != width:
        return names[1:]
    return [re.sub(r"^#+\s*(?!\s|of |$)", "", names[0]), *names[1:]]


def find_header(grid: Grid, rows: np.ndarray, width: int, commented: int | None) -> int | None:
    rows = rows[:HEAD]
    sample, fits = Sample.of(grid, rows, width), grid.fits(rows, width)
    measured = Sample(*(kind[fits] for kind in vars(sample).values())).measured
    filled = sample.filled.sum(axis=1)
    comment = [] if commented is None else header_cells(grid, commented, width)
    if len(comment) != width or (width == 1 and " " in comment[0]):
        commented = None
    if not measured.any():  # nothing tells names from labels, so a header is taken for granted
        if commented is not None and width > 1 and grid.row(commented)[0] == "#":
            return commented
        return rows[np.argmax(fits & (filled >= np.median(filled[fits])))]

    values, words = (kind[:, measured].sum(axis=1) for kind in (sample.value, sample.word))
    # R writes one name too few, so the last name stands one place left of its values.
    if width > 2 and measured[-1]:
        words = np.maximum(words, (grid.widths[rows] == width - 1) & sample.word[:, -2])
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


def _are_periods(cells: pa.Array, below: pa.Array, in_corner: bool) -> bool:
    """Whether these are years or dates above other values, as statistical offices lay them out."""
    below = below.filter(~is_empty(below))
    if len(cells) < 2 or not len(below) or in_corner:
        return False
    if matches(cells, _YEAR).all():
        steps = np.diff([int(cell) for cell in cells.to_pylist()])
        in_order = abs(np.sign(steps).sum()) == len(steps) and abs(steps).max() <= 10
        return bool(in_order and matches(below, _YEAR).mean() < 0.1)
    return bool(dates.spelled_as_date(cells).all() and not dates.spelled_as_date(below).any())


def with_groups(
    grid: Grid, rows: np.ndarray, top: int, names: list[str], width: int
) -> tuple[list[str], int]:
    """The names and the header's last row. Names that repeat are told apart by a second row.

    With "Rain" over "min" and "max", the columns are "Rain min" and "Rain max".
    """
    if not names or len(set(names) - {""}) >= width - (not names[0]):
        return names, top
    for other in (top + 1, top - 1):
        if other not in rows[:HEAD] or not grid.fits(np.array([other]), width)[0]:
            continue
        second = Sample.of(grid, np.array([other]), width)
        measured = Sample.of(grid, rows[rows > max(top, other)][:20], width).measured
        if second.value.any() or second.word[0, measured].sum() < 2:
            continue
        pair = [[*cells, *[""] * (width - len(cells))] for cells in (names, grid.row(other))]
        upper, lower = pair if other > top else pair[::-1]
        for at in range(1, len(upper)):  # a group's name stands over its first column alone
            upper[at] = upper[at] or upper[at - 1]
        own = upper if other > top else lower
        times = Counter(own)
        joined = [
            name if name and times[name] == 1 else " ".join(dict.fromkeys(parts)).strip()
            for name, *parts in zip(own, upper, lower, strict=False)
        ]
        if len(set(joined)) == width:
            return joined, max(top, other)
    return names, top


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
    if _are_periods(grid.take(rows[first : first + 1], np.flatnonzero(value)), below, value[0]):
        return row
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
