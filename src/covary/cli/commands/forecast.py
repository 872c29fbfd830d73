"""`covary forecast`."""

from typing import Annotated

import typer

from covary.cli.options import (
    Category,
    Data,
    Json,
    Level,
    Out,
    Seed,
    Text,
    Texts,
    option,
)
from covary.cli.source import Source

_REGRESSORS = "Columns that drive the target. End DATA with their future, and the target empty."
_TRENDS = "auto, steady, wandering, drifting, damped or bending."


def forecast(
    data: Data,
    time: Annotated[str, option("COLUMN", "Dates or numbers.", "--time")],
    target: Annotated[str, option("COLUMN", "The column to forecast.", "--target")],
    steps: Annotated[int, option("N", "How many steps ahead.")],
    out: Out = None,
    level: Level = 0.95,
    json: Json = False,
    regressors: Annotated[Texts, option("A,B", _REGRESSORS)] = None,
    season: Annotated[Texts, option("PERIOD", "Steps, week, 12h, none. Repeatable.")] = None,
    mode: Annotated[str, option("NAME", "auto, additive or multiplicative.")] = "auto",
    trend: Annotated[str, option("NAME", _TRENDS)] = "auto",
    timezone: Annotated[Text, option("ZONE", "The dates' zone, such as Europe/Paris.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Also judge it by fitting anew at five origins.")
    ] = False,
    plot: Annotated[Text, option("FILE", "Draw the forecast: .png, .svg or .pdf.")] = None,
    components: Annotated[Text, option("FILE", "The components, as CSV or a picture.")] = None,
    save: Annotated[Text, option("MODEL", "Save the model here.")] = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Forecast a series, as CSV: the time, then mean, std, lower and upper."""
    from covary.cli import forecasting

    source = reading.at(data)
    roles = forecasting.Roles(time, target, regressors or [], category or [], timezone)
    seasons = forecasting.periods(season or [])
    settings = {"seasons": seasons, "mode": mode, "trend": trend, "random_state": seed}
    outputs = forecasting.Outputs(out, plot, components, save, json, check)
    forecasting.run(source, roles, settings, steps, level, outputs)


COMMANDS = [forecast]
