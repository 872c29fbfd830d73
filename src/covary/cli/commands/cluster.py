"""`covary cluster`."""

from typing import Annotated

from covary.cli import options
from covary.cli.options import option
from covary.cli.source import Source


def cluster(
    data: options.Data,
    out: options.Out = None,
    save: Annotated[options.Text, option("MODEL", "Save the model, for covary.load.")] = None,
    plot: Annotated[options.Text, option("FILE", "Draw the clusters: .png, .svg or .pdf.")] = None,
    json: options.Json = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    category: options.Category = None,
    concentration: Annotated[float | None, option("ALPHA", "More makes more clusters.")] = None,
    inference: Annotated[str, option("NAME", "auto, gibbs or variational.")] = "auto",
    seed: options.Seed = 0,
    *,
    reading: Source,
) -> None:
    """Find a table's clusters, and add cluster and probability to each row, as CSV."""
    from covary.cli import clustering, unlabelled

    unlabelled.run(
        reading.at(data),
        unlabelled.Selection(columns or [], ignore or [], category or []),
        unlabelled.Outputs(out, save, plot, json),
        lambda table: clustering.analyse(table, concentration, inference, seed),
    )


COMMANDS = [cluster]
