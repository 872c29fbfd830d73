"""`covary predict`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

import covary
from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination, check_new_folder
from covary.cli.messages import say
from covary.cli.roles import model_inputs, read_facts
from covary.cli.scheduler import connected
from covary.cli.source import Source
from covary.cli.writing import beside, echoed_names, row_blocks, write_table
from covary.errors import InputError, warn
from covary.models.on_dask import needs_rows
from covary.numerics.jobs import run_jobs
from covary.report.text import count
from covary.tables.labels import class_name

if TYPE_CHECKING:
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Request:
    level: float
    latent: bool
    noise_column: str | None
    facts: dict[str, str] = field(default_factory=dict)  # the column of "exposure" or "trials"

    def __post_init__(self) -> None:
        if self.latent and self.noise_column is not None:
            raise InputError("Pass --latent, which has no noise, or --noise-column, not both.")

    @property
    def all_facts(self) -> dict[str, str]:
        return self.facts | ({} if self.noise_column is None else {"noise": self.noise_column})


def run(
    model_path: str,
    source: Source,
    request: Request,
    out: str | None,
    as_json: bool,
    scheduler: str | None = None,
    rows: str | None = None,
) -> None:
    out = None if out == "-" else out
    if source.is_folder and (as_json or not out):
        raise InputError("A folder's predictions go to Parquet. Give --out FOLDER, and no --json.")
    if source.is_folder:
        check_new_folder("--out", str(out), source.path)
    else:
        check_destination("--out", out, data=source.path, model=model_path)
    with activity.shown(f"Opening {model_path}"):
        model = _load(model_path)
    if rows and not needs_rows(model):
        raise InputError("This model predicts without its training rows. Leave --rows out.")
    with (
        connected(scheduler, source.is_folder or needs_rows(model)),
        activity.shown(f"Reading {source.path}"),
    ):
        if needs_rows(model):
            from covary.cli.on_folders import give_rows

            give_rows(model, rows)
        if source.is_folder:
            total = _to_folder(model, source, request, str(out))
        else:
            cells = source.read()
            blocks, total = predicted(model, cells, source.missing, request), len(cells.raw)
    # After the spinner, which would draw over these lines on a terminal.
    if not source.is_folder:
        write_table(blocks, out, as_json)
    if out:
        say(f"Wrote {count(total, 'prediction')} to {out}")


def _to_folder(model: Any, source: Source, request: Request, out: str) -> int:
    from covary.cli.folder import Folder
    from covary.cli.on_folders import new_rows

    X, facts = new_rows(model.schema_, folder := Folder(source), request.all_facts)
    _check_facts(model, facts, request)
    results = model.predict_table(X, request.level, latent=request.latent, **facts)
    progress.report("Predicting")
    return folder.write_beside(results, echoed_names(folder.head.names, list(results)), out)


def predicted(
    model: Any, cells: Cells, missing: list[str], request: Request
) -> Iterator[pd.DataFrame]:
    """Blocks of the table's own columns with the results beside them. The work is done at once."""
    table, labels = model_inputs(model.schema_, cells, missing)
    results = _predict(model, table, read_facts(cells, request.all_facts, missing), request)
    return beside(cells.echo(categories=labels), results)


def _load(path: str) -> Any:
    if not hasattr(model := covary.load(path), "target_name_"):
        raise InputError(
            f"{path} holds a {type(model).__name__}, which has no target to predict. To apply it "
            "to new rows, open it with covary.load in Python."
        )
    return model


def _predict(
    model: Any, table: pd.DataFrame, facts: dict[str, Any], request: Request
) -> pd.DataFrame:
    # A forecaster is there to go beyond its rows, and each group has its own range.
    if not hasattr(model, "forecast") and not hasattr(model, "models_"):
        # Flag surprises once for the whole file, then keep each block from doing so again.
        points, grown = model.schema_.read(table)
        model.schema_.flag_surprises(points, grown, table)
        model.schema_ = grown
    _check_facts(model, facts, request)
    ask, jobs = partial(model.predict_table, level=request.level, latent=request.latent), []
    for rows in row_blocks(table):
        known = {name: values.iloc[rows] for name, values in facts.items()}
        jobs.append(partial(ask, table.iloc[rows], **known))
    results = pd.concat(
        run_jobs(jobs, 1 if needs_rows(model) else None, activity="Predicting blocks of rows")
    )
    if hasattr(model, "classes_"):
        results["label"] = results["label"].map(class_name)
    return results


def _check_facts(model: Any, facts: dict[str, Any], request: Request) -> None:
    model = next(iter(getattr(model, "models_", {}).values()), model)
    if hasattr(model, "classes_") and (facts or request.latent):
        raise InputError("This model predicts classes, which take no --latent or column of facts.")
    fact = model.likelihood_.fact if hasattr(model, "likelihood_") else None
    for name in request.facts.keys() - {fact}:
        raise InputError(f"This model's likelihood takes no --{name}.")
    left_out = fact in ("exposure", "trials") and not (facts or request.latent)
    if left_out and (model._fitted.rows.given != 1).any():
        warn(f"The fit had --{fact}. Without it, each prediction is for {fact} = 1.")
