"""The `covary` command. Nothing slow is imported until a subcommand runs."""

import sys
from collections.abc import Sequence

from covary.cli.commands import app
from covary.cli.failures import explained


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a narrow locale must not lose a finished fit
            stream.reconfigure(errors="backslashreplace")
    with explained():
        app(arguments, prog_name="covary")
