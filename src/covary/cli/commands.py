"""The subcommands and their options. The work is in `fitting` and `predicting`."""

from typing import Annotated, Any

import typer

from covary import __version__
from covary.cli.failures import explained

# Plain help: Rich's takes longer to import than all the rest, and reads brackets as markup.
app = typer.Typer(
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


Text = str | None
Texts = list[str] | None
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="CSV, TSV, text, Excel or Parquet; - for a pipe.")
]
Json = Annotated[bool, typer.Option("--json", help="Write JSON, for scripts.")]
NoiseColumn = Annotated[Text, _option("COLUMN", "Holds each row's known noise variance.")]
Separator = Annotated[Text, _option("CHAR", "Between cells: a character, tab or space.")]
Decimal = Annotated[Text, _option(".|,", "The decimal mark.")]
DateOrder = Annotated[Text, _option("dmy|mdy|ymd", "How to read dates like 01/02/03.")]
Header = Annotated[int | None, _option("LINE", "The header's line, or 0 for none.")]
Sheet = Annotated[Text, _option("NAME", "A workbook's sheet, or its position from 1.")]
Missing = Annotated[Texts, _option("TEXT", "Also means an empty cell. Repeatable.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"covary {__version__}")
        raise typer.Exit


@app.callback()
def covary(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Gaussian processes: from a raw table to predictions with calibrated error bars."""


@app.command()
def fit(
    data: Data,
    target: Annotated[str, _option("COLUMN", "The column to predict.", "--target")],
    out: Annotated[Text, _option("MODEL", "Save the model here.")] = None,
    plot: Annotated[Text, _option("FILE", "Draw the fit: .png, .svg or .pdf.")] = None,
    json: Json = False,
    columns: Annotated[Texts, _option("A,B", "The only inputs. Repeatable.")] = None,
    ignore: Annotated[Texts, _option("A,B", "Columns to leave out. Repeatable.")] = None,
    kernel: Annotated[Text, _option("TEXT", 'Such as "Matern(nu=1.5) + Linear()".')] = None,
    mean: Annotated[str, _option("NAME", "constant, zero or linear.")] = "constant",
    noise: Annotated[float | None, _option("VARIANCE", "Hold the noise; 0 for none.")] = None,
    noise_column: NoiseColumn = None,
    hyperparameters: Annotated[str, _option("NAME", "average, map, ml or fixed.")] = "average",
    solver: Annotated[str, _option("NAME", "auto, or a solver such as dense.")] = "auto",
    warp: Annotated[str, _option("NAME", "auto, none or log.")] = "auto",
    seed: Annotated[int, _option("N", "The same data and seed give the same fit.")] = 0,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    header: Header = None,
    sheet: Sheet = None,
    category: Annotated[Texts, _option("A,B", "Labels that look like numbers. Repeatable.")] = None,
    missing: Missing = None,
) -> None:
    """Fit a model to a table, and say how well it predicts."""
    with explained():  # here too, or Typer would pass over Ctrl-C in silence
        from covary.cli import fitting
        from covary.cli.source import Source

        source = Source(data, separator, decimal, date_order, header, sheet, missing or [])
        roles = fitting.Roles(target, noise_column, columns or [], ignore or [], category or [])
        settings = {
            "kernel": kernel,
            "mean": mean,
            "noise": noise,
            "hyperparameters": hyperparameters,
            "solver": solver,
            "warp": None if warp.lower() == "none" else warp,
            "random_state": seed,
        }
        fitting.run(source, roles, settings, out, plot, json)


@app.command()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="Saved by covary fit --out.")],
    data: Data,
    out: Annotated[Text, _option("FILE", "Write here, not to standard output.")] = None,
    level: Annotated[float, _option("SHARE", "What lower to upper should hold.")] = 0.95,
    latent: Annotated[
        bool, typer.Option("--latent", help="Predict the function itself, without noise.")
    ] = False,
    noise_column: NoiseColumn = None,
    json: Json = False,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    header: Header = None,
    sheet: Sheet = None,
    missing: Missing = None,
) -> None:
    """Add mean, std, lower and upper to each row of a table, as CSV."""
    with explained():
        from covary.cli import predicting
        from covary.cli.source import Source

        source = Source(data, separator, decimal, date_order, header, sheet, missing or [])
        predicting.run(model, source, predicting.Request(level, latent, noise_column), out, json)
