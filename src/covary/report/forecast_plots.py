"""Pictures of a forecast and of its components."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covary.diagnose.validation import LEVEL
from covary.distributions import Distribution
from covary.report.canvas import name_axes, new_panels
from covary.report.text import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GAP = 6  # usual distances between rows


def plot_forecast(past: pd.Series, times: pd.Index, predicted: Distribution) -> Figure:
    figure, (axes,) = new_panels(1, (9, 4.5))
    marker = "." * (len(past) < 200)
    axes.plot(_broken(past), color="0.2", lw=0.9, marker=marker, label="data")
    axes.plot(times, predicted.mean, color="C0", marker="." * (len(times) < 30), label="forecast")
    for level, alpha in ((0.5, 0.35), (LEVEL, 0.15)):
        band = f"{level:.0%} of new observations"
        axes.fill_between(
            times, *predicted.interval(level), color="C0", alpha=alpha, lw=0, label=band
        )
    _time_axis(axes, times)
    name_axes(axes, label(str(times.name)), label(str(past.name)))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_components(panels: dict[str, pd.DataFrame], title: str, end: object) -> Figure:
    """Each panel has a mean, lower and upper over its own times. The data stop at `end`."""
    from matplotlib import pyplot

    size = (9, 0.6 + 1.7 * len(panels))
    figure, column = pyplot.subplots(len(panels), figsize=size, layout="constrained", squeeze=False)
    for axes, (name, whole) in zip(column[:, 0], panels.items(), strict=True):
        part = whole if name == "trend" else _broken(whole)
        axes.plot(part.index, part["mean"], color="C0", lw=1)
        axes.fill_between(part.index, part["lower"], part["upper"], color="C0", alpha=0.2, lw=0)
        axes.axvline(end, color="0.5", lw=0.8, ls=":")
        _time_axis(axes, part.index)
        name_axes(axes, "", label(name, 22))
    figure.suptitle(title, parse_math=False, usetex=False)
    return figure


def _broken[Drawn: (pd.Series, pd.DataFrame)](values: Drawn) -> Drawn:
    """With an empty row in each long gap, so that no line is drawn across it."""
    gaps = np.diff(values.index.values).astype(float)
    if not gaps.any():
        return values
    before = np.flatnonzero(gaps > _GAP * np.median(gaps[gaps > 0]))
    broken = values.iloc[np.insert(np.arange(len(values)), before + 1, before)].copy()
    broken.iloc[before + 1 + np.arange(len(before))] = np.nan
    return broken


def _time_axis(axes: Axes, times: pd.Index) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if isinstance(times, pd.DatetimeIndex):
        axes.xaxis.set_major_formatter(
            ConciseDateFormatter(axes.xaxis.get_major_locator(), times.tz)
        )
    axes.margins(x=0)
