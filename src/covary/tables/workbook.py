"""A sheet of an Excel or OpenDocument workbook to rows of cells."""

import io
import re
import warnings
import zipfile
from functools import reduce

import numpy as np
import pyarrow as pa

from covary.errors import InputError, choices, listing, warn
from covary.tables.cells import cell_text
from covary.tables.column import option
from covary.tables.grid import ROWS, Grid
from covary.tables.limits import check_size
from covary.tables.names import match_names

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_sheet(data: bytes, sheet: str | int | None) -> tuple[Grid, np.ndarray]:
    """The sheet as text, and its cells as they are stored."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(ZIP):
            _check_expansion(data)
        # Some versions warn about an argument that others lack.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            visible = [s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            names = [s.name for s in visible] if sheet is None else [_find(sheet, book.sheet_names)]
            filled = [page for page in map(book.get_sheet_by_name, names) if page.height]
        filled = [page for page in filled if page.width > 1] or filled  # one column is a read-me
        rows = filled[0].to_python(skip_empty_area=False) if filled else [[""]]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"This is not a workbook that can be read ({error}). If it is an archive, unpack "
            "it; if it has a password, save it without."
        ) from None
    if len(filled) > 1:
        warn(
            f"Reading the first of the sheets {listing(page.name for page in filled)}. "
            f"For another, pass {option('sheet', filled[1].name)}."
        )
    # A spreadsheet shows and exports its booleans in capitals.
    rows = [[str(c).upper() if isinstance(c, bool) else c for c in row] for row in rows]
    text = pa.array([[cell_text(cell) or "" for cell in row] for row in rows], ROWS)
    return Grid.of(text, np.arange(len(rows)) + 1), np.array(rows, dtype=object)


def _find(sheet: str | int, names: list[str]) -> str:
    if name := match_names([str(sheet)], names)[0]:
        return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"There is no sheet {sheet!r}. {choices(sheet, names)}")


def _check_expansion(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can outgrow any memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "bytes")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as stream:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
                if corner:
                    columns = reduce(lambda total, letter: 26 * total + letter - 64, corner[1], 0)
                    check_size(columns * int(corner[2]), "cells")
