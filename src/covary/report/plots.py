"""Pictures of a fit. Matplotlib is imported only to draw one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.diagnose.validation import LEVEL, coverage, ranks
from covary.distributions import Distribution
from covary.numerics import Array
from covary.report.text import label
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 5000
_MOST_BARS = 300
_GRID = 1000


def plot_curve(
    column: Input, target: str, x: Array, y: Array, predict: Callable[[Array], Distribution]
) -> "Figure":
    """The data over one number or date, with the mean and band. x is as `column` reads it."""
    figure, (axes,) = _panels(1, (8, 4.5))
    draw_curve(axes, column, target, x, y, predict)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def draw_curve(
    axes: "Axes", column: Input, target: str, x: Array, y: Array,
    predict: Callable[[Array], Distribution],
) -> None:  # fmt: skip
    grid = grid_over(column)
    predicted, shown = predict(grid), _some(len(x), _MOST_POINTS)
    seen, places = (along(axes, column, values) for values in (x[shown], grid))
    band = f"{LEVEL:.0%} of new observations"
    axes.plot(seen, y[shown], color="0.15", label="data", **_dots(len(shown)))
    axes.plot(places, predicted.mean, color="C0", label="mean")
    axes.fill_between(places, *predicted.interval(LEVEL), color="C0", alpha=0.2, lw=0, label=band)
    _name_axes(axes, label(column.name), label(target))


def grid_over(column: Input) -> Array:
    margin = 0.03 * (column.high - column.low)
    return np.linspace(column.low - margin, column.high + margin, _GRID)


def along(axes: "Axes", column: Input, x: Array) -> Any:
    """These values of a number or date for the horizontal axis, which is set up to show them."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axes.margins(x=0)
    if column.kind != "date":
        return x
    axes.xaxis_date()
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return column.dates(x)


def plot_left_out(target: str, observed: Array, left_out: Distribution) -> "Figure":
    """Leave-one-out predictions against what was observed, and how well their intervals hold."""
    figure, (scatter, calibration) = _panels(2, (10, 4.8))
    draw_left_out(scatter, target, observed, left_out)
    _calibration(calibration, ranks(left_out, observed)[_some(len(observed), _MOST_POINTS)])
    return figure


def draw_left_out(scatter: "Axes", target: str, observed: Array, left_out: Distribution) -> None:
    shown = _some(len(observed), _MOST_POINTS)
    barred = shown[:_MOST_BARS]
    lower, upper = (end[barred] for end in left_out.interval(LEVEL))
    bars = f"{LEVEL:.0%} interval" + f" ({len(barred)} of the rows)" * (len(barred) < len(shown))
    scatter.plot(observed[shown], left_out.mean[shown], label="mean", **_dots(len(shown)))
    scatter.vlines(observed[barred], lower, upper, color="C0", alpha=0.25, lw=0.8, label=bars)
    scatter.axline((observed[0], observed[0]), slope=1, color="0.3", lw=0.8)
    scatter.set_title("Each row predicted from the others")
    _name_axes(scatter, f"observed {label(target)}", f"predicted {label(target)}")
    scatter.legend(loc="upper left", frameon=False)


def _calibration(axes: "Axes", rank: Array) -> None:
    levels = np.linspace(0, 1, 101)
    chance = 2 * np.sqrt(levels * (1 - levels) / len(rank))
    axes.plot(100 * levels, [100 * coverage(rank, level) for level in levels], label="this model")
    band = 100 * (levels - chance), 100 * (levels + chance)
    axes.fill_between(100 * levels, *band, color="0.85", label="calibrated, within chance")
    axes.set(title="Calibration: below the band is overconfident", xlim=(0, 100), ylim=(0, 100))
    _name_axes(axes, "interval (%)", "rows that it holds (%)")
    axes.legend(loc="upper left", frameon=False)


def _panels(count: int, size: tuple[float, float]) -> tuple["Figure", list["Axes"]]:
    from matplotlib import pyplot  # which is what notebooks and show() look to

    figure, axes = pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    return figure, list(axes[0])


def _name_axes(axes: "Axes", x: str, y: str) -> None:
    axes.set_xlabel(x, parse_math=False, usetex=False)
    axes.set_ylabel(y, parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)


def _dots(count: int) -> dict[str, Any]:
    size = float(np.clip(60 / np.sqrt(count), 2, 5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.7}


def _some(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)
