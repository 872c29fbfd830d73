"""`covary suggest`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covary import progress
from covary.cli import activity, past_runs, ranges
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.pictures import check_picture, save_picture
from covary.cli.source import Source
from covary.cli.writing import write_table
from covary.decide import Optimizer, Real, tabulating
from covary.decide.constraints import Constraints
from covary.decide.design import first_trials
from covary.decide.space import Space
from covary.errors import InputError, warn
from covary.numerics.rounding import decimal_places
from covary.report.text import count
from covary.solvers.base import require_count
from covary.tables.frames import require_moderate, row_names
from covary.tables.names import find_columns, unique_names


@dataclass(frozen=True)
class Request:
    count: int
    ranges: list[str]
    constraints: list[str]
    candidates: str | None
    level: float
    seed: int


@dataclass(frozen=True)
class Outputs:
    table: str | None
    progress: str | None
    acquisition: str | None
    as_json: bool


def run(source: Source, roles: past_runs.Roles, request: Request, outputs: Outputs) -> None:
    out = None if outputs.table == "-" else outputs.table
    _check(source, request, replace(outputs, table=out))
    with activity.shown(f"Reading {source.path}"):
        cells = source.read()
        typed = ranges.typed(request.ranges, cells)
        runs = past_runs.read(cells, roles, source.missing, list(typed))
        optimizer = _optimizer(runs, typed, request, source)
        _introduce(optimizer, runs, typed)
        progress.report("Choosing the next experiments")
        pictures = (
            (outputs.progress, optimizer.plot),
            (outputs.acquisition, optimizer.plot_acquisition),
        )
        for path, plot in pictures:
            save_picture(plot, path)
        batch = pd.DataFrame(optimizer.ask(request.count))
        study = optimizer._study
        outlook = _rounded(tabulating.outlook(study, study.rows[-len(batch) :], request.level))
    batch.columns = unique_names([*outlook.columns, *batch.columns])[outlook.shape[1] :]
    write_table([pd.concat([batch, outlook], axis=1)], out, outputs.as_json)
    if out:
        say(f"Wrote {count(len(batch), 'suggestion')} to {out}")


def _rounded(outlook: pd.DataFrame) -> pd.DataFrame:
    """Each outcome to three digits of its least standard deviation, and the chance to four."""
    decimals = {"chance_of_improvement": 4}
    for name in outlook.filter(regex="std$"):
        if (least := outlook[name].min()) > 0:
            columns = [name.removesuffix("std") + word for word in tabulating.WORDS]
            decimals |= dict.fromkeys(columns, decimal_places(least, 3))
    return outlook.round(decimals)


def _check(source: Source, request: Request, outputs: Outputs) -> None:
    require_count("--count", request.count, 1000)
    kept = {"data": source.path, "candidates": request.candidates}
    check_destination("--out", outputs.table, **kept)
    kept["output"] = outputs.table
    for option, path in (("--plot", outputs.progress), ("--plot-acquisition", outputs.acquisition)):
        check_destination(option, path, **kept)
        check_picture(option, path)
        kept["other plot's"] = path


def _optimizer(
    runs: past_runs.Runs, typed: dict[str, str], request: Request, source: Source
) -> Optimizer:
    settings, pool = runs.settings, None
    if request.candidates:
        pool = _candidates(
            replace(source, path=request.candidates, header=None, sheet=None), settings
        )
    known = settings if pool is None else pd.concat([settings, pool])
    space = {name: ranges.dimension(known[name], typed.get(name)) for name in known}
    constraints = request.constraints + [
        rule for name in known for rule in ranges.barred(known[name], typed.get(name))
    ]
    if pool is None:
        constraints += _mixture(Space(space), constraints, settings)
        space = _without_false_steps(Space(space), constraints, settings, typed)
    optimizer = Optimizer(
        space, constraints, direction=runs.direction, limits=runs.limits, candidates=pool,
        noisy=True, random_state=request.seed,
    )  # fmt: skip
    optimizer.tell(settings[~runs.pending], runs.results[~runs.pending])
    optimizer.expect(settings[runs.pending])
    return optimizer


def _candidates(source: Source, settings: pd.DataFrame) -> pd.DataFrame:
    cells = source.read()
    names = dict(zip(find_columns(settings, cells.names, cells.source), settings, strict=True))
    numbers = [theirs for theirs, ours in names.items() if settings[ours].dtype.kind == "f"]
    labels = [name for name in names if name not in numbers]
    pool = cells.convert(columns=names, numbers=numbers, categories=labels, missing=source.missing)
    if len(gaps := np.flatnonzero(pool.isna().any(axis=1))):
        raise InputError(f"{cells.source}: A setting is empty at {row_names(pool, gaps)}. Fill it.")
    for name in numbers:
        require_moderate(pool[name].to_numpy(), f"{cells.source}: Column {name!r}", pool)
    return pool.rename(columns=names)


def _mixture(space: Space, constraints: list[str], settings: pd.DataFrame) -> list[str]:
    """A total that every run has kept is kept, unless the user has constrained all its parts."""
    if not (found := ranges.mixture(settings)):
        return []
    parts, total = found
    if Constraints(constraints, space).uses[[space.names.index(name) for name in parts]].all():
        return []
    say(
        f"Every run has {' + '.join(parts)} = {total:g}, and so will the suggestions. "
        "A --constraint on all of these replaces that."
    )
    return [" + ".join(f"`{name}`" for name in parts) + f" == {total!r}"]


def _without_false_steps(
    space: Space, constraints: list[str], settings: pd.DataFrame, typed: dict[str, str]
) -> dict[str, Any]:
    """Steps that were only guessed give way to an equality that no past run has met exactly."""
    rows = np.array([space.row(params) for params in settings.to_dict("records")])
    dimensions = dict(zip(space.names, space.dimensions, strict=True))
    for rule in Constraints(constraints, space).comparisons:
        if rule.equality and not (np.abs(rule.excess(rows)) < 1e-9).any():
            for name in np.array(space.names)[rule.uses].tolist():
                if isinstance(old := dimensions[name], Real) and typed.get(name, "").count(":") < 2:
                    dimensions[name] = replace(old, step=None)
    return dimensions


def _introduce(optimizer: Optimizer, runs: past_runs.Runs, typed: dict[str, str]) -> None:
    study = optimizer._study
    if study.region.candidates is None:
        say("Settings, within the ranges of past runs unless given with --range:")
        for name, dimension in zip(study.space.names, study.space.dimensions, strict=True):
            listed = None if dimension.ordered else typed.get(name)
            say(f"  {name}: {listed or ranges.describe(dimension)}")
    for line in str(optimizer.result()).split("\n"):
        say(line)
    if runs.pending.any():
        where = row_names(runs.settings, np.flatnonzero(runs.pending))
        say(f"Taken as still under way: {where}. Write 'failed' if a run gave no result.")
    if study.succeeded.sum() < first_trials(study.space):
        warn(
            f"With fewer than {first_trials(study.space)} results, the suggestions only spread out "
            "over the settings."
        )
