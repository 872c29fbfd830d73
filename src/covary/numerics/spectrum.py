"""Where a series' power lies."""

import numpy as np
from scipy.fft import next_fast_len, rfft

from covary.numerics import Array

_MOST_CELLS = 2**21
_PADDING = 8  # frequencies a resolvable peak


def likely_periods(t: Array, y: Array, count: int) -> Array:
    """The periods of the highest peaks in the periodogram of y less a smooth trend.

    Times may be unsorted and uneven: they are rounded to a fine grid for one FFT.
    """
    distinct = np.unique(t)
    if len(distinct) < 6:
        return np.full(count, np.ptp(t) or 1.0)
    span = distinct[-1] - distinct[0]
    u = (t - distinct[0]) / span
    steps = min(max(span / np.median(np.diff(distinct)), len(distinct) - 1), _MOST_CELLS)
    cells = round(steps) * int(np.clip(_MOST_CELLS // steps, 1, 4))
    trend = np.vander(u - 0.5, 3)
    residual = y - trend @ np.linalg.lstsq(trend, y)[0]
    grid = np.bincount(np.rint(u * cells).astype(int), residual)
    length = next_fast_len(_PADDING * cells, real=True)
    cycles = np.arange(length // 2 + 1) * cells / length
    power = np.abs(rfft(grid, length))
    peak = np.r_[False, (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]), False]
    candidates = np.flatnonzero(peak & (cycles >= 1.5) & (cycles <= steps / 2))
    best = candidates[np.argsort(-power[candidates])[:count]]
    return np.resize(span / cycles[best], count) if len(best) else np.full(count, span)
