"""A whole fit and prediction of classes. A library has a function for each of its models."""

import resource
import time

import numpy as np


def run(library, model, X, y, X_test, y_test, first):
    """Labels are 0, 1, 2 and so on. The `first` case of a set is preceded by a small fit.
    A short fit is timed up to three times, and the least counts."""
    predict_proba = getattr(library, model)
    if first:
        few = np.concatenate([np.flatnonzero(y == label)[:5] for label in np.unique(y)])
        predict_proba(X[few], y[few], X_test[:5])
    times = []
    while len(times) < 3 and sum(times) < 0.6:  # one short fit's time is mostly luck
        start = time.perf_counter()
        probabilities = predict_proba(X, y, X_test)
        times.append(time.perf_counter() - start)
    given = np.maximum(probabilities[np.arange(len(y_test)), y_test], 1e-15)
    return {
        "seconds": min(times),
        "log_loss": float(-np.log(given).mean()),
        "wrong": float(np.mean(probabilities.argmax(axis=1) != y_test)),
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }
