"""What the commands without a target share: a table in, and the same table out with new columns."""

import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.pictures import check_picture, save_picture
from covary.cli.row_numbers import numbers_rows
from covary.cli.source import Source, listed_columns
from covary.cli.writing import beside, write_table
from covary.errors import InputError, warn
from covary.report.text import count
from covary.tables.names import find_columns
from covary.tables.reading import Cells

# Fits a model to the table, and gives it with the columns to add.
Analysis = Callable[[pd.DataFrame], tuple[Any, Mapping[str, np.ndarray]]]


@dataclass(frozen=True)
class Selection:
    """--columns, --ignore and --category, as the user typed them."""

    only: list[str]
    ignored: list[str]
    categories: list[str]

    def read(self, cells: Cells, missing: list[str]) -> pd.DataFrame:
        """The chosen columns. The others are never converted."""
        dropped = listed_columns(self.ignored, cells)
        wanted = dict.fromkeys(listed_columns(self.only, cells) or cells.names)
        if not (names := [name for name in wanted if name not in dropped]):
            raise InputError(f"{cells.source}: --ignore leaves no column to work on.")
        categories = listed_columns(self.categories, cells)
        table = cells.convert(columns=names, categories=categories, missing=missing)
        # Left in, a row number would be cut into stretches, or take a coordinate.
        counters = [name for name in names if name not in categories and numbers_rows(table[name])]
        if self.only or counters == names:
            return table
        for name in counters:
            warn(f"Column {name!r} only numbers the rows, so it is not used. --columns keeps it.")
        return table.drop(columns=counters)


@dataclass(frozen=True)
class Outputs:
    """--out, --save, --plot, --json and --color."""

    out: str | None
    save: str | None
    plot: str | None
    as_json: bool
    color: str | None = None


def run(source: Source, selection: Selection, outputs: Outputs, analyse: Analysis) -> None:
    """Write the table with the new columns, and the model's summary on standard error."""
    out, save, plot = None if outputs.out == "-" else outputs.out, outputs.save, outputs.plot
    check_destination("--out", out, data=source.path)
    check_destination("--save", save, data=source.path, output=out)
    check_destination("--plot", plot, data=source.path, output=out, model=save)
    check_picture("--plot", plot)
    if outputs.color and not plot:
        raise InputError("--color needs --plot FILE.")
    with activity.shown(f"Reading {source.path}"):
        cells, style = source.read(), {}
        if outputs.color:
            names = find_columns(outputs.color, cells.names, cells.source)
            labels = listed_columns(selection.categories, cells)
            column = cells.convert(columns=names, categories=labels, missing=source.missing)
            style["color"] = column.iloc[:, 0]
            selection = replace(selection, ignored=[*selection.ignored, *names])
        table = selection.read(cells, source.missing)
        progress.report(f"Fitting {len(table):,} rows")
        model, added = analyse(table)
        if save:
            model.save(save)
        save_picture(lambda: model.plot(**style), plot)
        summary = str(model.summary())
        echo = cells.echo(categories=listed_columns(selection.categories, cells))
        blocks = beside(echo, pd.DataFrame(added, echo.index))
    write_table(blocks, out, outputs.as_json)
    print(summary, file=sys.stderr, flush=True)
    if out:
        say(f"Wrote {count(len(table), 'row')} to {shlex.quote(out)}")
