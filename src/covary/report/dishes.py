"""The summary and picture of an Indian buffet."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from covary.errors import InputError
from covary.nonparametric.buffet.features import Dishes
from covary.nonparametric.buffet.fitting import Posterior
from covary.numerics import Array
from covary.report.canvas import name_axes, new_panels
from covary.report.clusters import count_fact, plot_counts
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FEATURES, _MOST_EFFECTS, _MOST_NAMES = 20, 4, 40


def _against_noise(dishes: Dishes) -> Array:
    return dishes.weights / np.sqrt(np.where(dishes.noise > 0, dishes.noise, np.inf))


def summarise(posterior: Posterior, names: Sequence[str], rows: int) -> Summary:
    dishes, counts, alpha = posterior
    strength = np.abs(_against_noise(dishes))
    signal = (dishes.shares * (1 - dishes.shares) @ strength**2)[dishes.noise > 0]
    explained = float(np.mean(signal / (1 + signal))) if len(signal) else 0.0
    noise = dict(zip(names, np.sqrt(dishes.noise), strict=True))
    facts = [
        Fact("Rows", f"{rows:,}", {"rows": rows}),
        count_fact("features", len(dishes.shares), counts),
        Fact(
            "Explained", f"about {explained:.0%} of a column's variance", {"explained": explained}
        ),
        Fact("Concentration", figure(alpha), {"concentration": alpha, "noise_std": noise}),
    ]
    lines, values = [], []
    for k, (share, weights) in enumerate(zip(dishes.shares, dishes.weights, strict=True)):
        effects = (
            f"{label(names[j], 14)} {'+' * int(weights[j] > 0)}{figure(weights[j])}"
            for j in np.argsort(-strength[k], kind="stable")[:_MOST_EFFECTS]
            if strength[k, j] > strength[k].max() / 4
        )
        lines.append([f"{k}", f"{share:.1%}", ", ".join(effects)])
        values.append({"share": share, "adds": dict(zip(names, weights, strict=True))})
    note = "Each with what it adds to the columns in which it stands out most from the noise."
    if len(lines) > _MOST_FEATURES:
        note += f" Not shown: {count(len(lines) - _MOST_FEATURES, 'rarer feature')}."
    header = ["feature", "of rows", ""]
    table = Listing("Features", header, lines[:_MOST_FEATURES], {"features": values}, note)
    return Summary("Indian buffet", count(len(names), "column"), facts, [table])


def plot(posterior: Posterior, names: Sequence[str], shape: tuple[int, int] | None) -> Figure:
    if shape is not None and (np.shape(shape) != (2,) or np.prod(shape) != len(names)):
        raise InputError(
            f"shape must be a height and a width whose product is {len(names)}, not {shape!r}."
        )
    dishes = posterior.dishes
    titles = [f"{k} ({share:.0%})" for k, share in enumerate(dishes.shares)]
    if shape is not None and titles:
        return _pictures(dishes.weights.reshape(-1, *shape)[:_MOST_FEATURES], titles)
    picture, (left, right) = new_panels(2, (11, 4.6))
    left.get_gridspec().set_width_ratios([3, 1])  # type: ignore[union-attr]
    if titles:
        values = _against_noise(dishes)
        top = np.abs(values).max()
        image = left.imshow(values, "RdBu_r", aspect="auto", vmin=-top, vmax=top)
        picture.colorbar(image, label="what it adds, in standard deviations of the noise")
        if len(titles) <= _MOST_FEATURES:
            left.set_yticks(range(len(titles)), titles)
        if len(names) <= _MOST_NAMES:
            shown = [label(name, 20) for name in names]
            left.set_xticks(range(len(names)), shown, rotation=90, parse_math=False, usetex=False)
    left.set_title(count(len(titles), "feature"))
    name_axes(left, "column", "feature (rows that have it)")
    plot_counts(right, "features", posterior.counts)
    return picture


def _pictures(images: Array, titles: Sequence[str]) -> Figure:
    picture, panels = new_panels(len(images), (1.2 + min(2 * len(images), 20), 2.4))
    top = np.abs(images).max()
    for axes, values, title in zip(panels, images, titles, strict=False):
        image = axes.imshow(values, "RdBu_r", vmin=-top, vmax=top)
        axes.set(title=title, xticks=[], yticks=[])
    picture.colorbar(image, ax=panels, label="what it adds", shrink=0.8)
    return picture
