"""The data file, and how the user said to read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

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

    def read(self) -> "Cells":
        from covary.tables.reading import read_cells

        return read_cells(
            self.path,
            separator=self.separator,
            decimal=self.decimal,
            date_order=self.date_order,
            header=self.header,
            sheet=self.sheet,
        )
