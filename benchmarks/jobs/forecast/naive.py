"""Last season plus the average drift, as a random walk (Hyndman & Athanasopoulos, §5.5)."""

import numpy as np

from . import Normal

PACKAGES = []


def forecast(t, y, t_new, period):
    changes, ahead = y[period:] - y[:-period], np.arange(len(t_new))
    seasons = ahead // period + 1
    mean = y[-period:][ahead % period] + seasons * changes.mean()
    return Normal(
        mean, changes.std(ddof=1) * np.sqrt(seasons * (1 + seasons * period / len(changes)))
    )
