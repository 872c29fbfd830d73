"""`worker.py JOB LIBRARY`: pickled cases in, one line of JSON a case out.

This runs in the peers' environments, so it needs only NumPy, SciPy and threadpoolctl.
"""

import importlib
import json
import os
import pickle
import statistics
import sys
import time
import traceback
import tracemalloc
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_info


def timed(function, *arguments):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def evidence(library, seconds, memory, maker="evidence", **problem):
    """The median time of the log evidence and its gradient, over at least three calls.

    `library.evidence(**problem)` returns a function that computes both and returns the value.
    If that function has a `reset`, it is called before each call, off the clock. `maker` names
    another function of the library to use in the same way.
    """
    evaluate = getattr(library, maker)(**problem)
    reset = getattr(evaluate, "reset", lambda: None)

    def repeat(at_least, duration):
        calls, end = [], time.perf_counter() + duration
        while len(calls) < at_least or time.perf_counter() < end:
            reset()
            calls.append(timed(evaluate))
        return calls

    repeat(1, seconds / 4)
    times, values = zip(*repeat(3, seconds), strict=True)
    result = {"seconds": statistics.median(times), "value": values[-1]}
    if memory:
        # Tracing starts before the model is built, so that buffers it keeps are counted too.
        tracemalloc.start()
        evaluate = getattr(library, maker)(**problem)
        tracemalloc.reset_peak()
        evaluate()
        result["matrices"] = tracemalloc.get_traced_memory()[1] / (8 * len(problem["y"]) ** 2)
        tracemalloc.stop()
    return result


def table(library, X, y, X_test, y_test, first):
    """The time and scores of a whole fit and prediction.

    `library.fit_predict(X, y, X_test)` returns a distribution with `mean`, `log_prob` and
    `interval`. The first split of a set is preceded by the library's own `warm_up`, or else by a
    fit to a few rows.
    """
    if first and hasattr(library, "warm_up"):
        library.warm_up(X, y, X_test)
    elif first:
        library.fit_predict(X[:20], y[:20], X_test)

    def job():
        dist = library.fit_predict(X, y, X_test)
        return dist.mean, dist.log_prob(y_test), dist.interval(0.95)

    seconds, (mean, density, (lower, upper)) = timed(job)
    return {
        "seconds": seconds,
        "density": float(np.mean(density)),
        "rmse": float(np.sqrt(np.mean((mean - y_test) ** 2))),
        "coverage": float(np.mean((lower <= y_test) & (y_test <= upper))),
    }


def software(library):
    """The versions of a library's packages, and the BLAS kernels that it loaded."""
    parts = [f"{name} {version(name)}" for name in [*library.PACKAGES, "numpy", "scipy"]]
    blas = {
        f"{pool['internal_api']} ({pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return ", ".join([*parts, *sorted(blas)])


JOBS = {"evidence": evidence, "table": table}


def main(job, name):
    # Whatever a library prints goes to standard error, clear of the results.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    cases = pickle.load(sys.stdin.buffer)
    package = "libraries" if job in JOBS else f"jobs.{job}"
    run = JOBS.get(job) or importlib.import_module(package).run
    library = importlib.import_module(f"{package}.{name}")
    for arguments in cases:
        try:
            result = run(library, **arguments) | {"software": software(library)}
        except Exception as error:
            traceback.print_exc()
            result = {"error": repr(error)}
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
