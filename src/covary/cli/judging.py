"""`covary check`, `covary compare` and `covary explain`."""

import json
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import covary
from covary import progress
from covary.cli import activity, fitting
from covary.cli.destinations import check_destination
from covary.cli.pictures import check_picture, save_picture
from covary.cli.roles import Roles, in_order, model_inputs, read_facts
from covary.cli.scheduler import check_jobs, connected
from covary.cli.source import Source, listed_columns
from covary.errors import InputError, listing
from covary.tables.names import find_columns

if TYPE_CHECKING:
    from covary.report.result import Result
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Plan:
    """How to hold rows out."""

    folds: int
    groups: str | None
    time: str | None
    jobs: int | None
    seed: int
    independent: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.independent and self.groups:
            raise InputError("Pass --groups or --independent, not both.")
        if self.folds < 2:
            raise InputError(f"--folds must be 2 or more, not {self.folds}.")
        check_jobs(self.jobs, self.scheduler)

    def arguments(self, cells: Cells | None, missing: list[str]) -> dict[str, Any]:
        """Without a table, groups and time must be inputs of the model."""
        found: dict[str, Any] = {"groups": self.groups, "time": self.time}
        for key, name in found.items():
            if cells is not None and name is not None:
                labels = [name] * (key == "groups")
                table = cells.convert(columns=[name], categories=labels, missing=missing)
                found[key] = table.iloc[:, 0]
        if self.independent:
            found["groups"] = False
        return found | {"cv": self.folds, "n_jobs": self.jobs, "random_state": self.seed}


@dataclass(frozen=True)
class Opened:
    models: dict[str, Any]  # by their paths
    cells: Cells | None = None
    rows: dict[str, Any] = field(default_factory=dict)  # X, y and the facts about each row


@dataclass(frozen=True)
class Given:
    """The files, and what the user said about the table among them."""

    files: list[str]
    source: Source  # but for its path
    target: str | None
    facts: dict[str, str | None]  # the column of "noise", "exposure" and so on
    only: list[str] | None
    ignored: list[str] | None
    categories: list[str] | None

    def check_plot(self, plot: str | None) -> None:
        for path in self.files:
            check_destination("--plot", plot, input=path)
        check_picture("--plot", plot)

    def forecaster(self) -> Any:
        """The saved Forecaster, if that is all that was given."""
        columns = [self.target, *self.facts.values(), self.only, self.ignored, self.categories]
        alone = len(self.files) == 1 and not any(columns) and _is_model(self.files[0])
        return model if alone and hasattr(model := covary.load(self.files[0]), "forecast") else None

    def open(self, most_models: int, groups: str | None = None, labelled: bool = True) -> Opened:
        paths = [path for path in self.files if _is_model(path)]
        tables = [path for path in self.files if path not in paths]
        if len(paths) > most_models or len(tables) > 1:
            extra = tables if len(tables) > 1 else paths
            raise InputError(
                f"Give only one {'table' if len(tables) > 1 else 'model'}, not {listing(extra)}."
            )
        if not paths and self.target is None:
            raise InputError(
                f"{tables[0]} is not a covary model, or is damaged. If it is a table, name the "
                "column to predict with --target."
            )
        models = {path: _load(path) for path in paths}
        if models and (self.only or self.ignored or self.categories):
            raise InputError("A saved model has its columns: drop --columns, --ignore, --category.")
        facts = {fact: name for fact, name in self.facts.items() if name is not None}
        if not tables:
            if self.target or facts:
                raise InputError("A column is named, but no table. Give the data file as well.")
            return Opened(models)
        cells = replace(self.source, path=tables[0]).read()
        known = read_facts(cells, facts, self.source.missing)
        if not models:
            # A group's label is no input unless it is asked for: a new group has a new one.
            ignored = [*(self.ignored or []), *([groups] if groups and not self.only else [])]
            roles = Roles(
                str(self.target), None, self.only or [], ignored, self.categories or [], facts
            )
            X, y, _ = roles.split(cells, self.source.missing)
            return Opened({}, cells, {"X": X, "y": y} | known)
        return Opened(models, cells, self._rows_for(list(models.values()), cells, labelled) | known)

    def _rows_for(self, models: list[Any], cells: Cells, labelled: bool) -> dict[str, Any]:
        first, missing = models[0], self.source.missing
        if any(model.schema_.names != first.schema_.names for model in models):
            raise InputError(
                "The models have different inputs. Compare models of the same columns."
            )
        rows = {"X": model_inputs(first.schema_, cells, missing)[0]}
        labels = [column.name for column in first.schema_.inputs if column.kind == "category"]
        rows["X"] = rows["X"].astype(dict.fromkeys(labels, "category"))
        if labelled:
            own = getattr(getattr(first, "_fitted", None), "names", first.target_name_)  # outputs
            targets = listed_columns([self.target], cells) if self.target else []
            targets = targets or find_columns(own, cells.names, cells.source)
            rows["y"] = cells.convert(columns=targets, missing=missing)[targets].squeeze(axis=1)
            if hasattr(first, "classes_") and hasattr(first.likelihood_, "cuts"):
                rows["y"] = in_order(rows["y"], first._coding.names)
        return rows


