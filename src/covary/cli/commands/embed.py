"""`covary embed`."""

from typing import Annotated

import typer

from covary.cli.options import (
    Category,
    Columns,
    Data,
    Ignore,
    Json,
    Out,
    Seed,
    Text,
    option,
)
from covary.cli.source import Source


def embed(
    data: Data,
    components: Annotated[int, option("N", "How many coordinates.")] = 2,
    bayesian: Annotated[
        bool,
        typer.Option("--bayesian", help="Switch off spare coordinates, and add their uncertainty."),
    ] = False,
    out: Out = None,
    save: Annotated[Text, option("MODEL", "Save the model here.")] = None,
    plot: Annotated[Text, option("FILE", "Draw the rows: .png, .svg or .pdf.")] = None,
    color: Annotated[Text, option("COLUMN", "Colour the plot by this, and fit without it.")] = None,
    json: Json = False,
    columns: Columns = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Add coordinates z1, z2, … in which rows that are alike lie close, as CSV."""
    from covary.cli import embedding, unlabelled

    unlabelled.run(
        reading.at(data),
        unlabelled.Selection(columns or [], ignore or [], category or []),
        unlabelled.Outputs(out, save, plot, json, color),
        embedding.analysis(components, bayesian, seed),
    )


COMMANDS = [embed]
