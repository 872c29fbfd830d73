"""A whole fit and prediction of a number. A library's `fit_predict` returns a distribution."""

import time

import numpy as np


def run(library, X, y, X_test, y_test, likelihood):
    start = time.perf_counter()
    dist = library.fit_predict(X, y, X_test, likelihood)
    seconds = time.perf_counter() - start
    lower, upper = dist.interval(0.95)
    return {
        "seconds": seconds,
        "density": float(np.mean(dist.log_prob(y_test))),
        "squared_error": float(np.mean((dist.mean - y_test) ** 2)),
        "coverage": float(np.mean((lower <= y_test) & (y_test <= upper))),
    }
