"""The compiled loops of `warps.ShiftedLog`, which has the formula. A fit calls them for each column
at each step, where NumPy's two dozen small calls would cost more than a small table's algebra.
"""

import math

from covary.numerics import Array
from covary.numerics.compiler import compiled, inlined


@inlined
def _shape(bend: float) -> tuple[float, float, float, float]:
    """b, eᵇ − 1, and the range of (eᵇ − 1) u in which the curve is a logarithm."""
    b = bend if abs(bend) > 1e-6 else 1e-6
    stretch = math.expm1(b)
    if b < 0:
        return b, stretch, (stretch - 1) / 2, 1.0
    return b, stretch, -0.5, 2 * stretch + 1


@inlined
def _clip(x: float, lowest: float, highest: float) -> float:
    return lowest if x < lowest else highest if x > highest else x


@inlined
def _curve(v: float, inside: float) -> float:
    return math.log1p(inside) + (v - inside) / (1 + inside)


@compiled
def forward(x: Array, low: float, span: float, bend: float) -> None:
    """In place, as are the next two."""
    b, stretch, lowest, highest = _shape(bend)
    for i in range(len(x)):
        v = (x[i] - low) * (stretch / span)
        x[i] = low + _curve(v, _clip(v, lowest, highest)) * (span / b)


@compiled
def inverse(w: Array, low: float, span: float, bend: float) -> None:
    b, stretch, lowest, highest = _shape(bend)
    lowest, highest = math.log1p(lowest), math.log1p(highest)
    for i in range(len(w)):
        log = (w[i] - low) * (b / span)
        inside = _clip(log, lowest, highest)
        v = math.expm1(inside)
        w[i] = low + (v + (log - inside) * (1 + v)) * (span / stretch)


@compiled
def log_slope(x: Array, low: float, span: float, bend: float) -> None:
    b, stretch, lowest, highest = _shape(bend)
    at_low = math.log(stretch / b)
    for i in range(len(x)):
        x[i] = at_low - math.log1p(_clip((x[i] - low) * (stretch / span), lowest, highest))


@compiled
def pull_back(
    x: Array, low: float, span: float, bend: float, by_warped: Array, by_log_slope: Array
) -> float:
    b, stretch, lowest, highest = _shape(bend)
    growth, total = (1 + stretch) / stretch, 0.0  # d log(eᵇ − 1) / db
    for i in range(len(x)):
        v = (x[i] - low) * (stretch / span)
        inside = _clip(v, lowest, highest)
        by_log = by_log_inside = v * growth / (1 + inside)
        if v != inside:  # rows added by `update`; the outer knee moves with b
            by_log_inside = 1.0 if inside == (highest if b > 0 else lowest) else 0.0
            by_log -= by_log_inside * (v - inside) / (1 + inside)
        total += by_warped[i] * span / b * (by_log - _curve(v, inside) / b)
        total += by_log_slope[i] * (growth - 1 / b - by_log_inside)
    return total
