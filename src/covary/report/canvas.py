"""What every picture starts from. Matplotlib is imported only to draw one."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS = 5000


def new_panels(count: int, size: tuple[float, float]) -> tuple["Figure", list["Axes"]]:
    from matplotlib import pyplot  # which is what notebooks and show() look to

    figure, axes = pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    return figure, list(axes[0])


def name_axes(axes: "Axes", x: str, y: str) -> None:
    axes.set_xlabel(x, parse_math=False, usetex=False)
    axes.set_ylabel(y, parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)


def dot_style(count: int) -> dict[str, Any]:
    size = float(np.clip(60 / np.sqrt(count), 2, 5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.7}


def some_rows(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)
