"""`covary report` and `covary explore`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from covary.cli.commands.fit import Scheduler
from covary.cli.commands.judge import Folds, Groups, Independent, Jobs, Time
from covary.cli.options import (
    Model,
    Seed,
    Text,
    option,
)
from covary.cli.source import Source
from covary.errors import InputError


def report(
    model: Model,
    out: Annotated[
        Text, option("FILE", "By default the model's name with .html; - for standard output.")
    ] = None,
    folds: Folds = 5,
    groups: Groups = None,
    time: Time = None,
    independent: Independent = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
) -> None:
    """Write one HTML file about a model, for a colleague to read."""
    from covary.cli import reporting
    from covary.cli.judging import Plan

    reporting.run(
        model, Plan(folds, groups, time, jobs, seed, independent, scheduler=scheduler), out
    )


def explore(
    data: Annotated[Text, typer.Argument(metavar="[DATA]", help="A table to start with.")] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="By default 8350, or a free one."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    max_upload: Annotated[float, option("MB", "The largest file that the page takes.")] = 200,
    *,
    reading: Source,
) -> None:
    """Open a page to play with Gaussian processes, or to fit a table."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError(
            "The explorer needs the extra 'explore'. In covary's folder, run: "
            'pip install ".[explore]"'
        )
    if not max_upload > 0:
        raise InputError(f"--max-upload must be above 0, not {max_upload:g}.")
    from covary.explore.server import serve

    serve(reading.at(data) if data else None, port, browser, max_upload)


COMMANDS = [report, explore]
