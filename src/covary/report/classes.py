"""A classifier's scores, in words and pictures."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from covary.diagnose.classes import ClassValidation
from covary.numerics import Array, Indices
from covary.report.canvas import MOST_POINTS, name_axes, new_panels, some_rows
from covary.report.plots import along, grid_over
from covary.report.summary import Listing
from covary.report.text import count, label
from covary.report.verdict import Finding, change
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED = 12  # classes, in a legend or on an axis


def scores(validation: ClassValidation) -> Listing:
    names = {"model": "this model", "linear": "logistic regression", "mean": "the classes' shares"}
    rows = [
        [names[key], f"{score.log_loss:.3f}", f"{score.accuracy:.1%}", f"{score.confidence:.1%}"]
        for key, score in validation.scores.items()
    ]
    values = {key: asdict(score) for key, score in validation.scores.items()}
    gains = {key: asdict(gain) for key, gain in validation.gains.items()}
    return Listing(
        f"Leave-one-out, on {count(validation.rows, 'row')}",
        ["", "log loss", "right", "expects to be right"],
        rows,
        {"leave_one_out": {"rows": validation.rows, **values, "gain_over": gains}},
    )


def verdict(validation: ClassValidation | None) -> list[Finding]:
    if validation is None:
        return [Finding("unjudged", True, "THE FIT CANNOT BE JUDGED. That takes 10 rows or more.")]
    findings = [_skill(validation), _calibration(validation)]
    if validation.grouped:
        text = (
            "Many rows share all or nearly all of their inputs. If rows come in groups, "
            "leave-one-out flatters: expect more mistakes on a new group."
        )
        findings.append(Finding("dependent_rows", False, text))
    return findings


def _skill(validation: ClassValidation) -> Finding:
    over_mean, over_line = validation.gains["mean"], validation.gains["linear"]
    text = (
        f"The log loss is {change(over_line)} logistic regression's, and {change(over_mean)} "
        "that of the classes' shares."
    )
    if not over_mean.clear:
        lack = "These rows do not show that the inputs predict the class."
        return Finding("no_better_than_mean", True, f"NO BETTER THAN GUESSING. {text} {lack}")
    if not over_line.clear:
        hedge = "NOT CLEARLY" if over_line.share > 0 else "NO"
        return Finding("no_better_than_linear", True, f"{hedge} BETTER THAN A LINEAR MODEL. {text}")
    return Finding("skill", False, text)


def _calibration(validation: ClassValidation) -> Finding:
    score = validation.scores["model"]
    text = f"It expects to be right on {score.confidence:.1%} of the rows, and is on"
    text += f" {score.accuracy:.1%}"
    if not validation.miscalibrated:
        return Finding("calibrated", False, f"{text}, which is about the same.")
    fault = "overconfident" if score.confidence > score.accuracy else "underconfident"
    text = f"{fault.upper()}. {text}; chance explains ± {2 * validation.chance:.1%}."
    return Finding(fault, True, text)


def plot_probabilities(
    column: Input,
    target: str,
    names: list[str],
    x: Array,
    y: Indices,
    predict: Callable[[Array], Array],
) -> Figure:
    """Each class's probability over one number or date, above a strip of that class's rows."""
    figure, (axes,) = new_panels(1, (8, 4.5))
    grid, shown = grid_over(column), some_rows(len(x), MOST_POINTS)
    places, curves = along(axes, column, grid), []
    for k, probability in enumerate(predict(grid).T):
        curves += axes.plot(places, probability, color=f"C{k}")
        seen = along(axes, column, x[shown][y[shown] == k])
        height = -0.04 - 0.12 * k / len(names)
        axes.plot(seen, np.full(len(seen), height), "|", color=f"C{k}", markersize=5, alpha=0.6)
    axes.set_yticks(np.linspace(0, 1, 6))
    name_axes(axes, label(column.name), f"probability of each {label(target)}")
    entries = curves[:_MOST_NAMED], [label(name, 20) for name in names[:_MOST_NAMED]]
    legend = figure.legend(*entries, loc="outside upper center", ncols=6, frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    return figure


def plot_outcomes(
    target: str, names: list[str], y: Indices, predicted: Indices, probabilities: Array | None
) -> Figure:
    """Which classes are taken for which and, given left-out probabilities, how well those hold."""
    figure, panels = (
        new_panels(1, (5.5, 4.8)) if probabilities is None else new_panels(2, (10, 4.8))
    )
    counts, axes = np.zeros((len(names), len(names))), panels[0]
    np.add.at(counts, (y, predicted), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= _MOST_NAMED:
        style, ticks = {"parse_math": False, "usetex": False}, [label(name, 16) for name in names]
        axes.set_xticks(range(len(names)), ticks, rotation=30, ha="right", **style)
        axes.set_yticks(range(len(names)), ticks, **style)
        for (i, j), rows in np.ndenumerate(counts):
            colour = "white" if shares[i, j] > 0.6 else "0.15"
            axes.text(j, i, f"{rows:,.0f}", ha="center", va="center", color=colour)
    name_axes(axes, f"predicted {label(target)}", f"observed {label(target)}")
    if probabilities is None:
        axes.set_title("The training rows")
    else:
        axes.set_title("Each row predicted from the others")
        _reliability(panels[1], probabilities.ravel(), np.eye(len(names))[y].ravel())
    return figure


def _reliability(axes: Axes, stated: Array, happened: Array) -> None:
    steps = 10 if len(stated) >= 2000 else 5
    bins = np.minimum(stated * steps, steps - 1).astype(int)
    rows = np.bincount(bins)
    said, seen = (np.bincount(bins, v)[rows > 0] / rows[rows > 0] for v in (stated, happened))
    chance = 2 * np.sqrt(said * (1 - said) / rows[rows > 0])
    axes.plot(100 * said, 100 * seen, marker="o", label="this model", clip_on=False)
    band = 100 * (said - chance), 100 * (said + chance)
    axes.fill_between(100 * said, *band, color="0.85", label="calibrated, within chance")
    axes.set(title="Calibration", xlim=(0, 100), ylim=(0, 100))
    name_axes(axes, "probability given to a class (%)", "rows that were of it (%)")
    axes.legend(loc="upper left", frameon=False)
