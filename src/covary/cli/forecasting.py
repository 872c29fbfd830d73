"""`covary forecast`."""

import json
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from covary import progress
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.messages import say
from covary.cli.pictures import check_picture, is_picture, save_picture
from covary.cli.source import Source, listed_columns
from covary.cli.writing import write_table
from covary.errors import InputError
from covary.models import timeline
from covary.models.forecaster import MOST_STEPS, Forecaster, tabulate
from covary.report.text import count
from covary.solvers.base import require_count
from covary.tables.names import find_columns, unique_names

if TYPE_CHECKING:
    from covary.tables.reading import Cells


@dataclass(frozen=True)
class Roles:
    """What each column is for, as the user typed it."""

    time: str
    target: str
    regressors: list[str]
    categories: list[str]
    zone: str | None

    def read(self, cells: Cells, missing: list[str]) -> tuple[pd.DataFrame, pd.Series]:
        """The times with any regressors, and the target."""
        time, target = find_columns([self.time, self.target], cells.names, cells.source)
        inputs = [time, *dict.fromkeys(listed_columns(self.regressors, cells))]
        if target in inputs or time in inputs[1:]:
            raise InputError("--time, --target and --regressors must name different columns.")
        labels = [name for name in listed_columns(self.categories, cells) if name in inputs[1:]]
        table = cells.convert(
            columns=[*inputs, target], categories=labels, numbers=[target], missing=missing
        )
        table[time] = self._zoned(timeline.decoded(table[time]), cells.raw[time])
        return table[inputs], table[target]

    def _zoned(self, times: pd.Series, typed: pd.Series) -> pd.Series:
        """The reader gives dates with an offset in UTC. The latest offset stands for their zone."""
        if times.dtype.kind != "M" or times.isna().all():
            if self.zone:
                raise InputError(f"--timezone needs dates, and column {times.name!r} has none.")
            return times
        try:
            pd.Timestamp(0, tz=self.zone)
        except LookupError, ValueError, OSError:
            raise InputError(
                f"--timezone {self.zone} is no zone. Try one like Europe/Paris."
            ) from None
        if not timeline.has_zone(typed):
            return timeline.in_zone(times, self.zone) if self.zone else times
        latest = pd.to_datetime(typed[times.idxmax()], errors="coerce")
        return times.dt.tz_localize("UTC").dt.tz_convert(self.zone or latest.tzinfo or "UTC")


@dataclass(frozen=True)
class Outputs:
    table: str | None
    plot: str | None
    components: str | None
    model: str | None
    json: bool
    check: bool

    def verify(self, data: str) -> None:
        taken: dict[str, str | None] = {"data": data}
        for option, role, path in [
            ("--out", "forecast", self.file),
            ("--plot", "plot", self.plot),
            ("--components", "components", self.components),
            ("--save", "model", self.model),
        ]:
            check_destination(option, path, **taken)
            taken[role] = path
        check_picture("--plot", self.plot)

    @property
    def file(self) -> str | None:
        return None if self.table == "-" else self.table


def periods(typed: list[str]) -> Any:
    """`--season` as `Forecaster` takes it."""
    words = [word.strip() for text in typed for word in text.split(",")]
    if [word.lower() for word in words] in ([], ["auto"], ["none"]):
        return None if words and words[0].lower() == "none" else "auto"
    return [float(word) if word.replace(".", "", 1).isdecimal() else word for word in words]


def run(
    source: Source, roles: Roles, settings: dict[str, Any], steps: int, level: float, to: Outputs
) -> None:
    require_count("--steps", steps, MOST_STEPS)
    to.verify(source.path)
    with activity.shown(f"Reading {source.path}"):
        inputs, y = roles.read(source.read(), source.missing)
        known, future = _split(inputs, y, steps)
        progress.report(f"Fitting {int(known.sum()):,} rows")
        model = Forecaster(**settings).fit(inputs[known], y[known])
        if to.model:
            model.save(to.model)
        times = model.future_times(steps) if future is None else pd.Index(future.iloc[:, 0])
        drivers = None if future is None else future.iloc[:, 1:]
        table = tabulate(model.predict_dist(times if future is None else future), times, level)
        progress.report("Checking the forecasts")
        reports = [model.summary(), *([model.check().summary()] if to.check else [])]
        save_picture(lambda: model.plot(steps, drivers), to.plot)
        if is_picture(to.components):
            save_picture(lambda: model.plot_components(steps, drivers), to.components)
        elif to.components:
            ahead = model.components(times, drivers, level)
            parts = pd.concat([model.components(level=level), ahead])
            _write(
                parts.set_axis([" ".join(c) for c in parts.columns], axis=1), to.components, False
            )
    # The summary takes standard output only if the table does not.
    if to.json and to.file:
        merged = reports[0].to_dict() | {"check": reports[1].to_dict() if to.check else None}
        print(json.dumps(merged, indent=2))
    else:
        print(
            *reports, sep="\n\n", end="\n\n", file=sys.stdout if to.file else sys.stderr, flush=True
        )
    _write(table, to.file, to.json)
    if to.file:
        say(f"Wrote {count(steps, 'step')} to {to.file}")


def _split(inputs: pd.DataFrame, y: pd.Series, steps: int) -> tuple[pd.Series, pd.DataFrame | None]:
    """Which rows are the past, and the regressors' future: the rows after the last target."""
    times = inputs.iloc[:, 0]
    ordered = times.dtype.kind in "fM" and y.notna().any()
    later = times > times[y.notna()].max() if ordered else pd.Series(False, y.index)
    if inputs.shape[1] == 1 or not ordered:
        return ~later, None
    if later.sum() < steps:
        raise InputError(
            f"--steps {steps} needs the regressors' future, and the table has "
            f"{count(int(later.sum()), 'row')} after the last {y.name!r}. Add rows that have the "
            "time and the regressors, and leave the target empty."
        )
    return ~later, inputs[later].sort_values(times.name, kind="stable").head(steps)


def _write(table: pd.DataFrame, path: str | None, as_json: bool) -> None:
    times = table.index
    name = unique_names([*table.columns, str(times.name)])[-1]
    shown = times.astype(str) if isinstance(times, pd.DatetimeIndex) else times
    table = table.set_axis(shown.rename(name)).reset_index()
    write_table([table], path, as_json)
