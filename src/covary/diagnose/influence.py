"""What a fitted function makes of each input, with the doubt that its posterior leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import progress
from covary.diagnose.examples import quietly
from covary.diagnose.validation import LEVEL
from covary.errors import InputError, choices, listing
from covary.numerics import Array
from covary.numerics.random import generator
from covary.tables.names import find_columns
from covary.tables.schema import Input, Schema, Table

_DRAWS = 400
_PAIRS = 256  # of rows, for an importance
_BACKGROUND = 40  # rows that an effect averages over
_STOPS, _STOPS_ALONE = 25, 200
_MOST_LEVELS = 30
_MOST_ROWS = 10_000
_MOST_VALUES = 1000


type Draws = Callable[[Array | None, int, np.random.Generator], Array]


@dataclass(frozen=True)
class Response:
    """A model as a function of its inputs, and the rows that it is studied on.

    `function(table)` gives the target's expected value, or each class's probability, of shape
    (rows, outputs), and `draws(A, count, rng)`: joint draws of that or, given A, of A times it.
    """

    function: Callable[[Table], tuple[Array, Draws]]
    schema: Schema
    points: Array  # one row an input, with NaN for an empty cell
    target: str
    classes: tuple[str, ...] = ()  # those with a probability, if the target is one of classes

    def __call__(self, points: Array) -> tuple[Array, Draws]:
        with quietly():
            mean, draws = self.function(self.schema.write(points))

        def quiet_draws(A: Array | None, count: int, rng: np.random.Generator) -> Array:
            with quietly():
                return draws(A, count, rng)

        return mean, quiet_draws

    @property
    def varying(self) -> list[int]:
        return [k for k, row in enumerate(self.points) if len(pd.unique(row)) > 1]

    def position(self, column: str | int) -> int:
        names = self.schema.names
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            position = int(column)
        else:
            position = names.index(find_columns([str(column)], names, "The model")[0])
        if self.schema.inputs[position].kind == "unused":
            others = listing(names[k] for k in self.varying)
            raise InputError(f"The model does not use {names[position]!r}. It uses {others}.")
        return position


def importance(response: Response, random_state: Any) -> pd.DataFrame:
    """√(½ E (f(x) − f(x′))²), where x′ is x with one input taken from another row.

    That is the root of the total effect of Sobol' (Jansen 1999): for a linear f, the slope times
    the input's standard deviation. Its error joins the posterior's doubt to that of the sample.
    """
    n, varying, rows = (
        response.points.shape[1],
        response.varying,
        dict.fromkeys(response.schema.names, (0.0, 0.0)),
    )
    rng = generator(random_state)
    ours = np.resize(rng.permutation(n), _PAIRS)
    theirs = (ours + rng.integers(1, max(n, 2), _PAIRS)) % n
    for k, column in enumerate(response.schema.inputs):
        progress.report(f"Weighing column {column.name}")
        moved = response.points[:, ours]
        moved[k] = response.points[k, theirs]
        both = np.hstack([response.points[:, ours], moved])
        if k in varying:
            rows[column.name] = _size_of_change(response, both, rng)
    frame = pd.DataFrame(rows, index=["importance", "std"]).T.rename_axis("column")
    return frame.sort_values("importance", ascending=False, kind="stable")


def _across_pairs(weights: Array) -> Array:
    """Weights of each pair's difference, as weights of its two rows."""
    return np.hstack([weights, -weights])


def _size_of_change(
    response: Response, both: Array, rng: np.random.Generator
) -> tuple[float, float]:
    mean, draw = response(both)
    change = mean[:_PAIRS] - mean[_PAIRS:]
    squares = (change**2).mean(axis=1) / 2
    if not (size := np.sqrt(squares.mean())):
        changes = draw(_across_pairs(np.eye(_PAIRS)), _DRAWS, rng)
        return 0.0, float(np.sqrt(np.mean(changes**2) / 2))
    # The delta method, for both parts.
    along = np.einsum("doo->d", draw(_across_pairs(change.T), _DRAWS, rng)) / change.size
    doubt = np.var(along / (2 * size))
    return float(size), float(np.sqrt(doubt + squares.var() / (4 * size**2 * _PAIRS)))


