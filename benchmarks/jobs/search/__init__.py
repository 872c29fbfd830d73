"""Bayesian optimisation over the unit cube.

A library's module has `searcher(size, seed, X, y)`, which starts from these results and returns
`step(function)`: that makes one suggestion, evaluates it and records the result.
"""

import statistics
import time

import numpy as np

from .problems import PROBLEMS


def run(library, problem, seed, rows=None):
    problem, rng = PROBLEMS[problem], np.random.default_rng([seed, 1])
    exact = problem.shifted(seed)
    truths, results, costs = [], [], []

    def measure(u):
        start = time.perf_counter()
        truths.append(exact(u))
        results.append(truths[-1] + problem.noise * rng.standard_normal())
        costs.append(time.perf_counter() - start)
        return results[-1]

    X = rng.uniform(size=(rows - 3 if rows else 0, problem.size))
    step = library.searcher(problem.size, seed, X, [measure(u) for u in X])
    seconds = []
    for _ in range(7 if rows else problem.calls):
        start = time.perf_counter()
        step(measure)
        seconds.append(time.perf_counter() - start - costs[-1])
    if rows:  # the first step has imports to make, and no earlier fit to start from
        return {"seconds": statistics.mean(seconds[1:]), "first": seconds[0]}
    # The noise-free value at the best observed point, which is the one that a user takes away.
    return {"seconds": sum(seconds), "value": truths[int(np.argmin(results))]}
