"""`covary suggest`."""

from typing import Annotated

from covary.cli.options import (
    Category,
    Columns,
    Data,
    Ignore,
    Json,
    Level,
    Out,
    Seed,
    Text,
    Texts,
    option,
)
from covary.cli.source import Source


def suggest(
    data: Data,
    maximize: Annotated[Texts, option("COLUMN", "The result to raise.")] = None,
    minimize: Annotated[Texts, option("COLUMN", "The result to lower. Two results in all.")] = None,
    count: Annotated[int, option("N", "How many experiments to suggest.", "--count", "-n")] = 3,
    ranges: Annotated[
        Texts,
        option("NAME=LOW:HIGH", "Add :STEP or :log, or list NAME=A,B. Repeatable.", "--range"),
    ] = None,
    constraint: Annotated[Texts, option("TEXT", 'On settings: "a + b <= 100". Repeatable.')] = None,
    limit: Annotated[Texts, option("TEXT", 'On a result: "purity >= 95". Repeatable.')] = None,
    candidates: Annotated[Text, option("FILE", "Choose among this table's rows.")] = None,
    level: Level = 0.95,
    out: Out = None,
    plot: Annotated[Text, option("FILE", "Draw the progress: .png, .svg or .pdf.")] = None,
    plot_acquisition: Annotated[Text, option("FILE", "Draw why the first was chosen.")] = None,
    json: Json = False,
    columns: Columns = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Suggest the next experiments from a table of past runs, as CSV.

    A run with an empty result is still under way. Write "failed" for one that gave no result.
    """
    from covary.cli import past_runs, suggesting

    source = reading.at(data)
    roles = past_runs.Roles(
        maximize or [], minimize or [], limit or [], columns or [], ignore or [], category or []
    )
    request = suggesting.Request(count, ranges or [], constraint or [], candidates, level, seed)
    suggesting.run(source, roles, request, suggesting.Outputs(out, plot, plot_acquisition, json))


COMMANDS = [suggest]
