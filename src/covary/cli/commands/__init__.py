"""Each module declares the options of some subcommands, and imports their work when it runs."""

from typing import Annotated

import typer

from covary import __version__
from covary.cli.commands import cluster, embed, fit, forecast, judge, show, suggest
from covary.cli.declaring import subcommand

# Plain help: Rich's takes longer to import than all the rest, and reads brackets as markup.
app = typer.Typer(
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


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


for module in (fit, judge, show, forecast, suggest, cluster, embed):
    for command in module.COMMANDS:
        app.command()(subcommand(command))
