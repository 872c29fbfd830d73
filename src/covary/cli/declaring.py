"""What every subcommand gets: the options for reading a table, and failures as messages."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from covary.cli.failures import explained
from covary.cli.source import Source


def subcommand(function: Callable[..., None]) -> Callable[..., None]:
    """The function for Typer. A parameter `reading` becomes the options of a `Source`."""
    parameters = dict(inspect.signature(function).parameters)
    reading = fields(Source)[1:] if parameters.pop("reading", None) else ()
    for each in reading:
        parameters[each.name] = inspect.Parameter(
            each.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=each.type
        )

    def run(**arguments: Any) -> None:
        if reading:
            given = {each.name: arguments.pop(each.name) for each in reading}
            arguments["reading"] = Source("", **{k: v for k, v in given.items() if v is not None})
        with explained():  # within Typer, which would pass over Ctrl-C in silence
            function(**arguments)

    # Typer reads the signature and the annotations separately.
    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    run.__name__, run.__doc__ = function.__name__, function.__doc__
    return run
