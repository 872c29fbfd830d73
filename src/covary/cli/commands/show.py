"""`covary report`."""

from typing import Annotated

from covary.cli.commands.judge import Folds, Groups, Jobs, Time
from covary.cli.failures import explained
from covary.cli.options import Model, Seed, Text, option


def report(
    model: Model,
    out: Annotated[
        Text, option("FILE", "By default the model's name with .html; - for standard output.")
    ] = None,
    folds: Folds = 5,
    groups: Groups = None,
    time: Time = None,
    jobs: Jobs = None,
    seed: Seed = 0,
) -> None:
    """Write one HTML file about a model, for a colleague to read."""
    with explained():
        from covary.cli import reporting
        from covary.cli.judging import Plan

        reporting.run(model, Plan(folds, groups, time, jobs, seed), out)


COMMANDS = [report]
