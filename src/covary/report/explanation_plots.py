"""Pictures of what each input does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from covary.diagnose.influence import Curve
from covary.diagnose.validation import LEVEL
from covary.numerics import Array
from covary.report.canvas import name_axes, new_panels
from covary.report.text import label
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_ACROSS = 4
_MOST_TICKS = 300


def plot_importance(table: pd.DataFrame, unit: str) -> Figure:
    figure, (axes,) = new_panels(1, (7, 1.3 + 0.28 * len(table)))
    places, size = np.arange(len(table))[::-1], table["importance"]
    reach = [size - table["lower"], table["upper"] - size]
    colours = np.where(table["clear"], "C0", "0.75").tolist()
    axes.barh(places, size, xerr=reach, color=colours, error_kw={"lw": 1, "ecolor": "0.2"})
    axes.set_yticks(places, [label(name) for name in table.index], parse_math=False)
    axes.set(title=f"Importance, with {LEVEL:.0%} intervals", ylim=(-0.6, len(table) - 0.4))
    name_axes(axes, f"standard deviation that it gives to {unit}", "")
    return figure


def plot_effects(curves: Sequence[Curve], quantities: Sequence[str]) -> Figure:
    """A panel a curve, on one scale, so that their sizes can be compared."""
    from matplotlib import pyplot

    down = -(-len(curves) // _ACROSS)
    across = -(-len(curves) // down)
    size = (7, 4.2) if len(curves) == 1 else (3.3 * across, 0.5 + 2.8 * down)
    figure, grid = pyplot.subplots(
        down, across, figsize=size, layout="constrained", squeeze=False, sharey=True
    )
    for k, (axes, curve) in enumerate(zip(grid.flat, curves, strict=False)):
        _effect(axes, curve)
        side = quantities[0] if len(quantities) == 1 and k % across == 0 else ""
        name_axes(axes, label(curve.column.name), side)
    for axes in grid.flat[len(curves) :]:
        axes.remove()
    if len(quantities) > 1:
        lines = [pyplot.Line2D([], [], color=f"C{k}") for k in range(len(quantities))]
        for text in figure.legend(lines, quantities, loc="outside right center").get_texts():
            text.set_parse_math(False)
    figure.suptitle(f"Average prediction, with {LEVEL:.0%} intervals")
    return figure


def _effect(axes: Axes, curve: Curve) -> None:
    column, outputs = curve.column, curve.mean.shape[1]
    if column.kind == "category" or len(curve.values) <= 2:
        places = np.arange(len(curve.values))
        for k in range(outputs):
            at = places + 0.5 * ((k + 0.5) / outputs - 0.5)
            axes.vlines(at, curve.lower[:, k], curve.upper[:, k], color=f"C{k}")
            axes.plot(at, curve.mean[:, k], "o", color=f"C{k}")
        names = [label(column.show(value).strip("'"), 16) for value in curve.values]
        axes.set_xticks(places, names, parse_math=False, rotation=90 * (len(names) > 4))
        axes.set_xlim(-0.6, len(names) - 0.4)
        return
    along = positions(axes.xaxis, column, curve.values)
    for k in range(outputs):
        axes.plot(along, curve.mean[:, k], color=f"C{k}")
        axes.fill_between(along, curve.lower[:, k], curve.upper[:, k], fc=f"C{k}", alpha=0.2)
    seen = positions(axes.xaxis, column, curve.seen[~np.isnan(curve.seen)][:_MOST_TICKS])
    rug = np.full(len(seen), 0.015)
    axes.plot(seen, rug, "|", color="0.2", alpha=0.3, transform=axes.get_xaxis_transform())


def positions(axis: Axis, column: Input, values: Array) -> Any:
    """The values as this axis takes them. For dates, it gets short labels."""
    if column.kind != "date":
        return values
    from matplotlib import dates

    axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    return dates.date2num(column.dates(values))
