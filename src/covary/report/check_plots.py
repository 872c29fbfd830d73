"""Pictures of held-out predictions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covary.diagnose.checking import Check
from covary.diagnose.validation import LEVEL
from covary.report.canvas import dot_style, name_axes, new_panels, some_rows
from covary.report.plots import draw_calibration
from covary.report.text import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 5000
_BINS = 8
_MOST_CLASSES = 12


def plot_check(check: Check) -> Figure:
    rows, target = check.scored["model"], label(check.examples.target)
    if check.examples.classes:
        figure, (left, right) = new_panels(2, (10, 4.6))
        _reliability(left, rows)
        _confusion(right, rows, target)
        return figure
    figure, (scatter, residuals, calibration) = new_panels(3, (13.5, 4.4))
    shown, suspects = rows.iloc[some_rows(len(rows), _MOST_POINTS)], check.suspects
    ring = {"linestyle": "", "marker": "o", "color": "C3", "fillstyle": "none", "markersize": 8}
    for part, style in ((shown, dot_style(len(shown))), (suspects, ring | {"label": "suspect"})):
        scatter.plot(part["observed"], part["mean"], **style)
        residuals.plot(part["mean"], part["error"] / np.maximum(part["std"], 1e-100), **style)
    scatter.axline((rows["observed"].iloc[0],) * 2, slope=1, color="0.3", lw=0.8)
    scatter.set_title("Held-out predictions")
    name_axes(scatter, f"observed {target}", f"predicted {target}")
    residuals.axhspan(-1.96, 1.96, color="0.9", zorder=0, label=f"{LEVEL:.0%} of a normal")
    residuals.set_title("Residuals")
    name_axes(residuals, f"predicted {target}", "error, in predicted standard deviations")
    residuals.legend(handles=[*residuals.patches, *residuals.lines[1 : 1 + bool(len(suspects))]])
    draw_calibration(calibration, shown["rank"].to_numpy())
    return figure


def _reliability(axes: Axes, rows: pd.DataFrame) -> None:
    order = np.argsort(rows["confidence"].to_numpy())
    bins = [rows.iloc[part] for part in np.array_split(order, np.clip(len(rows) // 25, 2, _BINS))]
    said, right = (np.array([b[name].mean() for b in bins]) for name in ("confidence", "correct"))
    chance = 2 * np.sqrt(said * (1 - said) / [len(b) for b in bins])
    band = 100 * (said - chance), 100 * np.minimum(said + chance, 1)
    axes.fill_between(100 * said, *band, color="0.85", label="calibrated, within chance")
    axes.plot(100 * said, 100 * right, marker="o", label="this model")
    axes.set_title("Calibration: below the band is overconfident")
    name_axes(axes, "probability of the likeliest class (%)", "rows that are of that class (%)")
    axes.legend(loc="lower right", frameon=False)


def _confusion(axes: Axes, rows: pd.DataFrame, target: str) -> None:
    classes = rows["observed"].value_counts().index[:_MOST_CLASSES]
    counts = pd.crosstab(rows["observed"].to_numpy(), rows["predicted"].to_numpy())
    table = counts.reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    axes.imshow(table, cmap="Blues", vmin=0, vmax=1.6 * table.max())
    for (i, j), number in np.ndenumerate(table):
        axes.text(j, i, f"{number:,}", ha="center", va="center")
    names = [label(str(name), 14) for name in classes]
    axes.set_xticks(range(len(names)), names, parse_math=False, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_title("Held-out rows")
    name_axes(axes, f"predicted {target}", f"observed {target}")


def plot_comparison(table: pd.DataFrame, target: str) -> Figure:
    """Each model's distance from the best, by held-out density and by evidence."""
    figure, (density, evidence) = new_panels(2, (10, 1.6 + 0.45 * len(table)))
    places = np.arange(len(table))[::-1]
    density.errorbar(table["difference"], places, xerr=2 * table["difference_se"], fmt="o")
    evidence.plot(table["log_evidence"] - table["log_evidence"].max(), places, "o", color="C1")
    density.set_yticks(places, [label(name) for name in table.index], parse_math=False)
    evidence.set_yticks(places, [""] * len(places))
    density.set_title(f"Held-out {label(target)}, ± 2 standard errors", parse_math=False)
    evidence.set_title("Evidence, from all the rows")
    for axes, name in ((density, "log density a row"), (evidence, "log evidence")):
        axes.axvline(0, color="0.6", lw=0.8, zorder=0)
        axes.set_ylim(-0.6, len(table) - 0.4)
        name_axes(axes, f"{name}, less the best", "")
    return figure
