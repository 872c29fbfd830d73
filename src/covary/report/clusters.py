"""The summary and picture of a Dirichlet process mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from covary.nonparametric.mixture.fitting import Posterior
from covary.nonparametric.mixture.rows import Coding, Rows
from covary.numerics import Array, Indices
from covary.report.canvas import dot_style, name_axes, new_panels
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CLUSTERS, _MOST_COLUMNS = 20, 4
_METHODS = {"gibbs": "collapsed Gibbs sampling", "variational": "variational"}


@dataclass(frozen=True)
class Clustering:
    inputs: Sequence[Input]
    coding: Coding
    posterior: Posterior
    method: str
    labels: Indices
    means: Array
    covariances: Array
    shown: Array  # some of the points

    def telling(self) -> list[int]:
        """The modelled inputs, by how much of their spread lies between the clusters."""
        prior, (size, mean, scatter, levels) = (
            self.posterior.clusters.prior,
            self.posterior.clusters.tally,
        )
        between = size @ (mean - size @ mean / size.sum()) ** 2
        numbers = between / (between + np.einsum("kii->i", scatter) + 1e-300)

        def impurity(counts: Array) -> Array:  # Gini's
            totals = prior.by_column(counts)
            return totals - prior.by_column(counts**2) / (totals + 1e-300)

        labels = 1 - impurity(levels).sum(axis=0) / (impurity(levels.sum(axis=0)) + 1e-300)
        order = np.argsort(-np.r_[numbers, labels], kind="stable")
        return np.r_[self.coding.numbers, self.coding.labelled][order].tolist()

    def profile(self, k: int) -> list[tuple[str, dict[str, Any]]]:
        """Input k in each cluster, as text and for scripts."""
        column, coding = self.inputs[k], self.coding
        if k in coding.numbers:
            at = coding.numbers.tolist().index(k)
            pairs = zip(self.means[:, at], np.sqrt(self.covariances[:, at, at]), strict=True)
            return [_spread(column, mean, std) for mean, std in pairs]
        at = coding.labelled.tolist().index(k)
        counts = self.posterior.clusters.tally.levels[:, coding.edges[at] : coding.edges[at + 1]]
        names = column.levels or (column.show(column.low), column.show(column.high))
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        return [
            (
                f"{label(names[row.argmax()], 14)} {row.max():.0%}",
                {name: share for name, share in zip(names, row, strict=True) if name},
            )
            for row in shares
        ]


def _spread(column: Input, mean: float, std: float) -> tuple[str, dict[str, Any]]:
    if column.kind == "date":
        middle = column.show(round(mean) if std > 3 else mean)
        return f"{middle} ± {figure(std)} days", {"mean": column.show(mean), "std_days": std}
    digits = int(np.clip(np.log10(abs(mean) / std + 1) + 2.5, 3, 15))
    middle = f"{mean:,.0f}" if 999 < abs(mean) < 1e7 and std > 9 else f"{mean:.{digits}g}"
    return f"{middle} ± {figure(std)}", {"mean": mean, "std": std}


def count_fact(noun: str, found: int, probabilities: Array) -> Fact:
    """The number in the result, and the range that the posterior gives it."""
    low, high = np.searchsorted(np.cumsum(probabilities), [0.05, 0.95])
    text = f"{found}" + f"; counting the smallest, {low} to {high} (90%)" * int(low < high)
    posterior = {str(k): p for k, p in enumerate(probabilities) if p}
    return Fact(noun.title(), text, {f"n_{noun}": found, f"n_{noun}_posterior": posterior})


def plot_counts(axes: Axes, noun: str, probabilities: Array) -> None:
    possible = np.flatnonzero(probabilities)
    axes.bar(possible, probabilities[possible], color="0.5")
    axes.set_xlim(possible[0] - 1.4, possible[-1] + 1.4)
    axes.locator_params(axis="x", integer=True)
    name_axes(axes, f"{noun} of any size", "posterior probability")


def summarise(fit: Clustering) -> Summary:
    sizes, telling, alpha = np.bincount(fit.labels), fit.telling(), fit.posterior.alpha
    unused = [column.name for k, column in enumerate(fit.inputs) if k not in telling]
    facts = [
        Fact("Rows", f"{len(fit.labels):,}", {"rows": len(fit.labels)}),
        count_fact("clusters", len(sizes), fit.posterior.counts),
        Fact("Inference", _METHODS[fit.method], {"inference": fit.method}),
        Fact("Concentration", figure(alpha), {"concentration": alpha}),
        Fact("Not used", ", ".join(map(label, unused)), {"unused": unused}),
    ]
    profiles = {fit.inputs[k].name: fit.profile(k) for k in telling}
    shown = list(profiles)[:_MOST_COLUMNS]
    rows = [
        [f"{c}", f"{size:,}", f"{size / sizes.sum():.1%}", *(profiles[n][c][0] for n in shown)]
        for c, size in enumerate(sizes[:_MOST_CLUSTERS])
    ]
    values = [
        {"cluster": c, "rows": size, "columns": {n: p[c][1] for n, p in profiles.items()}}
        for c, size in enumerate(sizes)
    ]
    note = "Mean ± standard deviation, or the commonest label."
    if len(profiles) > len(shown):
        note += f" The {len(shown)} columns of {len(profiles)} that differ most between clusters."
    if len(sizes) > len(rows):
        note += f" Not shown: {count(len(sizes) - len(rows), 'smaller cluster')}."
    header = ["cluster", "rows", "share", *(label(name, 20) for name in shown)]
    table = Listing("Clusters", header, rows, {"clusters": values}, note)
    return Summary("Dirichlet process mixture", count(len(fit.inputs), "column"), facts, [table])


def plot(fit: Clustering) -> Figure:
    picture, (left, right) = new_panels(2, (10.5, 4.6))
    left.get_gridspec().set_width_ratios([2, 1])  # type: ignore[union-attr]
    numbers = [k for k in fit.telling() if k in fit.coding.numbers]
    labels = fit.posterior.clusters.predictive().likeliest(fit.coding.read(fit.shown))
    if len(numbers) > 1:
        _scatter(left, fit, numbers[:2], labels)
    elif numbers:
        _density(left, fit, numbers[0], labels)
    else:
        sizes = np.bincount(fit.labels)
        left.bar(range(len(sizes)), sizes, color=[_colour(c) for c in range(len(sizes))])
        left.locator_params(axis="x", integer=True)
        name_axes(left, "cluster", "rows")
    left.set_title(count(len(fit.means), "cluster"))
    plot_counts(right, "clusters", fit.posterior.counts)
    return picture


def _colour(cluster: int) -> Any:
    from matplotlib import colormaps

    return colormaps["tab20"](2 * cluster % 20 + cluster // 10 % 2)


def _along(column: Input, values: Array) -> Any:
    return column.dates(values) if column.kind == "date" else values


def _scatter(axes: Axes, fit: Clustering, pair: list[int], labels: Indices) -> None:
    """With each cluster's number, and the ellipse at two standard deviations."""
    columns, at = [fit.inputs[k] for k in pair], np.searchsorted(fit.coding.numbers, pair)
    points, angle = fit.shown[pair], np.linspace(0, 2 * np.pi, 100)
    whole = ~np.isnan(points).any(axis=0)
    for c, (mean, covariance) in enumerate(zip(fit.means[:, at], fit.covariances, strict=True)):
        ring = 2 * np.linalg.cholesky(covariance[np.ix_(at, at)]) @ [np.cos(angle), np.sin(angle)]
        own = points[:, whole & (labels == c)]
        axes.plot(
            *map(_along, columns, own, strict=True), color=_colour(c), **dot_style(len(labels))
        )
        axes.plot(*map(_along, columns, mean[:, None] + ring, strict=True), color=_colour(c), lw=1)
        x, y = (place[0] for place in map(_along, columns, mean[:, None], strict=True))
        axes.text(x, y, f"{c}", ha="center", va="center", weight="bold")
    name_axes(axes, *(label(column.name) for column in columns))


def _density(axes: Axes, fit: Clustering, k: int, labels: Indices) -> None:
    column, coding, filled = fit.inputs[k], fit.coding, ~np.isnan(fit.shown[k])
    margin = 0.1 * (column.high - column.low)
    grid = np.linspace(column.low - margin, column.high + margin, 1000)
    numbers = (grid[:, None] - coding.centre[k]) / coding.scale[k]
    rows = Rows(numbers, np.full((len(grid), len(coding.labelled)), -1))
    density = np.exp(fit.posterior.predictive.log_density(rows)) / coding.scale[k]
    axes.plot(_along(column, grid), density, color="0.15")
    for c in np.unique(labels[filled]):
        own = fit.shown[k, filled & (labels == c)]
        axes.plot(_along(column, own), 0 * own, "|", color=_colour(c), ms=14, label=f"{c}")
    if 0 < len(fit.means) <= 10 and filled.any():
        axes.legend(title="cluster", frameon=False)
    name_axes(axes, label(column.name), "predictive density")
