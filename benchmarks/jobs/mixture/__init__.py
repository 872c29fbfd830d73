"""Fit a mixture, then score held-out rows. A library's `make` gives an estimator."""

import time

import numpy as np


def run(library, X, X_test, settings, first):
    if first:
        library.make(**settings).fit(X[:60])
    start = time.perf_counter()
    model = library.make(**settings)
    labels = model.fit_predict(X)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "density": model.score(X_test), "found": len(np.unique(labels))}
