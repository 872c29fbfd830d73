"""`covary embed`."""

from typing import Annotated

import typer

from covary.cli.failures import explained
from covary.cli.options import (
    Category,
    Columns,
    Data,
    DateOrder,
    Decimal,
    Header,
    Ignore,
    Json,
    Missing,
    Seed,
    Separator,
    Sheet,
    Text,
    option,
)


def embed(
    data: Data,
    components: Annotated[int, option("N", "How many coordinates.")] = 2,
    bayesian: Annotated[
        bool,
        typer.Option("--bayesian", help="Switch off spare coordinates, and add their uncertainty."),
    ] = False,
    out: Annotated[Text, option("FILE", "Write here, not to standard output.")] = None,
    save: Annotated[Text, option("MODEL", "Save the model here.")] = None,
    plot: Annotated[Text, option("FILE", "Draw the rows: .png, .svg or .pdf.")] = None,
    color: Annotated[Text, option("COLUMN", "Colour the plot by this, and fit without it.")] = None,
    json: Json = False,
    columns: Columns = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    header: Header = None,
    sheet: Sheet = None,
    category: Category = None,
    missing: Missing = None,
) -> None:
    """Add coordinates z1, z2, … in which rows that are alike lie close, as CSV."""
    with explained():
        from covary.cli import embedding, unlabelled
        from covary.cli.source import Source

        unlabelled.run(
            Source(data, separator, decimal, date_order, header, sheet, missing or []),
            unlabelled.Selection(columns or [], ignore or [], category or []),
            unlabelled.Outputs(out, save, plot, json, color),
            embedding.analysis(components, bayesian, seed),
        )


COMMANDS = [embed]