@dataclass(frozen=True)
class Curve:
    """The average prediction with one input set to each value. Arrays are (values, outputs)."""

    column: Input
    values: Array
    mean: Array
    std: Array
    lower: Array
    upper: Array
    draws: Array  # (count, values, outputs)
    seen: Array  # the input in the rows


def effect(response: Response, name: str | int, values: Any, random_state: Any) -> Curve:
    """Partial dependence (Friedman 2001), for each draw of the function."""
    position, rng = response.position(name), generator(random_state)
    points, column = response.points, response.schema.inputs[position]
    progress.report(f"Following column {column.name}")
    if points.shape[1] > _MOST_ROWS:
        points = points[:, rng.choice(points.shape[1], _MOST_ROWS, replace=False)]
    n, alone = points.shape[1], set(response.varying) <= {position}
    size = 1 if alone else min(n, _BACKGROUND)
    if values is None:
        values = _stops(column, response.points[position], _STOPS_ALONE if alone else _STOPS)
    else:
        values = _chosen_stops(column, values)
    # All the rows give the curve's level at one value. A few, spread over their predictions
    # there, give its shape: exactly, unless this input interacts with others.
    anchor, anchored = len(values) // 2, points.copy()
    anchored[position] = values[anchor]
    levels = response(anchored[:, : 1 if alone else n])[0]
    order = np.argsort(levels[:, 0], kind="stable")
    grid = np.tile(
        points[:, order[(np.arange(size) * 2 + 1) * len(order) // (2 * size)]], len(values)
    )
    grid[position] = np.repeat(values, size)
    mean, draw = response(grid)
    mean = mean.reshape(len(values), size, -1)
    shift = levels.mean(axis=0) - mean[anchor].mean(axis=0)
    curve = mean.mean(axis=1) + shift
    draws = draw(np.kron(np.eye(len(values)), np.full(size, 1 / size)), _DRAWS, rng) + shift
    if 1 < size < n:
        draws += _sampling_errors(mean - mean[anchor], n, rng)
    if response.classes:
        curve, draws = np.clip(curve, 0, 1), np.clip(draws, 0, 1)
    lower, upper = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    return Curve(column, values, curve, draws.std(axis=0), lower, upper, draws, points[position])


def _sampling_errors(shapes: Array, population: int, rng: np.random.Generator) -> Array:
    """Draws of the error in the mean of a systematic sample, from its successive differences."""
    size = shapes.shape[1]
    scale = np.sqrt((1 - size / population) / (2 * size * (size - 1)))
    weights = scale * rng.standard_normal((_DRAWS, size - 1))
    return np.einsum("dr,vro->dvo", weights, np.diff(shapes, axis=1))


def _chosen_stops(column: Input, values: Any) -> Array:
    if np.ndim(values) > 1 or not 0 < np.size(values) <= _MOST_VALUES:
        raise InputError(f"values must be a list of 1 to {_MOST_VALUES:,} values of the column.")
    stops, grown = column.read(pd.Series(values, name=column.name))
    if unknown := grown.levels[len(column.levels) :]:
        offer = choices(unknown[0], column.levels)
        raise InputError(f"Column {column.name!r} has no level {unknown[0]!r}. {offer}")
    if np.isnan(stops).any():
        raise InputError("One of the values is empty. Leave it out.")
    return stops


def _stops(column: Input, seen: Array, count: int) -> Array:
    """A category's commonest levels, a number's few values, or else its range."""
    values, counts = np.unique(seen[~np.isnan(seen)], return_counts=True)
    if column.kind == "category":
        return np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    if not len(values):
        raise InputError(f"Column {column.name!r} is empty in these rows. Pass its values.")
    if len(values) <= 2:
        return values
    shares = np.linspace(0, 1, count)  # half even and half by rank, so closer where the values are
    return (np.quantile(values, shares) + np.linspace(values[0], values[-1], count)) / 2
