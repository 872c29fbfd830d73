"""What the errors of a fit with normal noise say of a better likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from covary.distributions import Distribution
from covary.numerics import Array

_FEWEST_ROWS = 30
_CHANCE = 1e-3  # of a false alarm of changing noise
_UNEVEN = 2.5  # the ratio of the noise's sizes that is worth a second GP
_ALONE = 0.9  # the share of the squared error that marks one row as wild
_FEW = 5  # whole numbers that never fall this low are rounded measurements, as likely as counts
_FAR_OUT = 5.0  # robust standard deviations


class Symptom(NamedTuple):
    likelihood: str  # or "wild", for one row that outweighs all the others
    size: float  # the share of rows at fault, the ratio of the noise's sizes, or the wild target


def symptom(X: Array, y: Array, left_out: Distribution) -> Symptom | None:
    """X has one row an input. y is what `left_out` predicts."""
    if len(y) < _FEWEST_ROWS or len(np.unique(y)) < 3:
        return None
    squares = (y - left_out.mean) ** 2
    if squares.max() > _ALONE * squares.sum():
        return Symptom("wild", float(y[squares.argmax()]))
    size = np.abs(ndtri(np.clip(left_out.cdf(y), 1e-15, 1 - 1e-15)))
    if 0 <= y.min() <= _FEW and (y == np.round(y)).all():
        impossible = float(np.mean(left_out.cdf(0.0) > 0.025))
        if impossible > 0.05:
            return Symptom("count", impossible)
    axes = [left_out.mean, *X]
    chance, ratio = min(_unevenness(axis, size) for axis in axes)
    if chance * len(axes) < _CHANCE and ratio > _UNEVEN:
        return Symptom("heteroscedastic", ratio)
    far = size > _FAR_OUT * np.median(size) / ndtri(0.75)
    far &= size > 3
    return Symptom("student_t", float(far.mean())) if far.sum() >= max(2, len(y) / 200) else None


def _unevenness(axis: Array, size: Array) -> tuple[float, float]:
    """Kruskal and Wallis's test of the errors' sizes in a few slices, and the medians' ratio."""
    n = len(size)
    edges = np.quantile(axis, np.linspace(0, 1, min(n // 15, 5) + 1)[1:-1])
    slices = np.searchsorted(edges, axis)
    groups = [rows for k in np.unique(slices) if len(rows := np.flatnonzero(slices == k)) >= 10]
    if len(groups) < 2:
        return 1.0, 1.0
    ranks = np.argsort(np.argsort(size)) - (n - 1) / 2
    statistic = 12 / (n * (n + 1)) * sum(ranks[rows].sum() ** 2 / len(rows) for rows in groups)
    medians = [np.median(size[rows]) for rows in groups]
    return float(chdtrc(len(groups) - 1, statistic)), max(medians) / max(min(medians), 1e-3)
