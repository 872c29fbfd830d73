"""Forecasts from several origins of one series. Every library is scored by the same code."""

import time

import numpy as np
from scipy.stats import norm

LEVELS = (np.arange(40) + 0.5) / 40


class Normal:
    """What the peers give."""

    def __init__(self, mean, std):
        self.frozen = norm(np.asarray(mean), np.maximum(np.asarray(std), 1e-9))
        self.log_prob, self.quantile, self.cdf = (
            self.frozen.logpdf,
            self.frozen.ppf,
            self.frozen.cdf,
        )


def run(library, t, y, period, origins, horizon, window, first):
    """`library.forecast(t, y, t_new, period)` sees the `window` rows before each origin."""
    if first:
        library.forecast(t[:30], y[:30], t[30:32], min(period, 4))
    density, crps, held, seconds = [], [], [], []
    for origin in origins:
        past, future = slice(max(origin - window, 0), origin), slice(origin, origin + horizon)
        start = time.perf_counter()
        predicted = library.forecast(t[past], y[past], t[future], period)
        seconds.append(time.perf_counter() - start)
        misses = y[future] - np.array([predicted.quantile(level) for level in LEVELS])
        crps.append(2 * np.mean(misses * (LEVELS[:, None] - (misses < 0))))  # the pinball form
        density.append(np.mean(predicted.log_prob(y[future])))
        held.append(np.mean(np.abs(predicted.cdf(y[future]) - 0.5) <= 0.475))
    scores = {"density": density, "crps": crps, "coverage": held, "seconds": seconds}
    return {name: float(np.mean(values)) for name, values in scores.items()}
