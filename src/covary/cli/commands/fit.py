"""`covary fit` and `covary predict`."""

from typing import Annotated

import typer

from covary.cli.options import (
    Category,
    Columns,
    Data,
    Ignore,
    Json,
    Level,
    Model,
    NoiseColumn,
    Seed,
    Text,
    option,
)
from covary.cli.source import Source

Exposure = Annotated[Text, option("COLUMN", "Multiplies the mean of each row's count.")]
Trials = Annotated[Text, option("COLUMN", "Holds each row's number of binomial trials.")]
Scheduler = Annotated[Text, option("ADDRESS", "Work on this Dask cluster, such as host:8786.")]


def _facts(**columns: str | None) -> dict[str, str]:
    return {fact: name for fact, name in columns.items() if name is not None}


def fit(
    data: Data,
    target: Annotated[str, option("COLUMN", "The column to predict.", "--target")],
    out: Annotated[Text, option("MODEL", "Save the model here.")] = None,
    plot: Annotated[Text, option("FILE", "Draw the fit: .png, .svg or .pdf.")] = None,
    json: Json = False,
    columns: Columns = None,
    ignore: Ignore = None,
    by: Annotated[list[str] | None, option("A,B", "Fit one model for each group of rows.")] = None,
    kernel: Annotated[Text, option("TEXT", 'Such as "Matern(nu=1.5) + Linear()".')] = None,
    mean: Annotated[str, option("NAME", "constant, zero or linear.")] = "constant",
    noise: Annotated[float | None, option("VARIANCE", "Hold the noise; 0 for none.")] = None,
    noise_column: NoiseColumn = None,
    likelihood: Annotated[
        Text, option("NAME", "Such as gaussian, student_t, heteroscedastic, count or logit.")
    ] = None,
    inference: Annotated[str, option("NAME", "auto, ep, laplace, variational or mcmc.")] = "auto",
    exposure: Exposure = None,
    trials: Trials = None,
    censored: Annotated[
        Text, option("COLUMN", "right or 1: at least; left or -1: at most.")
    ] = None,
    order: Annotated[
        list[str] | None, option("CLASSES", "Of an ordinal target, such as poor,fair,good.")
    ] = None,
    hyperparameters: Annotated[str, option("NAME", "average, map, ml, mcmc or fixed.")] = "average",
    solver: Annotated[str, option("NAME", "auto, or a solver such as dense.")] = "auto",
    warp: Annotated[str, option("NAME", "auto, none or log.")] = "auto",
    seed: Seed = 0,
    jobs: Annotated[int | None, option("N", "Fit in this many processes.")] = None,
    scheduler: Scheduler = None,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Fit a model to a table, and say how well it predicts."""
    from covary.cli import fitting
    from covary.cli.roles import Roles

    facts = _facts(exposure=exposure, trials=trials, censored=censored)
    roles = Roles(
        target,
        noise_column,
        columns or [],
        ignore or [],
        category or [],
        facts,
        order or [],
        by or [],
    )
    settings = {
        "kernel": kernel,
        "mean": mean,
        "noise": noise,
        "likelihood": likelihood,
        "inference": inference,
        "hyperparameters": hyperparameters,
        "solver": solver,
        "warp": None if warp.lower() == "none" else warp,
        "random_state": seed,
    }
    fitting.run(reading.at(data), roles, settings, out, plot, json, scheduler, jobs)


def predict(
    model: Model,
    data: Data,
    out: Annotated[Text, option("FILE", "Write here; for a folder, a new folder.")] = None,
    level: Level = 0.95,
    latent: Annotated[
        bool, typer.Option("--latent", help="Predict the function itself, without noise.")
    ] = False,
    noise_column: NoiseColumn = None,
    exposure: Exposure = None,
    trials: Trials = None,
    json: Json = False,
    scheduler: Scheduler = None,
    rows: Annotated[Text, option("FOLDER", "The training rows, if needed and moved.")] = None,
    *,
    reading: Source,
) -> None:
    """Add mean, std, lower and upper, or a label and probabilities, to each row, as CSV."""
    from covary.cli import predicting

    facts = _facts(exposure=exposure, trials=trials)
    request = predicting.Request(level, latent, noise_column, facts)
    predicting.run(model, reading.at(data), request, out, json, scheduler, rows)


COMMANDS = [fit, predict]
