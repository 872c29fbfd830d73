"""What a view sends to the page: panels of marks in the data's units, and figures beside them.

A mark's `role` names its style in style.css, and its `label` is its entry in the legend.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary.numerics import Array

Mark = dict[str, Any]
Range = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    label: str
    range: Range
    ticks: list[tuple[float, str]] | None = None  # by default, round numbers


@dataclass(frozen=True)
class Panel:
    name: str
    x: Axis
    y: Axis
    marks: list[Mark]
    shape: str = "wide"  # or "tall", "half" or "strip"
    holds_points: bool = False  # whether the user's points are drawn and edited here


@dataclass(frozen=True)
class Scene:
    panels: list[Panel]
    figures: dict[str, str]
    note: str = ""
    code: str = ""  # Python that builds the same model
    captions: dict[str, str] = field(default_factory=dict)  # words for a slider's value


def line(role: str, x: Any, y: Any, label: str = "") -> Mark:
    return _mark("line", role, label, x=x, y=y)


def band(role: str, x: Any, lower: Any, upper: Any, label: str = "") -> Mark:
    return _mark("band", role, label, x=x, lower=lower, upper=upper)


def dots(role: str, x: Any, y: Any, label: str = "") -> Mark:
    return _mark("dots", role, label, x=x, y=y)


def stems(role: str, x: Any, lower: Any, upper: Any, label: str = "") -> Mark:
    return _mark("stems", role, label, x=x, lower=lower, upper=upper)


def shading(shares: Array) -> Mark:
    """Values from 0 to 1 at the centres of cells that fill the panel. Row 0 is at the bottom."""
    return {"kind": "shading", "role": "", "label": "", "rows": shares.round(3).tolist()}


def draws(x: Array, functions: Array, label: str) -> list[Mark]:
    return [line(f"draw draw-{k}", x, f, "" if k else label) for k, f in enumerate(functions)]


def _mark(kind: str, role: str, label: str, **series: Any) -> Mark:
    values = np.column_stack(np.broadcast_arrays(*series.values())).T
    if not np.isfinite(values).all():  # which JSON cannot hold
        values = np.nan_to_num(values)
    return dict(zip(series, values.tolist(), strict=True), kind=kind, role=role, label=label)
