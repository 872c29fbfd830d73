"""`covary cluster`."""

from typing import Annotated

from covary.cli import options
from covary.cli.failures import explained
from covary.cli.options import option


def cluster(
    data: options.Data,
    out: Annotated[options.Text, option("FILE", "Write here, not to standard output.")] = None,
    save: Annotated[options.Text, option("MODEL", "Save the model, for covary.load.")] = None,
    plot: Annotated[options.Text, option("FILE", "Draw the clusters: .png, .svg or .pdf.")] = None,
    json: options.Json = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    concentration: Annotated[float | None, option("ALPHA", "More makes more clusters.")] = None,
    inference: Annotated[str, option("NAME", "auto, gibbs or variational.")] = "auto",
    seed: options.Seed = 0,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Find a table's clusters, and add cluster and probability to each row, as CSV."""
    with explained():
        from covary.cli import clustering, unlabelled
        from covary.cli.source import Source

        unlabelled.run(
            Source(data, separator, decimal, date_order, header, sheet, missing or []),
            unlabelled.Selection(columns or [], ignore or [], category or []),
            unlabelled.Outputs(out, save, plot, json),
            lambda table: clustering.analyse(table, concentration, inference, seed),
        )


COMMANDS = [cluster]
