"""One module a library, with its `PACKAGES` and a function for each job of `worker.py` it joins.

In `evidence`, `kernel` is "matern", "sum" or "product": Matérn 5/2 with `lengthscales[0]`, alone
or combined with an RBF with `lengthscales[1]`. Both have variance 1.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

START_NOISE = 0.1


def start_lengthscales(X):
    """√d for each of d standardised columns: from 1, a fit to a wide table finds only noise."""
    return np.full(X.shape[1], np.sqrt(X.shape[1]))


def compose(kernel, matern, rbf):
    """The named kernel, from a library's own Matérn and RBF."""
    if kernel == "matern":
        return matern
    return matern + rbf if kernel == "sum" else matern * rbf


@dataclass
class Normal:
    """A peer's predictions of new observations."""

    mean: np.ndarray
    std: np.ndarray

    def log_prob(self, y):
        return -0.5 * ((y - self.mean) / self.std) ** 2 - np.log(np.sqrt(2 * np.pi) * self.std)

    def interval(self, level):
        half = ndtri(0.5 + level / 2) * self.std
        return self.mean - half, self.mean + half


def standardised(fit_predict):
    """Make a function from standardised data to (mean, variance) work in the table's units."""

    @functools.wraps(fit_predict)
    def in_raw_units(X, y, X_test, **options):
        centre, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
        mean, variance = fit_predict(
            (X - centre) / scale, (y - y.mean()) / y.std(), (X_test - centre) / scale, **options
        )
        return Normal(y.mean() + y.std() * np.ravel(mean), y.std() * np.sqrt(np.ravel(variance)))

    return in_raw_units
