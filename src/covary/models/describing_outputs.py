"""The summary and plot of a GP of several outputs."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from covary.diagnose.validation import LEVEL, validate
from covary.distributions import Distribution
from covary.models.fitted_outputs import FittedOutputs
from covary.numerics import Array, Indices
from covary.report import hyperparameters, plots
from covary.report.rows import table_facts
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import figure, label
from covary.report.verdict import verdict
from covary.selection.coregionalisation import outputs_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CELLS = 2000  # of an output, that are left out in turn
_MOST_SHOWN = 9


def _left_out(fitted: FittedOutputs, j: int) -> tuple[Indices, Indices, Distribution]:
    """An output's cells, the places of some among them, and those ones' left-out predictions."""
    cells = np.flatnonzero(outputs_of(fitted.rows.X) == j)
    some = fitted.rows.take(cells).sample(_MOST_CELLS)
    return cells, some, fitted.ensemble.leave_one_out(cells[some])


def signal_covariance(fitted: FittedOutputs) -> Array:
    """Between the outputs at one place, averaged over places, on the warped scale."""
    count, kernel = len(fitted.names), fitted.ensemble.mode.process.kernel
    places = fitted.rows.X[:-1, fitted.rows.sample(50)].T
    cells = [np.vstack([np.tile(place[:, None], count), np.arange(count)]) for place in places]
    return np.mean([kernel.matrix(each, each) for each in cells], axis=0)


def summarise(model: Any) -> Summary:
    fitted, schema = model._fitted, model.schema_
    rows, names, warp = fitted.rows, fitted.names, fitted.specification.given_warp
    covariance = signal_covariance(fitted)
    signals = np.sqrt(covariance.diagonal())
    tuned = 0 if fitted.specification.method == "fixed" else len(model.theta_) / len(names)
    table, values, findings = [], [], []
    for j, name in enumerate(names):
        cells, some, left_out = _left_out(fitted, j)
        y = rows.y[cells]
        stretch = hyperparameters.slope(warp, float(np.median(y)))
        noise = np.sqrt(model.noise_[j]) / (stretch if fitted.usual_noise is None else 1.0)
        checked = validate(rows.X[:-1, cells], ~schema.numeric, y, some, left_out, tuned)
        score = checked and checked.scores["model"]
        scores = [figure(score.rmse), f"{score.coverage:.1%}"] if score else ["", ""]
        table.append([label(name), f"{len(y):,}", figure(signals[j] / stretch), figure(noise)])
        table[-1] += scores
        values.append(
            {"name": name, "cells": len(y), "signal_std": signals[j] / stretch, "noise_std": noise}
            | {"leave_one_out": score and asdict(score)}
        )
        findings += [replace(f, text=f"{label(name)}: {f.text}") for f in verdict(checked)]
    outputs = Listing(
        "Outputs: standard deviations, and each cell predicted from all the other cells",
        ["", "cells", "signal", "noise", "RMSE", f"in {LEVEL:.0%} interval"],
        table,
        {"outputs": values},
    )
    evidence, solver = model.log_marginal_likelihood_value_, fitted.solver_report
    sites = np.nonzero(fitted.seen)[0]
    gaps = 0 if rows.gap_noise is None else len(np.unique(sites[rows.gap_noise > 0]))
    facts = [
        *table_facts(schema, len(fitted.seen), model.n_dropped_, 0, gaps),
        hyperparameters.kernel_fact(model.kernel_),
        hyperparameters.warp_fact(model._ensemble.mode.process.warps, (), "each output"),
        Fact("Solver", str(solver), {"solver": solver.to_dict()}),
        Fact("Log evidence", f"{evidence:,.2f}", {"log_evidence": evidence}),
    ]
    listings = [outputs, _correlations(names, covariance / np.outer(signals, signals))]
    return Summary(
        "Gaussian process regression", model.target_name_, facts, listings, None, findings
    )


def _correlations(names: tuple[str, ...], correlation: Array) -> Listing:
    shown = [label(name, 12) for name in names[:_MOST_SHOWN]]
    rows = [
        [name, *(f"{value:.2f}" for value in row[:_MOST_SHOWN])]
        for name, row in zip(shown, correlation, strict=False)
    ]
    title = "Correlation between the outputs' signals at one place"
    return Listing(title, ["", *shown], rows, {"correlation": correlation})


def _panels(count: int, curves: bool) -> tuple[Figure, list[Any]]:
    from matplotlib import pyplot

    across = 1 if curves else min(count, 3)
    down = -(-count // across)
    size = (8, 0.6 + 2.4 * down) if curves else (4.4 * across, 4.2 * down)
    picture = pyplot.figure(figsize=size, layout="constrained")
    return picture, [picture.add_subplot(down, across, j + 1) for j in range(count)]


def plot(model: Any) -> Figure:
    """A panel an output: its curve over the only input, or else its left-out predictions."""
    fitted, column = model._fitted, model.schema_.inputs[0]
    rows, names = fitted.rows, fitted.names[:_MOST_SHOWN]
    curves = len(rows.X) == 2 and column.kind in ("number", "date") and column.low < column.high
    picture, panels = _panels(len(names), curves)
    for j, (name, axes) in enumerate(zip(names, panels, strict=True)):
        if not curves:
            cells, some, left_out = _left_out(fitted, j)
            plots.draw_left_out(axes, name, rows.y[cells[some]], left_out)
            continue

        def predict(grid: Array, j: int = j) -> Distribution:
            values = column.dates(grid) if column.kind == "date" else grid
            return model.predict_dist(pd.DataFrame({column.name: values}))[j]

        own = outputs_of(rows.X) == j
        if rows.gap_noise is not None:
            own &= rows.gap_noise == 0
        plots.draw_curve(axes, column, name, rows.X[0, own], rows.y[own], predict)
    if curves:
        entries = panels[0].get_legend_handles_labels()
        picture.legend(*entries, loc="outside upper center", ncols=3, frameon=False)
    return picture
