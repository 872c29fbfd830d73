"""`covary fit` and `covary predict`, given a folder of Parquet files."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from covary.cli.folder import Folder
from covary.cli.roles import Roles, in_order, model_inputs, read_facts
from covary.cli.source import Source
from covary.errors import InputError
from covary.models.on_dask import needs_rows, stored, survey
from covary.tables.names import find_columns, match_names
from covary.tables.reading import Cells
from covary.tables.schema import Schema


def training_rows(folder: Folder, roles: Roles) -> tuple[Any, Any, dict[str, Any], Any]:
    """X, y and the facts about each row, on Dask, and enough of y here to tell its kind."""
    source = folder.source
    inputs, targets, categories = roles.columns(folder.head)
    facts = _fact_columns(folder.head, roles.all_facts)
    # Parquet's own types serve the model, which reads text in the same way in every partition.
    typed = inputs if source.missing or source.decimal or source.date_order else categories
    convert = partial(_for_fitting, [*typed, *targets], categories, facts, source.missing)
    table = folder.read(convert, list(dict.fromkeys([*inputs, *targets, *facts.values()])))
    y, seen = table[targets[0] if len(targets) == 1 else targets], convert(folder.head)[targets]
    if len(targets) == 1 and (roles.order or seen.iloc[:, 0].nunique() <= 2):
        seen = survey.distinct(y).to_frame()
    seen = seen.iloc[:, 0] if len(targets) == 1 else seen
    if roles.order:
        seen = in_order(seen, roles.order)
        y = y.astype(seen.dtype)
    return table[inputs], y, {fact: table[name] for fact, name in facts.items()}, seen


def _fact_columns(cells: Cells, facts: dict[str, str]) -> dict[str, str]:
    return dict(zip(facts, find_columns(facts.values(), cells.names, cells.source), strict=True))


def _for_fitting(
    typed: list[str], categories: list[str], facts: dict[str, str], missing: list[str], cells: Cells
) -> pd.DataFrame:
    typed = [name for name in typed if name in cells.names]
    labels = [name for name in categories if name in typed]
    converted = dict(cells.convert(columns=typed, categories=labels, missing=missing).items())
    read = {facts[fact]: column for fact, column in read_facts(cells, facts, missing).items()}
    return pd.DataFrame(dict(cells.raw.items()) | converted | read)


def remember_origin(model: Any, source: Source, roles: Roles) -> None:
    """So that `covary predict` finds the rows of a model that predicts from neighbours."""
    if needs_rows(model):
        origin = {"source": vars(source.at(Folder(source).path)), "facts": roles.all_facts}
        model._fitted = replace(model._fitted, origin=origin)


def give_rows(model: Any, path: str | None) -> None:
    """From this folder, or else from that of the fit."""
    origin = model._fitted.origin or {"source": {"path": ""}, "facts": {}}
    source = Source(**origin["source"])
    if not (source := source.at(path or source.path)).is_folder:
        where = (
            f"they are no longer in {source.path}"
            if source.path and not path
            else "its file does not hold them"
        )
        raise InputError(
            f"This model predicts from its training rows, and {where}. Give their folder of "
            "Parquet files with --rows FOLDER."
        )
    X, facts = new_rows(model.schema_, Folder(source), origin["facts"] | {"y": model.target_name_})
    stored.give_rows(model, X, facts.pop("y"), facts)


def new_rows(schema: Schema, folder: Folder, facts: dict[str, str]) -> tuple[Any, dict[str, Any]]:
    """The model's columns on Dask, each read as it was in the fit, and the facts."""
    source = folder.source
    names, facts = folder.head.names, _fact_columns(folder.head, facts)
    model_inputs(schema, folder.head, source.missing)  # which names any column that is absent
    found = match_names(schema.names, names) if schema.named else names
    columns = [name for name in names if name in found or name in facts.values()]
    table = folder.read(partial(_for_predicting, schema, facts, source.missing), columns)
    return table[schema.names], {fact: table[f"\0{fact}"] for fact in facts}


def _for_predicting(
    schema: Schema, facts: dict[str, str], missing: list[str], cells: Cells
) -> pd.DataFrame:
    known = {f"\0{fact}": column for fact, column in read_facts(cells, facts, missing).items()}
    return model_inputs(schema, cells, missing)[0].assign(**known)