def _is_model(path: str) -> bool:
    if path == "-" or not (file := Path(path).expanduser()).is_file():
        if path != "-" and not file.exists():
            raise InputError(f"{path}: No such file.")
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            return "model.json" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _load(path: str) -> Any:
    if hasattr(model := covary.load(path), "forecast"):
        raise InputError(
            f"{path} holds a Forecaster. Judge it with covary check {path}, with no table, and see "
            "its parts with covary forecast --components."
        )
    if hasattr(model, "models_"):
        raise InputError(
            f"{path} holds a model for each group. See their leave-one-out scores with covary "
            f"report {path}, or judge one of its models_ in Python."
        )
    if not hasattr(model, "importance"):
        raise InputError(f"{path} holds a {type(model).__name__}, which has no target to judge by.")
    return model


def _default(opened: Opened, seed: int) -> Any:
    """The model that `covary fit` would choose."""
    facts = opened.rows.keys() - {"X", "y"}
    return fitting.estimator({"random_state": seed}, opened.rows["y"], facts)


def check(given: Given, plan: Plan, plot: str | None, as_json: bool) -> bool:
    """Whether the model passed."""
    given.check_plot(plot)
    with connected(plan.scheduler), activity.shown("Reading"):
        if forecaster := given.forecaster():
            if plan.groups or plan.time or plan.independent:
                raise InputError(
                    "A Forecaster is checked along its own times. Drop --groups, --time and "
                    "--independent."
                )
            result = forecaster.check(plan.folds)
        else:
            opened = given.open(1, plan.groups)
            model = next(iter(opened.models.values()), None) or _default(opened, plan.seed)
            arguments = plan.arguments(opened.cells, given.source.missing)
            result = model.check(**arguments, **opened.rows)
        save_picture(result.plot, plot)
    _print(result, as_json)
    return result.passed


def compare(given: Given, plan: Plan, kernels: list[str], plot: str | None, as_json: bool) -> None:
    given.check_plot(plot)
    with connected(plan.scheduler), activity.shown("Reading"):
        opened = given.open(len(given.files), plan.groups)
        first = next(iter(opened.models.values()), None) or _default(opened, plan.seed)
        models = dict(opened.models) or {"default": first}
        if len(models) + len(kernels) < 2 and opened.models:
            raise InputError("Give two models or more, or a --kernel to try against this one.")
        if not opened.models:
            plain = first.likelihood == "gaussian" and opened.rows.keys() == {"X", "y"}
            plain = plain and opened.rows["y"].ndim == 1
            line = first._as_fitted().set_params(kernel="Linear()")
            models["linear"] = covary.BayesianLinearRegression() if plain else line
        if kernels and "kernel" not in first.get_params():
            first = covary.GPRegressor(random_state=plan.seed)
        models |= {text: first._as_fitted().set_params(kernel=text) for text in kernels}
        arguments = plan.arguments(opened.cells, given.source.missing)
        result = covary.compare(models, **arguments, **opened.rows)
        save_picture(result.plot, plot)
    _print(result, as_json)


def explain(
    given: Given, effects: list[str] | None, seed: int, plot: str | None, as_json: bool
) -> None:
    given.check_plot(plot)
    with activity.shown("Reading"):
        opened = given.open(1, labelled=False)
        if (model := next(iter(opened.models.values()), None)) is None:
            find_columns(effects or [], opened.rows["X"].columns, "The model")
            progress.report(f"Fitting {len(opened.rows['X']):,} rows")
            model = _default(opened, seed).fit(**opened.rows)
        X = opened.rows.get("X") if opened.models else None
        result = model.explain(effects, X, random_state=seed)
        save_picture(result.plot, plot)
    _print(result, as_json)


def _print(result: Result, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2) if as_json else result, flush=True)
