"""Pictures of a fitted function, and of the evidence about its hyperparameters."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from covary.diagnose.influence import Response
from covary.numerics import Array
from covary.report.canvas import dot_style, name_axes, new_panels, some_rows
from covary.report.explanation_plots import positions
from covary.report.text import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIDE = 70  # of a map, in points
_MOST_POINTS = 2000
_NEAR = 0.07  # of a side
_FALLS = [0, 1, 2, 3, 5, 10, 20, 40]  # nats


def add_draws(
    figure: Figure, response: Response, position: int, count: int, rng: np.random.Generator
) -> Figure:
    """Draws of the function, over a plot of the fit against one input."""
    axes, column = figure.axes[0], response.schema.inputs[position]
    margin = 0.03 * (column.high - column.low)
    points = _typical(response, 400)
    points[position] = np.linspace(column.low - margin, column.high + margin, 400)
    draws = response(points)[1](None, count, rng)[:, :, 0]
    along = positions(axes.xaxis, column, points[position])
    axes.plot(along, draws.T, color="C1", lw=0.7, alpha=0.8)[0].set_label("draws of the function")
    figure.legends.clear()
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def _typical(response: Response, count: int) -> Array:
    """Copies of a row of medians and commonest levels."""
    row = [
        np.nanmedian(values) if column.kind in ("number", "date") else pd.Series(values).mode()[0]
        for column, values in zip(response.schema.inputs, response.points, strict=True)
    ]
    return np.repeat(np.array(row)[:, None], count, axis=1)


def plot_map(
    response: Response,
    pair: Sequence[int],
    moments: Callable[[Array], tuple[Array, Array]],
    quantity: str,
) -> Figure:
    """The mean and standard deviation over two inputs, with the others at typical values."""
    columns, points = [response.schema.inputs[k] for k in pair], _typical(response, _SIDE**2)
    margins = [0.03 * (column.high - column.low) for column in columns]
    sides = [
        np.linspace(c.low - m, c.high + m, _SIDE) for c, m in zip(columns, margins, strict=True)
    ]
    points[list(pair)] = np.reshape(np.meshgrid(*sides), (2, -1))
    seen = response.points[list(pair)]
    seen = seen[:, ~np.isnan(seen).any(axis=0)]
    seen = seen[:, some_rows(seen.shape[1], _MOST_POINTS)]
    # Far from the rows the values can be wild, and would leave no colours for the rest.
    spans = np.ptp(sides, axis=1)
    distances = KDTree(seen.T / spans).query(points[list(pair)].T / spans)[0]
    near = distances <= max(_NEAR, np.quantile(distances, 0.25))
    figure, panels = new_panels(2, (11, 4.8))
    titles = quantity, "its standard deviation, without noise"
    for axes, values, title, colours in zip(
        panels, moments(points), titles, ("viridis", "magma"), strict=True
    ):
        both = list(zip((axes.xaxis, axes.yaxis), columns, strict=True))
        grid = [positions(*each, side) for each, side in zip(both, sides, strict=True)]
        image = axes.pcolormesh(
            *grid, values.reshape(_SIDE, -1), cmap=colours, shading="gouraud", rasterized=True
        )
        image.set_clim(values[near].min(), values[near].max())
        dots = [positions(*each, row) for each, row in zip(both, seen, strict=True)]
        axes.plot(*dots, color="white", **dot_style(6 * seen.shape[1]))
        axes.set_title(title, parse_math=False)
        if columns[0].kind == "number":
            axes.locator_params(axis="x", nbins=5)  # map coordinates are long
        name_axes(axes, *(label(column.name) for column in columns))
        figure.colorbar(image, ax=axes, extend="neither" if near.all() else "both")
    if len(response.varying) > 2:
        figure.suptitle("With the other columns at their medians or commonest levels")
    return figure


def plot_evidence(
    names: Sequence[str], sides: Sequence[Array], logged: Sequence[bool], surface: Array
) -> Figure:
    """`surface` has a row for each value of the second hyperparameter. The fit is at the centre."""
    from matplotlib.colors import BoundaryNorm

    figure, (axes,) = new_panels(1, (7, 5))
    fall = np.minimum(surface.max() - surface, 2 * _FALLS[-1])
    norm = BoundaryNorm(_FALLS, 256, extend="max")
    bands = axes.contourf(*sides, fall, _FALLS, cmap="viridis_r", norm=norm, extend="max")
    axes.plot(*(side[len(side) // 2] for side in sides), "+", color="C3", ms=12, label="the fit")
    axes.set(xscale="log" if logged[0] else "linear", yscale="log" if logged[1] else "linear")
    axes.set_title("Log evidence, with the other hyperparameters held")
    name_axes(axes, *(label(name, 60) for name in names))
    axes.legend(loc="upper left")
    figure.colorbar(bands, label=f"nats below the greatest, {surface.max():,.1f}")
    return figure
