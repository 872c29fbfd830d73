"""The summary and picture of a GPLVM."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from covary.errors import InputError
from covary.latent.gplvm_fit import Embedding, coordinates
from covary.latent.outputs import Outputs
from covary.numerics import Array, Indices
from covary.report.canvas import MOST_POINTS, dot_style, name_axes, new_panels, some_rows
from covary.report.hyperparameters import kernel_fact
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OFF = 0.9  # rows this unsure of a coordinate know little more than its prior
_SLIGHT = 0.01  # a relevance
_MOST_SHOWN, _MOST_LABELS = 20, 10
_GRID = 80


def summarise(fit: Embedding, outputs: Outputs) -> Summary:
    basis, noise = fit.encoder.layer.basis, float(np.sqrt(fit.encoder.noise))
    unused = [c.name for k, c in enumerate(outputs.inputs) if k not in outputs.owners]
    errors, linear, totals = fit.squared_errors()
    share, by_pca = 1 - errors.sum() / totals.sum(), 1 - linear / totals.sum()
    explained = f"{share:.1%} of these rows' variance; as many principal components, {by_pca:.1%}"
    facts = [
        Fact("Rows", f"{len(fit.mean):,}", {"rows": len(fit.mean)}),
        Fact("Not used", ", ".join(map(label, unused)), {"unused_columns": unused}),
        kernel_fact(basis.kernel.settled()),
        Fact("Inducing points", f"{len(basis):,}", {"inducing_points": len(basis)}),
        Fact("Noise", f"{figure(noise)} of a column's standard deviation", {"noise_std": noise}),
        Fact("Explained", explained, {"explained": share, "explained_by_pca": by_pca}),
        Fact("Lower bound", f"{fit.bound:,.2f}", {"lower_bound": fit.bound}),
    ]
    title = "Bayesian GPLVM" if fit.bayesian else "GPLVM"
    listings = [_coordinates(fit), _columns(outputs, errors, totals)]
    return Summary(title, count(len(outputs.inputs), "column"), facts, listings)


def _coordinates(fit: Embedding) -> Listing:
    names, doubts = coordinates(len(fit.relevance)).names, np.median(fit.std, axis=0)
    each = list(zip(names, fit.relevance, doubts, strict=True))
    rows = [[n, f"{r:.3f}", figure(d), _remark(r, d)] for n, r, d in each]
    values = [{"name": n, "relevance": r, "median_std": d} for n, r, d in each]
    header = ["", "relevance", "a row's uncertainty", ""]
    return Listing("Coordinates", header, rows, {"coordinates": values})


def _remark(relevance: float, doubt: float) -> str:
    return "switched off" if doubt > _OFF else "hardly matters" * bool(relevance < _SLIGHT)


def _columns(outputs: Outputs, errors: Array, totals: Array) -> Listing:
    left, whole = (np.bincount(outputs.owners, part) for part in (errors, totals))
    shares = {outputs.inputs[k].name: 1 - left[k] / whole[k] for k in np.flatnonzero(whole)}
    worst = sorted(shares, key=shares.__getitem__)[:_MOST_SHOWN]
    note = f"And {len(shares) - len(worst):,} more." * (len(shares) > len(worst))
    rows = [[label(name), f"{shares[name]:.1%}"] for name in worst]
    title = "Columns, the least explained first"
    return Listing(title, ["", "explained"], rows, {"columns": shares}, note)


def plot(fit: Embedding, color: Any) -> Figure:
    if color is not None and np.shape(color) != (len(fit.mean),):
        raise InputError(f"color must hold one value for each of the {len(fit.mean):,} rows.")
    picture, (left, right) = new_panels(2, (9.5, 5.2))
    left.get_gridspec().set_width_ratios([3, 1])  # type: ignore[union-attr]
    names, shown = coordinates(len(fit.relevance)).names, some_rows(len(fit.mean), MOST_POINTS)
    pair = np.argsort(-fit.relevance, kind="stable")[:2]
    if len(pair) == 2:
        _shade(left, fit, pair)
        x, y, vertical = fit.mean[shown, pair[0]], fit.mean[shown, pair[1]], names[pair[1]]
    else:
        x, y, vertical = fit.mean[shown, 0], shown, "row"
    _scatter(left, x, y, None if color is None else pd.Series(color).iloc[shown])
    name_axes(left, names[pair[0]], vertical)
    right.bar(names, fit.relevance, color="0.5")
    right.tick_params(axis="x", labelrotation=90 * (len(names) > 5))
    name_axes(right, "", "relevance")
    return picture


def _shade(axes: Axes, fit: Embedding, pair: Indices) -> None:
    """By the map's uncertainty, with any other coordinates at their means."""
    low, high = fit.mean[:, pair].min(axis=0), fit.mean[:, pair].max(axis=0)
    margin = 0.06 * (high - low) + 1e-3
    grid = np.meshgrid(*np.linspace(low - margin, high + margin, _GRID).T)
    X = np.tile(fit.mean.mean(axis=0)[:, None], _GRID**2)
    X[pair] = np.reshape(grid, (2, -1))
    std = np.sqrt(fit.encoder.layer.moments(X)[1]).reshape(_GRID, _GRID)
    axes.pcolormesh(*grid, std, cmap="Greys", vmin=0, vmax=2.5 * std.max(), shading="gouraud")
    axes.set_title("Darker where the map is less sure")


def _scatter(axes: Axes, x: Array, y: Array, color: pd.Series | None) -> None:
    dots = dot_style(len(x) // 4 + 1)
    if color is None:
        axes.plot(x, y, **dots)
    elif color.dtype.kind in "iuf" and color.nunique() > _MOST_LABELS:
        values = color.to_numpy(float, na_value=np.nan)
        axes.figure.colorbar(axes.scatter(x, y, dots["markersize"] ** 2, values, linewidths=0))
    else:
        labels = np.array(
            [label(f"{v:.15g}" if isinstance(v, float) else str(v), 20) for v in color]
        )
        common = sorted(pd.Series(labels).value_counts().index[:_MOST_LABELS])
        rest = ~np.isin(labels, common)
        axes.plot(x[rest], y[rest], color="0.6", **dots)
        lines = [axes.plot(x[labels == name], y[labels == name], **dots)[0] for name in common]
        for text in axes.legend(lines, common, markerscale=2).get_texts():
            text.set_parse_math(False)
