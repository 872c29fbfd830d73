"""The `covary` command. Nothing slow is imported until a subcommand runs."""

import atexit
import gc
import sys
from collections.abc import Sequence

from covary.cli.commands import app
from covary.cli.failures import explained


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours, and scanning what imports made is a fifth of it
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a narrow locale must not lose a finished fit
            stream.reconfigure(errors="backslashreplace")
    with explained():
        app(arguments, prog_name="covary")
