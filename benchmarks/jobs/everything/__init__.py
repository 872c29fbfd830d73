"""One task at one size: its time, peak memory and score. This needs Linux.

A library has a function for each task that it joins. That takes the task's data, prepares off the
clock, and returns the call to time. `scores.py` judges what the call returns.
"""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from libraries import Normal

from . import scores

_WORTH_REPEATING = 2.5  # seconds; a first call also pays for imports and for loading compiled loops
_ENOUGH = 0.3  # seconds of repeats


def run(library, function, data, score, cap):
    """The least time of the calls. A call that outlasts `cap` seconds ends the process."""
    compiling = getattr(library, "seconds_compiling", lambda: 0.0)
    call = getattr(library, function)(data)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak of resident memory
    times, worth_repeating = [], getattr(library, "WORTH_REPEATING", _WORTH_REPEATING)
    while not times or (times[0] < worth_repeating and sum(times[1:]) < _ENOUGH):
        signal.setitimer(signal.ITIMER_REAL, cap)
        start = time.perf_counter() - compiling()
        outcome = call()
        times.append(time.perf_counter() - compiling() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    result = {"seconds": min(times), "megabytes": _peak_kilobytes(outcome) / 1000}
    return result | ({"score": float(getattr(scores, score)(outcome, data))} if score else {})


def _peak_kilobytes(outcome):
    if isinstance(outcome, resource.struct_rusage):  # of a command
        return outcome.ru_maxrss
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def fitting(fit_predict):
    """The task of a whole fit, and the log density of new rows."""
    return lambda d: lambda: fit_predict(d.X, d.y, d.X_test).log_prob(d.y_test)


def classifying(predict_proba):
    """The task of a whole fit, and the probabilities of new rows' classes."""
    return lambda d: lambda: predict_proba(d.X, d.y, d.X_test)


def bowl(x):
    """A function to minimise over the unit cube."""
    return float(np.sum(np.square(np.subtract(x, 0.3))) + 0.3 * np.sin(9 * x[0] + 4 * x[1]))


def suggesting(searcher):
    """The task of five refits and suggestions."""

    def prepare(d):
        step = searcher(d.X.shape[1], 0, d.X, d.y)
        step(bowl)  # the first has imports to make
        return lambda: [step(bowl) for _ in range(5)]

    return prepare


def evaluating(evidence):
    """The task of one log evidence and its gradient."""
    return lambda d: evidence(d.X, d.y, "matern", np.full((2, d.X.shape[1]), 2.0), 0.1)


def kriged(krige):
    """The task of ordinary kriging at given parameters."""

    def fit_predict(X, y, X_test):
        mean, variance = krige(X, y, X_test, lengthscale=0.3, sill=0.5, nugget=0.04)
        return Normal(mean, np.sqrt(variance))

    return fitting(fit_predict)


def python(*arguments):
    """The task of a new Python process in the data's folder. The call returns what that used."""

    def call(d):
        with (d.folder / "output").open("w+") as output:
            command = [sys.executable, *arguments]
            process = subprocess.Popen(command, cwd=d.folder, stdout=output, stderr=output)
            _, process.returncode, used = os.wait4(process.pid, 0)
        if process.returncode:
            raise RuntimeError((d.folder / "output").read_text())
        return used

    return lambda d: lambda: call(d)
