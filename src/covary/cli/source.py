"""The data file, and how the user said to read it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from covary.cli import options
from covary.errors import InputError
from covary.tables.names import find_columns, match_names

if TYPE_CHECKING:
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Source:
    """Each field after the path is an option of every subcommand that reads a table."""

    path: str
    separator: options.Separator = None
    decimal: options.Decimal = None
    date_order: options.DateOrder = None
    header: options.Header = None
    sheet: options.Sheet = None
    missing: options.Missing = field(default_factory=list)
    encoding: options.Encoding = None

    @property
    def is_folder(self) -> bool:
        return bool(self.path) and Path(self.path).expanduser().is_dir()

    def at(self, path: str) -> Source:
        return replace(self, path=path)

    def read(self) -> Cells:
        from covary.tables.reading import read_cells

        if self.is_folder:
            raise InputError(
                f"{self.path} is a folder, and only covary fit and covary predict take one, of "
                "Parquet files. Give one file."
            )
        return read_cells(**{name: v for name, v in vars(self).items() if name != "missing"})


def listed_columns(values: list[str], cells: Cells) -> list[str]:
    """Commas part names, unless the whole is a column's name."""
    whole = match_names(values, cells.names)
    parts = [[name] if name else v.split(",") for v, name in zip(values, whole, strict=True)]
    return find_columns([n for part in parts for n in part if n], cells.names, cells.source)
