"""What every picture starts from. Matplotlib is imported only to draw one."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS = 5000
_LETTERS_AN_INCH = 13


def new_panels(count: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    from matplotlib import pyplot  # which is what notebooks and show() look to

    figure, axes = pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    return figure, list(axes[0])


def name_axes(axes: Axes, x: str, y: str) -> None:
    across, up = (_LETTERS_AN_INCH * side / axes.figure.dpi for side in axes.bbox.size)
    axes.set_xlabel(_folded(x, across), parse_math=False, usetex=False)
    axes.set_ylabel(_folded(y, up), parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)


def _folded(name: str, room: float) -> str:
    """On two lines, if one would run off the picture."""
    return name if len(name) <= room else textwrap.fill(name, len(name) // 2 + 12)


def dot_style(count: int) -> dict[str, Any]:
    size = float(np.clip(60 / np.sqrt(count), 2, 5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.7}


def some_rows(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)
