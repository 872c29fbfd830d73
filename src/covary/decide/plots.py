"""Pictures of a study."""

from typing import TYPE_CHECKING

import numpy as np

from covary.decide import proposing
from covary.decide.study import Study
from covary.decide.tabulating import predict
from covary.errors import InputError
from covary.numerics import Array
from covary.report.canvas import name_axes, new_panels
from covary.report.text import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRID = 201
_WILD = 3.0  # times the spread of the better three quarters
_MOST_SETTINGS = 6


def plot_progress(study: Study) -> Figure:
    if not study.succeeded.any():
        raise InputError("There is nothing to plot until a trial has succeeded.")
    figure, (axes,) = new_panels(1, (7, 4.5))
    names, values, best = study.goals.names, study.outcomes, study.best
    number: Array = np.arange(1.0, len(values) + 1)
    single = len(study.goals.signs) == 1
    x, y = (number, values[:, 0]) if single else values.T[:2]
    axes.plot(x[study.eligible], y[study.eligible], "o", color="0.4", ms=4, label="trial")
    if (missed := study.succeeded & ~study.eligible).any():
        axes.plot(x[missed], y[missed], "o", color="0.6", mfc="none", ms=4, label="infeasible")
    if single:
        _draw_best_so_far(axes, study, x, y)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        name_axes(axes, "trial", label(names[0]))
    else:
        axes.step(x[best], y[best], "o-", where="post", color="C0", label="Pareto front")
        ways = [f"{label(name)} ({way})" for name, way in study.goals.direction.items()]
        name_axes(axes, *ways)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def _draw_best_so_far(axes: Axes, study: Study, x: Array, y: Array) -> None:
    sign = study.goals.signs[0]
    running = sign * np.fmin.accumulate(np.where(study.eligible, sign * y, np.nan))
    axes.step(x, running, where="post", color="C0", label="best so far")
    wild = study.succeeded & (sign * y > _worst_shown(sign * y[study.succeeded]))
    edge, worst = axes.get_xaxis_transform(), 0.98 if sign > 0 else 0.02
    for rows, marker, colour, name in [
        (study.done & ~study.succeeded, "x", "C3", "failed"),
        (wild, "^" if sign > 0 else "v", "0.4", "off the scale"),
    ]:
        if rows.any():
            at = np.full(rows.sum(), worst)
            axes.plot(x[rows], at, marker, color=colour, transform=edge, label=name)
    shown = y[study.succeeded & ~wild]
    if shown.min() > 0 and shown.max() > 100 * shown.min():
        axes.set_yscale("log")
    if wild.any():
        scale = axes.yaxis.get_transform()
        ends = scale.transform(np.array([shown.min(), shown.max()]))
        axes.set_ylim(*scale.inverted().transform(ends + np.ptp(ends) * np.array([-0.07, 0.07])))


def _worst_shown(losses: Array) -> float:
    """A few wild trials would flatten the progress of all the others."""
    best, usual = losses.min(), np.quantile(losses, 0.75)
    return float(usual + _WILD * (usual - best)) if usual > best else np.inf


def plot_acquisition(study: Study) -> Figure:
    """Slices along the first few settings. The study itself does not move on."""
    from matplotlib import pyplot

    space = study.space
    row, worth = proposing.preview(study)
    slices = [_slice(study, row, k) for k in range(min(len(space), _MOST_SETTINGS))]
    predicted = predict(study, np.vstack(slices), None)
    cuts = np.cumsum([len(rows) for rows in slices])[:-1]
    bands = np.split(np.array([predicted.mean, *predicted.interval()]), cuts, axis=1)
    allowed = study.region.constraints.hold
    worths = [np.where(allowed(rows), worth(space.points(rows)), -np.inf) for rows in slices]
    top = max(map(np.max, worths))
    figure, panels = pyplot.subplots(
        2, len(slices), figsize=(3 + 2.4 * len(slices), 5), layout="constrained", squeeze=False,
        sharex="col", sharey="row", height_ratios=(2, 1),
    )  # fmt: skip
    for k, (above, below) in enumerate(panels.T):
        x, (mean, lower, upper), share = slices[k][:, k], bands[k], np.exp(worths[k] - top)
        seen = study.rows[study.succeeded, k], study.outcomes[study.succeeded, 0]
        above.plot(*seen, "o", color="0.4", ms=3, label="trials, whatever their other settings")
        if space.ordered[k]:
            above.plot(x, mean, color="C0", label="prediction")
            above.fill_between(x, lower, upper, color="C0", alpha=0.2, lw=0, label="95% interval")
            below.fill_between(x, share, color="C1", alpha=0.6)
        else:
            above.plot(x, mean, "_", color="C0", ms=14, label="prediction")
            above.vlines(x, lower, upper, color="C0", alpha=0.2, lw=10, label="95% interval")
            below.bar(x, share, 0.3, color="C1", alpha=0.6)
            _name_choices(below, study, k, x)
        for axes in (above, below):
            axes.axvline(row[k], color="C3", lw=1, label="next suggestion")
        if space.log[k]:
            below.set_xscale("log")
        name_axes(above, "", "" if k else label(study.goals.names[0]))
        name_axes(below, label(space.names[k]), "" if k else "acquisition (relative)")
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(
        *entries, loc="outside upper center", ncols=min(2 * len(slices), 4), frameon=False
    )
    return figure


def _slice(study: Study, row: Array, k: int) -> Array:
    points = np.tile(study.space.points(row), (_GRID, 1))
    points[:, k] = np.linspace(0, 1, _GRID)
    values = np.union1d(study.space.rows(points)[:, k], row[k])
    rows = np.tile(row, (len(values), 1))
    rows[:, k] = values
    return rows


def _name_choices(axes: Axes, study: Study, k: int, positions: Array) -> None:
    names = [label(str(study.space.dimensions[k].value(x)), 14) for x in positions]
    axes.set_xticks(positions, names, rotation=30, ha="right", parse_math=False, usetex=False)
