"""Parting a table's rows into groups, and fitting one of them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from covary.errors import InputError, collected_warnings, listing, warn
from covary.numerics import Indices
from covary.tables.frames import as_fact, as_table, one_column, row_names
from covary.tables.names import find_columns
from covary.tables.schema import Input

MOST_GROUPS = 10_000
_MOST_WARNINGS = 10

type Key = tuple[str, ...]  # a group's label in each column, as text


def named_table(X: Any) -> pd.DataFrame:
    table = as_table(X)
    if not isinstance(table, pd.DataFrame) or not all(isinstance(c, str) for c in table.columns):
        raise InputError("ByGroup finds its groups by name, so X must be a data frame with names.")
    return table


def labels(table: pd.DataFrame, by: Sequence[Input]) -> pd.DataFrame:
    """The columns of `by` as text, spelled as in their levels if they are among those."""
    found = {}
    for column, name in zip(by, find_columns([c.name for c in by], table, "X"), strict=True):
        codes, grown = column.read(table[name])
        found[name] = np.array(grown.levels, dtype=object)[codes.astype(int)]
        if len(empty := np.flatnonzero(found[name] == "")):
            raise InputError(
                f"Column {name!r} is empty in {row_names(table, empty)}, so the group is not "
                "known. Fill it in, or leave such rows out."
            )
    return pd.DataFrame(found)


def members(labelled: pd.DataFrame) -> dict[Key, Indices]:
    """Each group's rows."""
    found = labelled.groupby(list(labelled.columns), sort=False).indices
    return {key if isinstance(key, tuple) else (key,): rows for key, rows in found.items()}


def require_few(count: int, by: Sequence[Input]) -> None:
    if count > MOST_GROUPS:
        raise InputError(
            f"There are {count:,} groups by {listing(c.name for c in by)}, and ByGroup takes up to "
            f"{MOST_GROUPS:,}. Check the column, or fit one model that has it as an input."
        )


def name_of(key: Key) -> str:
    return ", ".join(key)


def called(keys: Sequence[Key]) -> str:
    return f"group{'s' * (len(keys) > 1)} {listing(map(name_of, keys), 5)}"


def _natural_order(key: Key) -> list[list[tuple[int, str]]]:
    """Puts "plot 2" before "plot 10"."""
    pieces = (enumerate(re.split(r"(\d+)", label)) for label in key)
    return [[(len(piece) * (k % 2), piece) for k, piece in each] for each in pieces]


def by_row(name: str, values: Any, table: pd.DataFrame) -> Any:
    """The target or a keyword, checked against the whole table so that it can be parted."""
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    if name != "y" and np.ndim(values) == 0:
        return values
    if isinstance(values, pd.api.extensions.ExtensionArray | list | tuple):
        values = np.asarray(values) if np.ndim(values) > 1 else pd.Series(values)
    first = pd.DataFrame(values).iloc[:, 0] if np.ndim(values) == 2 else values
    if name == "y":
        first = one_column(first, table, "value")[0]
        return values if np.ndim(values) == 2 else first
    as_fact(name, first, table, needed=False)
    return values if len(values) == len(table) else np.repeat(values, len(table), axis=0)


def take(given: dict[str, Any], rows: Indices) -> dict[str, Any]:
    return {k: getattr(v, "iloc", v)[rows] if np.ndim(v) else v for k, v in given.items()}


@dataclass(frozen=True)
class Outcome:
    """Of one group's fit: a model, or the reason why there is none."""

    key: Key
    model: Any = None
    failure: str = ""
    warnings: list[str] = field(default_factory=list)


def fitting_jobs(
    model: Any, by: Sequence[Input], table: pd.DataFrame, given: dict[str, Any]
) -> list[Callable[[], Outcome]]:
    """`given` holds y and the keywords of `fit`. The largest groups come first."""
    labelled = labels(table, by)
    found = sorted(members(labelled).items(), key=lambda group: -len(group[1]))
    require_few(len(found), by)
    given = {name: by_row(name, values, table) for name, values in given.items()}
    given["X"] = table.drop(columns=labelled.columns)
    return [partial(_fit, model, key, take(given, rows)) for key, rows in found]


def _fit(model: Any, key: Key, arguments: dict[str, Any]) -> Outcome:
    with collected_warnings() as messages:
        try:
            return Outcome(key, clone(model).fit(**arguments), warnings=messages)
        except InputError as error:
            return Outcome(key, failure=str(error))
        except Exception as error:
            error.add_note(f"In the fit of {called([key])}.")
            raise


def models_of(outcomes: Iterable[Outcome]) -> dict[Key, Any]:
    """If every group has one."""
    ordered = sorted(outcomes, key=lambda outcome: _natural_order(outcome.key))
    if not ordered:
        raise InputError("X has no rows, so there is no group to fit.")
    if failed := [outcome for outcome in ordered if outcome.failure]:
        which = called([outcome.key for outcome in failed])
        first = f"For {name_of(failed[0].key)!r}: " * (len(failed) > 1)
        raise InputError(
            f"Cannot fit {which}, out of {len(ordered):,}. {first}{failed[0].failure} "
            "To go on without such a group, leave its rows out."
        )
    warn_of({outcome.key: outcome.warnings for outcome in ordered})
    return {outcome.key: outcome.model for outcome in ordered}


def warn_of(messages: dict[Key, list[str]]) -> None:
    """Each message once, with the groups that it concerns."""
    concerns: dict[str, dict[Key, None]] = {}
    for key, said in messages.items():
        for message in said:
            concerns.setdefault(message, {})[key] = None
    for message, keys in list(concerns.items())[:_MOST_WARNINGS]:
        warn(f"In {called(list(keys))}: {message}")
    if rest := list(concerns.values())[_MOST_WARNINGS:]:
        others = list(dict.fromkeys(key for keys in rest for key in keys))
        warn(f"There are {len(rest):,} more warnings, for {called(others)}.")
