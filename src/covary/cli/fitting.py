"""`covary fit`."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import covary
from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.source import Source
from covary.errors import InputError, choices
from covary.files import atomic_write
from covary.tables.names import find_columns, match_names

if TYPE_CHECKING:
    from covary.models.base import Regressor
    from covary.tables.reading import Cells

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Roles:
    """What each column is for, as the user typed it."""

    target: str
    noise: str | None
    only: list[str]
    ignored: list[str]
    categories: list[str]

    def split(self, cells: "Cells", missing: list[str]) -> tuple[Any, Any, Any]:
        """The inputs, the target and the known noise. Other columns are never converted."""
        facts = [self.target] if self.noise is None else [self.target, self.noise]
        facts = find_columns(facts, cells.names, cells.source)
        if len(set(facts)) < len(facts):
            raise InputError("--noise-column cannot be the target.")
        dropped = {*facts, *_listed(self.ignored, cells)}
        wanted = dict.fromkeys(_listed(self.only, cells) or cells.names)
        if not (inputs := [name for name in wanted if name not in dropped]):
            raise InputError(f"{cells.source}: No column is left to predict {facts[0]!r} from.")
        categories = _listed(self.categories, cells)
        if facts[0] in categories:
            raise InputError(f"The target {facts[0]!r} must be numbers, so not a --category.")
        table = cells.convert(
            columns=inputs + facts, categories=categories, numbers=facts[1:], missing=missing
        )
        # As mere text, labels like "1" and "2" would be read as numbers again.
        X = table[inputs].astype({name: "category" for name in inputs if name in categories})
        return X, table[facts[0]], table[facts[1]] if facts[1:] else None


def _listed(values: list[str], cells: "Cells") -> list[str]:
    """Commas part names, unless the whole is a column's name."""
    whole = match_names(values, cells.names)
    parts = [[name] if name else v.split(",") for v, name in zip(values, whole, strict=True)]
    return find_columns([n for part in parts for n in part if n], cells.names, cells.source)


def run(
    source: Source,
    roles: Roles,
    settings: dict[str, Any],
    out: str | None,
    plot: str | None,
    as_json: bool,
) -> None:
    if roles.noise is not None and settings["noise"] is not None:
        raise InputError("Pass --noise or --noise-column, not both.")
    check_destination("--out", out, data=source.path)
    check_destination("--plot", plot, data=source.path, model=out)
    if plot and Path(plot).suffix.lower() not in _PICTURES:
        raise InputError(f"--plot {plot} needs a picture's ending. {choices('', _PICTURES)}")
    with activity.shown(f"Reading {source.path}"):
        X, y, noise = roles.split(source.read(), source.missing)
        progress.report(f"Fitting {len(X):,} rows")
        model = covary.GPRegressor(**settings).fit(X, y, noise=noise)
        if out:
            model.save(out)
        progress.report("Checking the fit")
        summary = model.summary()
        if plot:
            _draw(model, plot)
    print(json.dumps(summary.to_dict(), indent=2) if as_json else summary, flush=True)
    if out:
        say(f"Saved the model. Predict with: covary predict {shlex.quote(out)} DATA")
    else:
        say("The model was not saved. To keep it for covary predict, add --out model.covary")


def _draw(model: "Regressor", path: str) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")  # needs no display
    figure = model.plot()
    with atomic_write(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
