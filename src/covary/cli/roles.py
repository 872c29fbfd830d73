"""Which of a table's columns a model is given, and as what."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from covary.cli.row_numbers import saved_index
from covary.cli.source import listed_columns
from covary.errors import InputError, listing, warn
from covary.tables.labels import class_name
from covary.tables.names import find_columns, match_names

if TYPE_CHECKING:
    from covary.tables.reading import Cells
    from covary.tables.schema import Schema


@dataclass(frozen=True)
class Roles:
    """What each column is for, as the user typed it."""

    target: str
    noise: str | None
    only: list[str]
    ignored: list[str]
    categories: list[str]
    facts: dict[str, str] = field(default_factory=dict)  # the column of "exposure", and so on
    order: list[str] = field(default_factory=list)  # of the target's classes, from the lowest
    by: list[str] = field(default_factory=list)  # the columns that name a row's group

    @property
    def all_facts(self) -> dict[str, str]:
        return self.facts | ({} if self.noise is None else {"noise": self.noise})

    def columns(self, cells: Cells) -> tuple[list[str], list[str], list[str]]:
        """The inputs, the targets, and the columns that must be read as labels."""
        targets = list(dict.fromkeys(listed_columns([self.target], cells)))
        targets = targets or find_columns([self.target], cells.names, cells.source)
        named = self.facts | ({} if self.noise is None else {"noise-column": self.noise})
        others = find_columns(list(named.values()), cells.names, cells.source)
        for option, name in zip(named, others, strict=True):
            if name in targets:
                raise InputError(f"--{option} cannot be the target.")
            if len(targets) > 1:
                raise InputError(f"--{option} is for one target. Fit each column alone.")
        dropped = {*targets, *others, *listed_columns(self.ignored, cells)}
        by = list(dict.fromkeys(listed_columns(self.by, cells)))
        if taken := [name for name in by if name in (*targets, *others)]:
            raise InputError(f"--by cannot be {listing(taken)}, which has another role.")
        dropped.update(by)
        wanted = dict.fromkeys(listed_columns(self.only, cells) or cells.names)
        if not (inputs := [name for name in wanted if name not in dropped]):
            raise InputError(
                f"{cells.source}: No column is left to predict {listing(targets)} from."
            )
        return by + inputs, targets, listed_columns(self.categories, cells) + by

    def split(self, cells: Cells, missing: list[str]) -> tuple[Any, Any, Any]:
        """The inputs, the targets and the known noise. Other columns are never converted."""
        inputs, targets, categories = self.columns(cells)
        noise = [] if self.noise is None else find_columns([self.noise], cells.names, cells.source)
        table = cells.convert(
            columns=inputs + targets + noise, categories=categories, numbers=noise, missing=missing
        )
        X = table[inputs]
        if not self.only and (index := saved_index(X)):
            warn(f"Column {index!r} only numbers the rows, so it is not used. --columns keeps it.")
            X = X.drop(columns=index)
        y = table[targets].squeeze(axis=1)
        return X, in_order(y, self.order) if self.order else y, table[noise[0]] if noise else None


def in_order(y: Any, order: list[str]) -> Any:
    """The target as ordered classes. Commas part their names, unless there are several."""
    if y.ndim > 1:
        raise InputError("--order is for one target. Fit each column alone.")
    names = [name.strip() for name in (order[0].split(",") if len(order) == 1 else order)]
    seen = {class_name(label): label for label in y.dropna().unique()}
    if wrong := [name for name in seen if names.count(name) != 1]:
        raise InputError(
            f"The order {listing(names)} must name each class of {y.name!r} once, and does not "
            f"for {listing(wrong)}."
        )
    return y.astype(pd.CategoricalDtype([seen[n] for n in names if n in seen], ordered=True))


def read_facts(cells: Cells, columns: dict[str, str], missing: list[str]) -> dict[str, Any]:
    """Keywords for `fit` or `predict_dist`, from the columns that hold them."""

    def read(fact: str, name: str) -> Any:
        if fact == "censored":  # words or numbers, and an empty cell for neither
            return (
                cells.convert(columns=[name], missing=missing).iloc[:, 0].astype(object).fillna(0)
            )
        return cells.convert(columns=[name], numbers=[name], missing=missing).iloc[:, 0]

    return {fact: read(fact, name) for fact, name in columns.items()}


def model_inputs(
    schema: Schema, cells: Cells, missing: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The model's columns, each read as it was in the fit, and those of them that hold labels."""
    inputs, found = schema.inputs, match_names(schema.names, cells.names)
    if not schema.named and None in found and len(cells.names) == len(inputs):
        found = [*cells.names]  # a model fitted to an array goes by position
    used = {name: c for name, c in zip(found, inputs, strict=True) if name and c.kind != "unused"}
    if absent := [c.name for c in inputs if c.kind != "unused" and c not in used.values()]:
        raise InputError(
            f"The model needs {listing(absent)}, and {cells.source} has only "
            f"{listing(cells.names)}. Add the column, even if its cells are empty."
        )

    def named(kind: str) -> list[str]:
        return [name for name, column in used.items() if column.kind == kind]

    # Booleans of a data frame are numbers to the model, and words in a file.
    truths = [name for name in named("number") if _is_truths(cells.raw[name])]
    table = cells.convert(
        columns=used,
        categories=named("category") + truths,
        numbers=set(named("number")) - set(truths),
        dates=named("date"),
        missing=missing,
        lowest={name: column.low for name, column in used.items()},
    )
    table = table.set_axis([column.name for column in used.values()], axis=1)
    return table.reindex(columns=schema.names), named("category")


def _is_truths(cells: pd.Series) -> bool:
    return bool(cells.head(1000).astype(str).str.strip().str.lower().isin(["true", "false"]).any())
