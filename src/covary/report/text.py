"""Numbers and users' text, laid out for a terminal."""

import re
import textwrap
from collections.abc import Sequence

WIDTH = 100
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    r"""The text with its control characters spelled out, so that a terminal obeys none.

    >>> print(inert("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def label(name: str, most: int = 40) -> str:
    """A user's name for something, short enough for a table or an axis. Both ends are kept, since
    either may tell it from another, and cut between words where there are several.

    >>> label("Concrete compressive strength (MPa, megapascals)"), label("concentration_up", 10)
    ('Concrete compressive…(MPa, megapascals)', 'conce…n_up')
    """
    if len(name := inert(name)) <= most:
        return name
    start, end = name[: most // 2 + 1], name[-(most // 2) :]
    start = start.rpartition(" ")[0] or start[:-1]
    end = end.partition(" ")[2] or end[1:]
    return f"{start}…{end}"


def figure(value: float) -> str:
    """Three significant digits, or the whole part of a moderate number.

    >>> figure(0.012345), figure(12345.6), figure(2e12)
    ('0.0123', '12,346', '2e+12')
    """
    return f"{value:,.0f}" if 999 < abs(value) < 1e7 else f"{value:.3g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def paragraph(text: str, lead: str) -> list[str]:
    """The text wrapped under a hanging indent."""
    indent = " " * len(lead)
    return textwrap.wrap(
        inert(text), WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )


def aligned(rows: Sequence[Sequence[str]], left: Sequence[bool]) -> list[str]:
    """Rows of cells in columns, each flush left or right."""
    from rich.cells import cell_len  # not at the top: the command's help has no time for it

    rows = [[inert(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, flush_left: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if flush_left else gap + cell

    return ["  " + "   ".join(map(padded, row, widths, left, strict=True)).rstrip() for row in rows]
