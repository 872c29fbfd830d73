"""Any number of classes, each with a latent function of its own."""

from typing import Self

import numpy as np
from scipy.special import log_softmax

from covary.errors import InputError
from covary.likelihoods import softmax_loops
from covary.likelihoods.base import Local
from covary.likelihoods.labels import MOST_CLASSES, Labels
from covary.numerics import Array


class Softmax(Labels):
    """Class c has the probability exp f_c / Σ exp f. The functions share one kernel."""

    classes: int | None = None
    methods = ("variational", "ep", "laplace", "mcmc")  # independent sites leave EP too unsure
    domain = "the classes of the fit"
    shift_free = True

    def bind(self, y: Array) -> Self:
        if self.classes is not None and self.classes not in range(2, MOST_CLASSES + 1):
            raise InputError(f"classes must be from 2 to {MOST_CLASSES}, not {self.classes!r}.")
        return self.changed(classes=int(self.classes or np.clip(y.max() + 1, 2, MOST_CLASSES)))

    @property
    def latents(self) -> int:
        return self.classes or 2

    @property
    def codes(self) -> Array:
        return np.arange(float(self.latents))

    def _indicators(self, y: Array) -> Array:
        return (self.codes[:, None] == y).astype(float)

    def log_density(self, y: Array, f: Array) -> Array:
        return (log_softmax(f, axis=-2) * self._indicators(y)).sum(axis=-2)

    def start(self, y: Array) -> tuple[Array, Array]:
        own = self._indicators(y)
        return 5 * (own - 1 / self.latents), np.where(own, 8.0, 8.0 * (self.latents - 1))

    def signal(self, centres: Array) -> float:
        return 16.0

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        value, first, second = np.empty(len(y)), np.empty(mean.shape), np.empty(mean.shape)
        labels = np.clip(np.nan_to_num(y), 0, self.latents - 1).astype(np.int64)
        softmax_loops.tilt(labels, *_plain(mean, variance), value, first, second)
        return Local(value, first, np.clip(second, -0.999 / variance, 0))

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        return np.log((self.probabilities(mean, variance) * self._indicators(y)).sum(axis=0))

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        (total, shares, slopes), own = _averages(mean, variance), self._indicators(y)
        return Local((own * mean).sum(axis=0) - total, own - shares, -slopes)

    def probabilities(self, mean: Array, variance: Array) -> Array:
        return _averages(mean, variance)[1]


def _plain(*arrays: Array) -> list[Array]:
    return [np.array(array, order="C") for array in arrays]


def _averages(mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """Of log Σ exp f, of each class's share, and of that share's slope in its own f."""
    total, shares, slopes = np.empty(mean.shape[1]), np.empty(mean.shape), np.empty(mean.shape)
    softmax_loops.average(*_plain(mean, variance), total, shares, slopes)
    return total, shares, slopes
