"""The floor: a Cholesky factorisation and the inverse from it, in place, and nothing else."""

import timeit

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

PACKAGES = []
THREADS = max((pool["num_threads"] for pool in threadpool_info()), default=1)


def evidence(X, y, kernel, lengthscales, noise):
    # The time does not depend on which positive definite matrix this is.
    scaled = X / lengthscales[0]
    matrix = np.asfortranarray(np.exp(-cdist(scaled, scaled)) + noise * np.eye(len(X)))
    work = np.empty_like(matrix)

    def evaluate():
        factor, _ = dpotrf(work, lower=True, clean=False, overwrite_a=True)
        dpotri(factor, lower=True, overwrite_c=True)

    evaluate.reset = lambda: np.copyto(work, matrix)

    def best_time(threads):
        threadpool_limits(threads)
        return min(timeit.repeat(evaluate, evaluate.reset, number=1, repeat=5))

    # Small matrices are faster on one thread.
    threadpool_limits(min({1, THREADS}, key=best_time))
    return evaluate
