"""Where a series' power lies."""

from itertools import pairwise

import numpy as np
from scipy.fft import next_fast_len, rfft

from covary.numerics import Array, Indices

_MOST_CELLS = 2**21
_PADDING = 8  # frequencies a resolvable peak
_FEWEST_TIMES = 6


def likely_periods(t: Array, y: Array, count: int) -> Array:
    """The periods of the highest peaks in the periodogram of y less a smooth trend."""
    span = np.ptp(t) or 1.0
    if len(np.unique(t)) < _FEWEST_TIMES:
        return np.full(count, span)
    cycles, _, peaks = _periodogram(t, y)
    return np.resize(span / cycles[peaks[:count]], count) if len(peaks) else np.full(count, span)


def prominent_periods(t: Array, y: Array) -> Array:
    """The periods of the peaks that stand out from the spectrum about them, the highest first.

    A wandering series has its highest peaks at long periods, and those do not stand out.
    """
    if len(np.unique(t)) < _FEWEST_TIMES:
        return np.empty(0)
    cycles, amplitude, peaks = _periodogram(t, y)
    if not len(peaks):
        return np.empty(0)
    top = int(peaks.max())
    bands = max(int(np.log2(top / (8 * _PADDING))), 1)
    edges = np.r_[0, np.geomspace(min(8 * _PADDING, top), top + 1, bands + 1)[1:]].astype(int)
    levels = [np.median(amplitude[low:high]) + 1e-300 for low, high in pairwise(edges)]
    floor = np.exp(np.interp(np.log(peaks), np.log((edges[1:] + edges[:-1]) / 2), np.log(levels)))
    # Power over its mean is exponential in noise, so its greatest is about log(peaks).
    peaks = peaks[amplitude[peaks] > floor * np.sqrt((np.log(len(peaks)) + 2) / np.log(2))]
    below, at, above = (amplitude[peaks + shift] for shift in (-1, 0, 1))
    vertex = 0.5 * (below - above) / (below - 2 * at + above)  # of the parabola through the three
    return np.ptp(t) / (cycles[peaks] + vertex * cycles[1])


def _periodogram(t: Array, y: Array) -> tuple[Array, Array, Indices]:
    """Cycles over the span, their amplitudes, and the places of the peaks, the highest first.

    Times may be unsorted and uneven: they are rounded to a fine grid for one FFT.
    """
    distinct = np.unique(t)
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
    peaks = np.flatnonzero(peak & (cycles >= 1.5) & (cycles <= steps / 2))
    return cycles, power, peaks[np.argsort(-power[peaks])]
