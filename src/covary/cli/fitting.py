"""`covary fit`."""

import json
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import covary
from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.pictures import check_picture, save_picture
from covary.cli.scheduler import check_jobs, connected, processes
from covary.cli.source import Source, listed_columns
from covary.errors import InputError, listing
from covary.tables.names import find_columns

if TYPE_CHECKING:
    from covary.tables.reading import Cells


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

    def split(self, cells: Cells, missing: list[str]) -> tuple[Any, Any, Any]:
        """The inputs, the targets and the known noise. Other columns are never converted."""
        targets = list(dict.fromkeys(listed_columns([self.target], cells)))
        targets = targets or find_columns([self.target], cells.names, cells.source)
        named = self.facts | ({} if self.noise is None else {"noise-column": self.noise})
        others = find_columns(list(named.values()), cells.names, cells.source)
        for option, name in zip(named, others, strict=True):
            if name in targets:
                raise InputError(f"--{option} cannot be the target.")
            if len(targets) > 1:
                raise InputError(f"--{option} is for one target. Fit each column alone.")
        noise = [] if self.noise is None else others[-1:]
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
        categories, inputs = listed_columns(self.categories, cells) + by, by + inputs
        table = cells.convert(
            columns=inputs + targets + noise, categories=categories, numbers=noise, missing=missing
        )
        # As mere text, labels like "1" and "2" would be read as numbers again.
        X = table[inputs].astype({name: "category" for name in inputs if name in categories})
        y = table[targets].squeeze(axis=1)
        return X, in_order(y, self.order) if self.order else y, table[noise[0]] if noise else None


def in_order(y: Any, order: list[str]) -> Any:
    """The target as ordered classes. Commas part their names, unless there are several."""
    import pandas as pd

    from covary.tables.labels import class_name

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
    with processes(jobs), connected(scheduler):
        model, X, y, facts = _read(source, roles, settings)
        with activity.shown(f"Fitting {len(X):,} rows"):
            model.fit(X, y, **facts)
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
        cells = source.read()
        X, y, noise = roles.split(cells, source.missing)
        facts = read_facts(cells, roles.facts, source.missing)
        facts |= {} if noise is None else {"noise": noise}
    model = estimator(settings, y, facts)  # after the spinner, since it may speak
    if roles.by:
        model = covary.ByGroup(model, listed_columns(roles.by, cells))
    return model, X, y, facts
