"""A sheet of an Excel or OpenDocument workbook to rows of cells."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
import pandas as pd

from covary.errors import InputError, choices, listing, warn
from covary.tables.column import option
from covary.tables.grid import Grid
from covary.tables.limits import LIMITS, check_size
from covary.tables.names import match_names
from covary.tables.text import to_text
from covary.tables.unpacking import ZIP

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, _OLD_EXCEL))


def read_sheet(data: bytes, sheet: str | int | None) -> tuple[Grid, np.ndarray]:
    """The sheet as text, and its cells as they are stored."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _refusing_damage():
        merges = not data.startswith(ZIP) or _inspect(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        wanted = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
        visible = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == wanted]
        names = visible if sheet is None else [_find(sheet, book.sheet_names)]
        pages = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        filled = [page for page in pages if page.height]
        filled = [page for page in filled if page.width > 1] or filled  # one column is a read-me
        if not filled:
            raise InputError("The sheet is empty." if sheet else "The file is empty.")
        last_row, last_column = filled[0].end or (0, 0)
        check_size(last_column + 1, "columns")
        check_size((last_row + 1) * (last_column + 1), "cells")
        rows = filled[0].to_python(skip_empty_area=False)
    if len(filled) > 1:
        warn(
            f"Reading the first of the sheets {listing(page.name for page in filled)}. "
            f"For another, pass {option('sheet', filled[1].name)}."
        )
    stored = np.array(rows, dtype=object)
    # A cell that is merged down several rows is stored in the first alone.
    for (top, left), (bottom, right) in filled[0].merged_cell_ranges if merges else []:
        if left == right and top < len(stored) and left < stored.shape[1]:
            stored[top : bottom + 1, left] = stored[top, left]
    cells = stored.reshape(-1)
    # A spreadsheet shows and exports its booleans in capitals.
    truths = [at for at, cell in enumerate(cells) if cell is True or cell is False]
    cells[truths] = [str(cell).upper() for cell in cells[truths]]
    text = to_text(pd.Series(cells, dtype=object)).fill_null("")
    widths = np.full(len(stored), stored.shape[1])
    return Grid(text, widths, np.arange(len(stored)) + 1, None), stored


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except BaseException as error:  # a panic in Rust has no class to import, and is no Exception
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"This is not a workbook that can be read ({error}). Save it again as .xlsx or CSV, "
            "without a password."
        ) from None


def _find(sheet: str | int, names: list[str]) -> str:
    if name := match_names([str(sheet)], names)[0]:
        return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"There is no sheet {sheet!r}. {choices(sheet, names)}")


def _inspect(data: bytes) -> bool:
    """Whether merged cells can be asked for, which OpenDocument does not allow.

    A sheet is loaded as a full rectangle, so one far-off cell could outgrow any memory.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "bytes")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as stream:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
                if corner and _area([corner.groups()]) > LIMITS["cells"]:
                    # That range counts cells that are only formatted, which are not loaded.
                    held = re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>]*><[vif]', archive.read(name))
                    check_size(_area(cell.groups() for cell in held), "cells")
        return "content.xml" not in archive.namelist()


def _area(cells: Iterable[tuple[bytes, ...]]) -> int:
    """Of the rectangle from A1 that holds these cells, each given as its letters and its row."""
    height = width = 0
    for letters, row in cells:
        width = max(width, reduce(lambda total, letter: 26 * total + letter - 64, letters, 0))
        height = max(height, int(row))
    return height * width
