"""`covary predict`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

import covary
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.fitting import read_facts
from covary.cli.messages import say
from covary.cli.scheduler import connected
from covary.cli.source import Source
from covary.cli.writing import row_blocks, write_csv, write_json
from covary.errors import InputError, listing, warn
from covary.files import atomic_write
from covary.numerics.jobs import run_jobs
from covary.report.text import count
from covary.tables.labels import class_name
from covary.tables.names import match_names, unique_names

if TYPE_CHECKING:
    from covary.models.base import Regressor
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Request:
    level: float
    latent: bool
    noise_column: str | None
    facts: dict[str, str] = field(default_factory=dict)  # the column of "exposure" or "trials"

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise InputError(f"--level must lie between 0 and 1, such as 0.95, not {self.level:g}.")
        if self.latent and self.noise_column is not None:
            raise InputError("Pass --latent, which has no noise, or --noise-column, not both.")


def run(
    model_path: str,
    source: Source,
    request: Request,
    out: str | None,
    as_json: bool,
    scheduler: str | None = None,
) -> None:
    out = None if out == "-" else out
    check_destination("--out", out, data=source.path, model=model_path)
    with connected(scheduler), activity.shown(f"Reading {source.path}"):
        model, cells = _load(model_path), source.read()
        blocks = predicted(model, cells, source.missing, request)
    # After the spinner, which would draw over these lines on a terminal.
    with atomic_write(out) if out else nullcontext(sys.stdout.buffer) as stream:
        (write_json if as_json else write_csv)(stream, blocks)
    if out:
        say(f"Wrote {count(len(cells.raw), 'prediction')} to {out}")


def predicted(
    model: Any, cells: Cells, missing: list[str], request: Request
) -> Iterator[pd.DataFrame]:
    """Blocks of the table's own columns with the results beside them. The work is done at once."""
    table, labels = model_inputs(model, cells, missing)
    noise = {} if request.noise_column is None else {"noise": request.noise_column}
    results = _predict(model, table, read_facts(cells, request.facts | noise, missing), request)
    names = _echoed_names(cells.names, list(results.columns))
    echo = cells.echo(categories=labels).set_axis(names, axis=1)
    return (pd.concat([echo.iloc[rows], results.iloc[rows]], axis=1) for rows in row_blocks(echo))


def _load(path: str) -> Any:
    if not hasattr(model := covary.load(path), "target_name_"):
        raise InputError(
            f"{path} holds a {type(model).__name__}, which has no target to predict. To apply it "
            "to new rows, open it with covary.load in Python."
        )
    return model


def model_inputs(
    model: Regressor, cells: Cells, missing: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The model's columns, each read as it was in the fit, and those of them that hold labels."""
    inputs, found = model.schema_.inputs, match_names(model.schema_.names, cells.names)
    if not model.schema_.named and None in found and len(cells.names) == len(inputs):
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
    )
    table = table.set_axis([column.name for column in used.values()], axis=1)
    return table.reindex(columns=model.schema_.names), named("category")


def _is_truths(cells: pd.Series) -> bool:
    return bool(cells.head(1000).astype(str).str.strip().str.lower().isin(["true", "false"]).any())


def _echoed_names(names: list[str], results: Sequence[str]) -> list[str]:
    """The results keep their names, for scripts. A column that is in their way gets a number."""
    unique = unique_names([*results, *names])[len(results) :]
    for old, new in zip(names, unique, strict=True):
        if old != new:
            warn(f"The table has its own column {old!r}, which is written as {new!r}.")
    return unique


def _predict(
    model: Any, table: pd.DataFrame, facts: dict[str, Any], request: Request
) -> pd.DataFrame:
    # A forecaster is there to go beyond its rows, and each group has its own range.
    if not hasattr(model, "forecast") and not hasattr(model, "models_"):
        # Flag surprises once for the whole file, then keep each block from doing so again.
        points, grown = model.schema_.read(table)
        model.schema_.flag_surprises(points, grown, table)
        model.schema_ = grown
    _check_facts(next(iter(getattr(model, "models_", {}).values()), model), facts, request)
    ask, jobs = partial(model.predict_table, level=request.level, latent=request.latent), []
    for rows in row_blocks(table):
        known = {name: values.iloc[rows] for name, values in facts.items()}
        jobs.append(partial(ask, table.iloc[rows], **known))
    results = pd.concat(run_jobs(jobs, activity="Predicting blocks of rows"))
    if hasattr(model, "classes_"):
        results["label"] = results["label"].map(class_name)
    return results


def _check_facts(model: Any, facts: dict[str, Any], request: Request) -> None:
    if hasattr(model, "classes_") and (facts or request.latent):
        raise InputError("This model predicts classes, which take no --latent or column of facts.")
    fact = model.likelihood_.fact if hasattr(model, "likelihood_") else None
    for name in request.facts.keys() - {fact}:
        raise InputError(f"This model's likelihood takes no --{name}.")
    left_out = fact in ("exposure", "trials") and not (facts or request.latent)
    if left_out and (model._fitted.rows.given != 1).any():
        warn(f"The fit had --{fact}. Without it, each prediction is for {fact} = 1.")
