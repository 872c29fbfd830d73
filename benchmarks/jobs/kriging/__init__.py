"""Ordinary kriging with an exponential variogram whose parameters are given."""

import time


def run(library, **case):
    library.krige(**case)
    start = time.perf_counter()
    mean, variance = library.krige(**case)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "mean": mean.tolist(), "variance": variance.tolist()}
