"""`covary check`, `covary compare` and `covary explain`."""

from typing import Annotated

import typer

from covary.cli.commands.fit import Exposure, Scheduler, Trials
from covary.cli.options import (
    Category,
    Columns,
    Ignore,
    Json,
    NoiseColumn,
    Seed,
    Text,
    Texts,
    option,
)
from covary.cli.source import Source

_FAILED = 3  # 1 is an error, and 2 a slip in the options

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="[MODEL] [DATA]",
        help="A saved model, which keeps its rows; a table, with --target; or both.",
    ),
]
Target = Annotated[Text, option("COLUMN", "The column to predict, if there is no model.")]
Plot = Annotated[Text, option("FILE", "Draw the result: .png, .svg or .pdf.")]
Folds = Annotated[int, option("N", "How many times to refit.", "--folds", "--cv")]
Groups = Annotated[Text, option("COLUMN", "Hold out whole groups of rows.", "--groups", "--group")]
Time = Annotated[Text, option("COLUMN", "Predict later rows from earlier ones.")]
Independent = Annotated[
    bool, typer.Option("--independent", help="Do not look for groups of rows that leak.")
]
Jobs = Annotated[int | None, option("N", "Refit in this many processes.")]
Censored = Annotated[Text, option("COLUMN", "right or 1: at least; left or -1: at most.")]


def _facts(*columns: str | None) -> dict[str, str | None]:
    return dict(zip(("noise", "exposure", "trials", "censored"), columns, strict=True))


def check(
    files: Files,
    target: Target = None,
    folds: Folds = 5,
    groups: Groups = None,
    time: Time = None,
    independent: Independent = False,
    strict: Annotated[
        bool, typer.Option("--strict", help=f"Exit with status {_FAILED} if the model fails.")
    ] = False,
    plot: Plot = None,
    json: Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    columns: Columns = None,
    ignore: Ignore = None,
    noise_column: NoiseColumn = None,
    exposure: Exposure = None,
    trials: Trials = None,
    censored: Censored = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Refit with rows held out, and say whether to trust the model."""
    from covary.cli import judging

    facts = _facts(noise_column, exposure, trials, censored)
    given = judging.Given(files, reading, target, facts, columns, ignore, category)
    plan = judging.Plan(folds, groups, time, jobs, seed, independent, scheduler=scheduler)
    passed = judging.check(given, plan, plot, json)
    if strict and not passed:
        raise typer.Exit(_FAILED)


def compare(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL]... [DATA]",
            help="Saved models; or a table, with --target, for a GP, a line and each --kernel.",
        ),
    ],
    target: Target = None,
    kernel: Annotated[Texts, option("TEXT", "Also try a GP with this kernel. Repeatable.")] = None,
    folds: Folds = 5,
    groups: Groups = None,
    time: Time = None,
    plot: Plot = None,
    json: Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    columns: Columns = None,
    ignore: Ignore = None,
    noise_column: NoiseColumn = None,
    exposure: Exposure = None,
    trials: Trials = None,
    censored: Censored = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Rank models by held-out density, and give their evidence."""
    from covary.cli import judging

    facts = _facts(noise_column, exposure, trials, censored)
    given = judging.Given(files, reading, target, facts, columns, ignore, category)
    plan = judging.Plan(folds, groups, time, jobs, seed, scheduler=scheduler)
    judging.compare(given, plan, kernel or [], plot, json)


def explain(
    files: Files,
    target: Target = None,
    effect: Annotated[
        Texts, option("COLUMN", "Show its effect in full. Repeatable.", "--effect", "--column")
    ] = None,
    plot: Plot = None,
    json: Json = False,
    columns: Columns = None,
    ignore: Ignore = None,
    noise_column: NoiseColumn = None,
    exposure: Exposure = None,
    trials: Trials = None,
    censored: Censored = None,
    seed: Seed = 0,
    category: Category = None,
    *,
    reading: Source,
) -> None:
    """Say which columns matter, and what each does to the target."""
    from covary.cli import judging

    facts = _facts(noise_column, exposure, trials, censored)
    given = judging.Given(files, reading, target, facts, columns, ignore, category)
    judging.explain(given, effect, seed, plot, json)


COMMANDS = [check, compare, explain]
