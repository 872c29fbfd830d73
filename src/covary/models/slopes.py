"""`model.slope`: from a table and a column's name to the distribution of the slope."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from covary.diagnose import slope as differences
from covary.distributions import Distribution, Mixture
from covary.distributions.slope import Stretch, through_response, through_warp
from covary.errors import InputError, warn
from covary.inference.ensemble import Ensemble, Member, Query
from covary.likelihoods import StudentT
from covary.likelihoods.gaussian import Additive
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report.text import figure
from covary.tables.frames import row_names
from covary.tables.schema import Schema, Table

if TYPE_CHECKING:
    from covary.models.regressor import GPRegressor

_ROUGH_STEP = 0.025  # of the column's range, to either side


def slope(model: GPRegressor, X: Any, column: str | int | None = None) -> Distribution:
    table, filled = model._read_new(X)
    fitted, schema = model._fitted, model.schema_

    def query(table: Table, points: Array) -> Query:
        return fitted.query(schema, table, replace(filled, X=points))

    def noise(member: Member) -> float:
        return (
            getattr(member.process.likelihood, "noise", 0.0) if fitted.usual_noise is None else 0.0
        )

    return slope_of(model, table, column, query, noise)


def slope_of(
    model: GPRegressor,
    table: Table,
    column: str | int | None,
    query: Callable[[Table, Array], Query],
    noise: Callable[[Member], float],
) -> Distribution:
    """`query` takes a table with its points, and `noise` is what a member's means include."""
    schema, ensemble = model.schema_, model._ensemble
    k, points = _position(schema, column), schema.read(table)[0]
    if len(empty := np.flatnonzero(np.isnan(points).any(axis=0))):
        raise InputError(
            f"A slope needs every number and date of its row, and {row_names(table, empty)} "
            "cannot give them all. Fill the empty cells, or leave such rows out."
        )
    with own_threads:
        step = np.maximum(_step(ensemble, schema, k), 8 * np.spacing(np.abs(points[k])))
        ends = np.tile(points, 2)
        ends[k] += np.r_[-step, step]
        if callable(model._fitted.specification.mean):
            table = _moved(schema, table, k, ends[k])
            ends = schema.read(table)[0]  # dates are rounded
        asked = query(table, ends)
        each = [differences.slope(m, asked, k, _stretch(m, noise(m))) for m in ensemble.members]
    return Mixture.of(each)


def _stretch(member: Member, noise: float) -> Stretch | None:
    likelihood, warp = member.process.likelihood, member.process.warps.target
    if warp and isinstance(likelihood, StudentT):
        return through_warp(warp, lambda z: likelihood.quantile_given(ndtr(z), np.zeros(1)))
    if isinstance(likelihood, Additive):
        return through_warp(warp, lambda z: z * np.sqrt(noise)) if warp else None
    return through_response(likelihood.on(None).response)


def _position(schema: Schema, column: Any) -> int:
    numbers = np.flatnonzero(schema.numeric)
    if column is None and len(numbers) == 1:
        return int(numbers[0])
    if isinstance(column, bool) or not isinstance(column, str | int | np.integer):
        raise InputError(f"column must be the name or position of an input, not {column!r}.")
    try:
        k = schema.columns.position(column if isinstance(column, str) else int(column))
    except InputError as error:
        raise InputError(str(error).replace("The kernel", "The slope")) from None
    if k not in numbers:
        name = schema.columns.names[k]
        raise InputError(f"Column {name!r} holds no numbers or dates, so it has no slope.")
    return k


def _step(ensemble: Ensemble, schema: Schema, k: int) -> float:
    low, high = schema.columns.range(k)
    step = differences.shortest_step(ensemble.mode.process, ensemble.evidence.rows.X, k, high - low)
    if step is None:
        step, column = _ROUGH_STEP * (high - low), schema.inputs[k]
        warn(
            f"The fitted function is too rough to have a slope at a point, so this is its average "
            f"slope over {figure(2 * step)}{' days' * (column.kind == 'date')} of {column.name!r}. "
            "A smooth kernel, such as Matern(nu=2.5), has one."
        )
    return step


def _moved(schema: Schema, table: Table, k: int, values: Array) -> Table:
    """The table twice over, with other values in one column, for the user's mean function."""
    table, column = schema.ordered(table), schema.inputs[k]
    if isinstance(table, np.ndarray):
        doubled = np.tile(table.astype(float), (2, 1))
        doubled[:, k] = values
        return doubled
    frame = pd.concat([table, table])
    lacking = table.shape[1] < len(schema.inputs)  # only unused columns can be absent
    at = k - lacking * sum(c.kind == "unused" and c.name not in table for c in schema.inputs[:k])
    frame.isetitem(at, column.dates(values) if column.kind == "date" else values)
    return frame
