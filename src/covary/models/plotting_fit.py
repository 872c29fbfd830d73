"""The plot of a fit: a curve over the only input, a map, or left-out predictions."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from covary.distributions import Distribution
from covary.models.base import Regressor
from covary.models.describing import completed
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report import plots
from covary.tables.inputs import Input
from covary.tables.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.models.regressor import GPRegressor


def plot(model: GPRegressor) -> Figure:
    rows = model._ensemble.evidence.rows
    # Counts with different exposures or trials lie on no one curve.
    plain = rows.given is None or (rows.given == 1).all() or model.likelihood_.fact == "censored"
    if plain and (curve := plot_over_input(model, rows.X, rows.y)):
        return curve
    if plain and _is_map(model.schema_):
        return model.plot_map()
    with own_threads:
        positions, left_out = model._fitted.validation()
        rows = rows.take(positions)
        if model.likelihood_.fact == "censored":
            rows = completed(rows, left_out)[0]
    return plots.plot_left_out(model.target_name_, rows.y, left_out)


def _is_map(schema: Schema) -> bool:
    used = [column for column in schema.inputs if column.kind != "unused"]
    return len(used) == 2 and all(c.kind == "number" and c.low < c.high for c in used)


class OnlyInput(NamedTuple):
    """The one input in use, and its values in the rows where it is not empty."""

    schema: Schema
    column: Input
    x: Array
    seen: Any

    def table(self, grid: Array) -> pd.DataFrame:
        values = self.column.dates(grid) if self.column.kind == "date" else grid
        return pd.DataFrame(dict.fromkeys(self.schema.names, np.nan) | {self.column.name: values})


def only_input(schema: Schema, X: Array) -> OnlyInput | None:
    """If the only input in use is a number or a date that varies."""
    inputs = schema.inputs
    used = [k for k, column in enumerate(inputs) if column.kind != "unused"]
    if len(used) != 1 or (column := inputs[used[0]]).kind == "category":
        return None
    # An estimate of an empty cell is no place to draw a point.
    seen = X[len(inputs)] == 0 if schema.marked else slice(None)
    return OnlyInput(schema, column, X[used[0], seen], seen) if column.low < column.high else None


def plot_over_input(model: Regressor, X: Array, y: Array) -> Figure | None:
    """The fit as a curve, if there is only one input."""
    if not (only := only_input(model.schema_, X)):
        return None

    def predict(grid: Array) -> Distribution:
        return model.predict_dist(only.table(grid))

    return plots.plot_curve(only.column, model.target_name_, only.x, y[only.seen], predict)
