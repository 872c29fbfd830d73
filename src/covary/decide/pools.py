"""Settings that come as tables: past runs, and finite pools of candidates."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from covary.decide.dimensions import Choice
from covary.decide.space import Space
from covary.errors import InputError
from covary.numerics import Array


def is_single(given: Any) -> bool:
    return hasattr(given, "keys") and not hasattr(given, "columns")


def records(given: Any, results: bool = False) -> list[Any]:
    """One item a trial. A series is one trial's settings, but many trials' `results`."""
    if hasattr(given, "columns"):
        return list(given.to_dict("records"))
    if is_single(given) and not results:
        return [given]
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        wanted = "a list with one result for each trial" if results else "a dict of settings"
        raise InputError(f"Give {wanted}, not {given!r}.")
    return list(given)


def read_pool(given: Any, candidates: Any) -> tuple[Space, Array | None]:
    """The space, which the candidates imply if it is not given, and their rows."""
    if candidates is None:
        return Space(given), None
    pool = records(candidates)
    if not pool or not all(isinstance(item, Mapping) for item in pool):
        raise InputError("candidates must be a data frame or a list of dicts, with a row or more.")
    names = list(given if isinstance(given, Mapping) else pool[0])
    for number, item in enumerate(pool):
        if empty := [name for name in names if name not in item or item[name] != item[name]]:
            raise InputError(f"Candidate {number}, counted from 0, has no {empty[0]!r}. Fill it.")
    if given is None:
        given = {name: Choice(tuple(dict.fromkeys(item[name] for item in pool))) for name in names}
    space = Space(given)
    return space, np.array([space.row({name: item[name] for name in names}) for item in pool])
