"""`covary fit`."""

import json
import shlex
from collections.abc import Collection
from typing import Any

import covary
from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.pictures import check_picture, save_picture
from covary.cli.roles import Roles, read_facts
from covary.cli.scheduler import check_jobs, connected, processes
from covary.cli.source import Source, listed_columns
from covary.errors import InputError


def estimator(settings: dict[str, Any], y: Any, facts: Collection[str] = ()) -> Any:
    """A classifier if the likelihood is one of classes or, left out, if the target looks it."""
    settings = dict(settings)
    likelihood = settings.pop("likelihood", None)
    if likelihood is None and ("trials" in facts or "exposure" in facts):
        likelihood = "binomial" if "trials" in facts else "count"
    if y.ndim == 1 and getattr(y.dtype, "ordered", False):
        likelihood = likelihood or "ordinal"
    numeric = bool(facts) or settings.get("noise") is not None or settings.get("warp") == "log"
    if y.ndim > 1:
        return covary.GPRegressor(**settings, likelihood=likelihood or "gaussian")
    if likelihood is None:
        reason = "is not numbers" if y.dtype.kind != "f" else "has two values"
        classes = y.dtype.kind == "O" or (y.dtype.kind == "f" and y.nunique() == 2 and not numeric)
        if classes:
            other = " For a regression, add --likelihood gaussian." * (y.dtype.kind == "f")
            say(f"The target {y.name!r} {reason}, so it is taken as classes.{other}")
    else:
        from covary.kernels.text import parse
        from covary.likelihoods.labels import Labels
        from covary.likelihoods.names import named

        settings["likelihood"], classes = likelihood, isinstance(named(likelihood, parse), Labels)
    if not classes:
        return covary.GPRegressor(**settings)
    if numeric:
        raise InputError(
            "Classes have no noise, warp, exposure, trials or censoring. Leave those options out."
        )
    return covary.GPClassifier(**{k: v for k, v in settings.items() if k not in ("noise", "warp")})


def run(
    source: Source,
    roles: Roles,
    settings: dict[str, Any],
    out: str | None,
    plot: str | None,
    as_json: bool,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> None:
    check_jobs(jobs, scheduler)
    if roles.noise is not None and settings["noise"] is not None:
        raise InputError("Pass --noise or --noise-column, not both.")
    if roles.order and not (settings["likelihood"] or "ordinal").lower().startswith("ordinal"):
        raise InputError("--order is for the ordinal likelihood. Leave --likelihood out.")
    check_destination("--out", out, data=source.path)
    check_destination("--plot", plot, data=source.path, model=out)
    check_picture("--plot", plot)
    with processes(jobs), connected(scheduler, needed=source.is_folder):
        model, X, y, facts = _read(source, roles, settings)
        with activity.shown("Fitting" if source.is_folder else f"Fitting {len(X):,} rows"):
            model.fit(X, y, **facts)
            if source.is_folder:
                from covary.cli.on_folders import remember_origin

                remember_origin(model, source, roles)
            if out:
                model.save(out)
            progress.report("Checking the fit")
            summary = model.summary()
            save_picture(model.plot, plot)
    print(json.dumps(summary.to_dict(), indent=2) if as_json else summary, flush=True)
    if out:
        say(f"Saved the model. Predict with: covary predict {shlex.quote(out)} DATA")
    else:
        say("The model was not saved. To keep it for covary predict, add --out model.covary")


def _read(source: Source, roles: Roles, settings: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    """The model to fit, its inputs and target, and the facts about each row."""
    with activity.shown(f"Reading {source.path}"):
        if source.is_folder:
            from covary.cli.folder import Folder
            from covary.cli.on_folders import training_rows

            cells = (folder := Folder(source)).head
            X, y, facts, seen = training_rows(folder, roles)
        else:
            cells = source.read()
            X, y, noise = roles.split(cells, source.missing)
            facts, seen = read_facts(cells, roles.facts, source.missing), y
            facts |= {} if noise is None else {"noise": noise}
    model = estimator(settings, seen, facts)  # after the spinner, since it may speak
    if roles.by:
        model = covary.ByGroup(model, listed_columns(roles.by, cells))
    return model, X, y, facts
