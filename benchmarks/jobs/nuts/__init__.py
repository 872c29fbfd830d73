"""NUTS over the hyperparameters of a zero-mean Matérn 5/2 GP, with log-normal priors."""

import time

# The mean and spread of each logarithm.
PRIORS = {"lengthscale": (1.0, 1.0), "variance": (0.0, 1.0), "noise": (-2.0, 1.5)}


def run(library, X, y):
    """`library.sampler(X, y)` returns a function from a seed to the logarithms' draws, by chain,
    draw and parameter. Making it compiles the model, which is timed apart."""
    start = time.perf_counter()
    sample = library.sampler(X, y)
    compiling = time.perf_counter() - start
    sample(0, brief=True)
    start = time.perf_counter()
    draws = sample(1, brief=False)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "compiling": compiling, "draws": draws.tolist()}
