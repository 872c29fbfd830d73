"""celerite2's NumPy interface, with its input checks off."""

import functools
import operator

from celerite2 import GaussianProcess
from celerite2.terms import Matern32Term

PACKAGES = ["celerite2"]


def series(t, y, terms, noise, gradient):
    # Its Matérn 3/2 is the limit of an oscillation as eps goes to 0.
    parts = [Matern32Term(sigma=1.0, rho=lengthscale, eps=1e-5) for _, lengthscale in terms]
    process = GaussianProcess(functools.reduce(operator.add, parts))

    def evaluate():
        process.compute(t, diag=noise, check_sorted=False)
        return float(process.log_likelihood(y))

    return evaluate
