"""Pictures of a fit."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.diagnose.validation import LEVEL, coverage, ranks
from covary.distributions import Distribution
from covary.numerics import Array
from covary.report.canvas import MOST_POINTS, dot_style, name_axes, new_panels, some_rows
from covary.report.text import label
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BARS = 300
_GRID = 1000


def plot_curve(
    column: Input, target: str, x: Array, y: Array, predict: Callable[[Array], Distribution]
) -> Figure:
    """The data over one number or date, with the mean and band. x is as `column` reads it."""
    figure, (axes,) = new_panels(1, (8, 4.5))
    draw_curve(axes, column, target, x, y, predict)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def draw_curve(
    axes: Axes, column: Input, target: str, x: Array, y: Array,
    predict: Callable[[Array], Distribution],
) -> None:  # fmt: skip
    grid = grid_over(column)
    predicted, shown = predict(grid), some_rows(len(x), MOST_POINTS)
    seen, places = (along(axes, column, values) for values in (x[shown], grid))
    band = f"{LEVEL:.0%} of new observations"
    axes.plot(seen, y[shown], color="0.15", label="data", **dot_style(len(shown)))
    axes.plot(places, predicted.mean, color="C0", label="mean")
    axes.fill_between(places, *predicted.interval(LEVEL), color="C0", alpha=0.2, lw=0, label=band)
    name_axes(axes, label(column.name), label(target))


def grid_over(column: Input) -> Array:
    margin = 0.03 * (column.high - column.low)
    return np.linspace(column.low - margin, column.high + margin, _GRID)


def along(axes: Axes, column: Input, x: Array) -> Any:
    """These values of a number or date for the horizontal axis, which is set up to show them."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axes.margins(x=0)
    if column.kind != "date":
        return x
    axes.xaxis_date()
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return column.dates(x)


def plot_left_out(target: str, observed: Array, left_out: Distribution) -> Figure:
    """Leave-one-out predictions against what was observed, and how well their intervals hold."""
    figure, (scatter, calibration) = new_panels(2, (10, 4.8))
    draw_left_out(scatter, target, observed, left_out)
    draw_calibration(calibration, ranks(left_out, observed)[some_rows(len(observed), MOST_POINTS)])
    return figure


def draw_left_out(scatter: Axes, target: str, observed: Array, left_out: Distribution) -> None:
    shown = some_rows(len(observed), MOST_POINTS)
    barred = shown[:_MOST_BARS]
    lower, upper = (end[barred] for end in left_out.interval(LEVEL))
    bars = f"{LEVEL:.0%} interval" + f" ({len(barred)} of the rows)" * (len(barred) < len(shown))
    scatter.plot(observed[shown], left_out.mean[shown], label="mean", **dot_style(len(shown)))
    scatter.vlines(observed[barred], lower, upper, color="C0", alpha=0.25, lw=0.8, label=bars)
    scatter.axline((observed[0], observed[0]), slope=1, color="0.3", lw=0.8)
    scatter.set_title("Each row predicted from the others")
    name_axes(scatter, f"observed {label(target)}", f"predicted {label(target)}")
    scatter.legend(loc="upper left", frameon=False)


def draw_calibration(axes: Axes, rank: Array) -> None:
    levels = np.linspace(0, 1, 101)
    chance = 2 * np.sqrt(levels * (1 - levels) / len(rank))
    axes.plot(100 * levels, [100 * coverage(rank, level) for level in levels], label="this model")
    band = 100 * (levels - chance), 100 * (levels + chance)
    axes.fill_between(100 * levels, *band, color="0.85", label="calibrated, within chance")
    axes.set(title="Calibration: below the band is overconfident", xlim=(0, 100), ylim=(0, 100))
    name_axes(axes, "interval (%)", "rows that it holds (%)")
    axes.legend(loc="upper left", frameon=False)
