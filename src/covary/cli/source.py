"""The data file, and how the user said to read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from covary.tables.names import find_columns, match_names

if TYPE_CHECKING:
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Source:
    path: str
    separator: str | None
    decimal: str | None
    date_order: str | None
    header: int | None
    sheet: str | None
    missing: list[str]

    def read(self) -> Cells:
        from covary.tables.reading import read_cells

        return read_cells(
            self.path,
            separator=self.separator,
            decimal=self.decimal,
            date_order=self.date_order,
            header=self.header,
            sheet=self.sheet,
        )


def listed_columns(values: list[str], cells: Cells) -> list[str]:
    """Commas part names, unless the whole is a column's name."""
    whole = match_names(values, cells.names)
    parts = [[name] if name else v.split(",") for v, name in zip(values, whole, strict=True)]
    return find_columns([n for part in parts for n in part if n], cells.names, cells.source)
