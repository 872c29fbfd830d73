"""A deep GP's training step, or its whole fit.

`library.stepper(X, y, **size)` returns a function that takes one step. `library.fit_predict`
returns a distribution.
"""

import statistics
import time

import numpy as np


def run(library, X, y, test=None, seconds=2.0, **settings):
    if test:
        start = time.perf_counter()
        dist = library.fit_predict(X, y, test[0], **settings)
        return {
            "seconds": time.perf_counter() - start,
            "rmse": float(np.sqrt(np.mean((dist.mean - test[1]) ** 2))),
            "density": float(dist.log_prob(test[1]).mean()),
            "coverage": float(np.mean(np.abs(dist.cdf(test[1]) - 0.5) <= 0.475)),
        }
    step, times = library.stepper(X, y, **settings), []
    while len(times) < 20 or sum(times[5:]) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times[5:])}
