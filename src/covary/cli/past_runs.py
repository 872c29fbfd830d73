"""A table of past runs, split into settings and results."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covary.cli.messages import say
from covary.cli.row_numbers import numbers_rows
from covary.cli.source import listed_columns
from covary.decide.goals import parse_limit
from covary.errors import InputError, warn
from covary.tables.frames import require_moderate, row_names
from covary.tables.names import find_columns
from covary.tables.reading import Cells
from covary.tables.text import to_text

_FAILED = ("failed", "fail", "error")
_STATES = (*_FAILED, "done", "complete", "completed", "pending", "running", "infeasible")
_PREDICTION = r"(.+_)?(mean|std|lower|upper)|chance_of_improvement"
_FEWEST_TO_JUDGE = 5  # rows, before a column is left out for how it is filled


@dataclass(frozen=True)
class Roles:
    """What each column is for, as the user typed it."""

    maximized: list[str]
    minimized: list[str]
    limits: list[str]
    only: list[str]
    ignored: list[str]
    categories: list[str]


@dataclass(frozen=True)
class Runs:
    settings: pd.DataFrame
    results: pd.DataFrame  # the objectives, then the other outcomes that have limits
    pending: np.ndarray
    direction: dict[str, str]
    limits: list[str]


def read(cells: Cells, roles: Roles, missing: list[str], ranged: list[str]) -> Runs:
    """The columns in `ranged` were given a range, so they are settings whatever they look like."""
    up, down = (listed_columns(names, cells) for names in (roles.maximized, roles.minimized))
    direction = dict.fromkeys(up, "maximize") | dict.fromkeys(down, "minimize")
    if len(direction) != len(up + down) or len(direction) not in (1, 2):
        raise InputError(
            "Name one or two different results with --maximize COLUMN or --minimize COLUMN. "
            "Give any further one a --limit."
        )
    bounds = [
        (find_columns(name, cells.names, cells.source)[0], "<=" if sign > 0 else ">=", bound)
        for text in roles.limits
        for name, sign, bound in parse_limit(text)
    ]
    outcomes = list(dict.fromkeys([*direction, *(name for name, _, _ in bounds)]))
    only = listed_columns(roles.only, cells)
    dropped = {*outcomes, *listed_columns(roles.ignored, cells)}
    if "chance_of_improvement" in cells.names:  # earlier suggestions were pasted in whole
        dropped |= {name for name in cells.names if re.fullmatch(_PREDICTION, name)} - set(only)
    names = [name for name in dict.fromkeys(only or cells.names) if name not in dropped]
    if stray := [name for name in ranged if name not in names]:
        raise InputError(f"{stray[0]!r} is not a setting, so it takes no --range.")
    categories = listed_columns(roles.categories, cells)
    settings = cells.convert(columns=names, categories=categories, missing=missing)
    results, failed = _results(cells, outcomes, missing)
    pending = (results[list(direction)].isna().any(axis=1) & ~failed).to_numpy()
    results.loc[failed, list(direction)] = np.nan
    measured = _measurements(settings, pending | failed.to_numpy())
    for name in names:
        wanted = name in only + ranged + categories or names == [name]
        if reason := _not_a_setting(settings[name], wanted, name in measured):
            say(f"Left out {name!r}, which {reason}.")
            del settings[name]
        elif settings[name].dtype.kind == "f":
            require_moderate(settings[name].to_numpy(), f"Column {name!r}", settings)
    if not len(settings.columns):
        raise InputError(f"{cells.source}: No column is left to be a setting. Use --columns.")
    if not (whole := settings.notna().all(axis=1).to_numpy()).any():
        raise InputError(f"{cells.source}: No run has all its settings. Use --ignore or --columns.")
    if not whole.all():
        warn(f"Left out {row_names(settings, np.flatnonzero(~whole))}, where a setting is empty.")
    limits = [f"{name} {sign} {bound!r}" for name, sign, bound in bounds]
    return Runs(settings[whole], results[whole], pending[whole], direction, limits)


def _results(cells: Cells, names: list[str], missing: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The outcomes, and which runs are marked as failed."""
    text = pd.DataFrame({n: to_text(cells.raw[n]).to_pylist() for n in names}, cells.raw.index)
    marked = text.map(lambda cell: str(cell).lower() in _FAILED)
    spellings = set(text.to_numpy()[marked.to_numpy(bool)])
    try:
        results = cells.convert(columns=names, numbers=names, missing=[*missing, *spellings])
    except InputError as error:  # a result cannot be a category
        way_out = ", or write 'failed' if the run gave no result."
        raise InputError(re.sub(r", or --category .*", way_out, str(error))) from None
    for name in names:
        require_moderate(results[name].to_numpy(), f"Column {name!r}", results)
    return results, marked.any(axis=1)


def _measurements(settings: pd.DataFrame, without_result: np.ndarray) -> list[str]:
    """Columns that are empty only where the result is. A run's settings are known before it."""
    empty = settings.isna()
    filled = ~empty[~without_result].any()
    late = list(settings.columns[filled & empty[without_result].any()])
    # A run that lacks a third of its cells is merely half written.
    return late if 3 * len(late) < filled.sum() else []


def _not_a_setting(column: pd.Series, wanted: bool, measured: bool) -> str | None:
    values = column.dropna()
    if not len(values):
        return "is empty"
    if column.dtype.kind == "M" or (str(column.name).lower() == "date" and not wanted):
        return "holds dates"
    keep = ". Name it in --columns or --range if it is a setting"
    if not wanted and values.astype(str).str.lower().isin(_STATES).all():
        return "says how each run ended" + keep
    if not wanted and numbers_rows(column):
        return "numbers the runs" + keep
    if wanted or len(column) < _FEWEST_TO_JUDGE:
        return None
    if measured:
        return "is empty only where the result is, as a measurement would be" + keep
    if 2 * len(values) <= len(column):
        return "is mostly empty" + keep
    named = column.dtype.kind != "f" and values.is_unique
    return "has another text in each row" + keep if named else None
