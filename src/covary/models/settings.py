"""An estimator's constructor arguments as JSON, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary import solvers
from covary.errors import InputError
from covary.inference.nuts import NUTS
from covary.kernels import Kernel
from covary.kernels.text import parse
from covary.parameters import Param

_SOURCES = (
    np.random.RandomState,
    np.random.Generator,
    np.random.BitGenerator,
    np.random.SeedSequence,
)


def describe(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _describe(value) for name, value in settings.items()}


def _describe(value: Any) -> Any:
    if isinstance(value, Kernel | Param):
        try:
            parse(text := repr(value))
        except InputError as error:
            raise InputError(f"A file of this model could not be opened again. {error}") from None
        return {"text": text}
    if isinstance(value, solvers.Solver):
        return {"solver": value.name, "settings": value.settings}
    if isinstance(value, NUTS):
        return {"nuts": vars(value)}
    if isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        return value.to_numpy()
    if isinstance(value, _SOURCES):
        return None  # its state has moved on since the fit
    return {"function": getattr(value, "__name__", "")} if callable(value) else value


def restore(stored: dict[str, Any], functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    settings = {}
    for name in functions:
        if not (isinstance(stored.get(name), dict) and "function" in stored[name]):
            raise InputError(f"This model was given no function for {name!r}. Open it without.")
    for name, value in stored.items():
        match value:
            case {"text": str(text)}:
                value = parse(text)
            case {"solver": str(solver), "settings": dict(options)}:
                value = solvers.CATALOGUE[solver](**options)
            case {"nuts": dict(options)}:
                value = NUTS(**options)
            case {"function": str(function)} if name not in functions:
                raise InputError(
                    f"This model's {name} is the Python function {function!r}, which a file does "
                    f"not hold. Open it with covary.load(path, {name}=the_function)."
                )
            case {"function": _}:
                value = functions[name]
        settings[name] = value
    return settings
