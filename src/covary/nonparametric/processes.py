"""The Dirichlet and beta processes, and the partitions and binary matrices that they give."""

import math
from collections import Counter
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln, digamma, gammaln, xlog1py

from covary.errors import InputError
from covary.numerics import Array, Indices
from covary.numerics.memory import require_memory
from covary.numerics.random import generator


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _size(name: str, value: Any, floats_each: float = 4) -> int:
    require_memory(whole(name, value) * floats_each, f"{name}={value:,}", "Ask for fewer.")
    return int(value)


@dataclass(frozen=True)
class ChineseRestaurantProcess:
    """Each row joins a table in proportion to its size, or a new one in proportion to α.

    >>> round(ChineseRestaurantProcess(1.0).expected_tables(10), 6)
    2.928968
    """

    concentration: float = 1.0

    def __post_init__(self) -> None:
        positive("concentration", self.concentration)

    def sample(self, n_rows: int, random_state: Any = 0) -> Indices:
        """Each row's table, numbered in order of appearance."""
        rows = np.arange(_size("n_rows", n_rows))
        # Joining a table by its size is sitting beside an earlier row chosen uniformly.
        place = generator(random_state).random(n_rows) * (rows + self.concentration)
        beside = np.minimum(place, rows).astype(np.int64)
        while ((further := beside[beside]) != beside).any():
            beside = further
        return np.cumsum(beside == rows)[beside] - 1

    def log_prob(self, labels: Any) -> float:
        """Of the partition that the labels make. Their names do not matter."""
        if np.ndim(labels) != 1 or pd.isna(labels := pd.Series(labels)).any():
            raise InputError("labels must be a list with one label for each row.")
        sizes, alpha = np.bincount(pd.factorize(labels)[0]), self.concentration
        total = gammaln(alpha) - gammaln(alpha + len(labels))
        return float(len(sizes) * np.log(alpha) + gammaln(sizes).sum() + total)

    def expected_tables(self, n_rows: int) -> float:
        return self.concentration * _harmonic(self.concentration, whole("n_rows", n_rows))

    def tables_pmf(self, n_rows: int) -> Array:
        """Entry k is the probability of k tables. The list ends where the rest underflows."""
        pmf = np.ones(1)
        for row in range(whole("n_rows", n_rows)):
            new = self.concentration / (self.concentration + row)
            pmf = np.trim_zeros(np.convolve(pmf, [1 - new, new]), "b")
        return pmf


@dataclass(frozen=True)
class StickBreaking:
    """The weights of a Dirichlet process: each takes a Beta(1, α) share of what is left."""

    concentration: float = 1.0

    def __post_init__(self) -> None:
        positive("concentration", self.concentration)

    def sample(self, n_weights: int | None = None, random_state: Any = 0) -> Array:
        """The first weights. By default, enough to leave under 1e-12 of the stick."""
        rng, alpha = generator(random_state), self.concentration
        # −log of what is left is a Poisson process of rate α.
        if n_weights is None:
            end = -np.log(1e-12)
            points = np.sort(rng.uniform(0, end, _size("n_weights", rng.poisson(alpha * end))))
            points = np.append(points, end + rng.exponential(1 / alpha))
        else:
            points = np.cumsum(rng.exponential(1 / alpha, _size("n_weights", n_weights)))
        steps = np.diff(points, prepend=0)
        return np.exp(steps - points) * -np.expm1(-steps)

    def log_prob(self, weights: Any) -> float:
        """The joint density of the first weights, in the order of their breaking."""
        weights, alpha = _numbers("weights", weights), self.concentration
        left = 1 - np.cumsum(weights) + weights
        if (weights < 0).any() or (weights >= left).any():
            return -math.inf
        return float((np.log(alpha / left) + xlog1py(alpha - 1, -weights / left)).sum())

    def expected_weights(self, n_weights: int) -> Array:
        alpha = self.concentration
        return (alpha / (1 + alpha)) ** np.arange(_size("n_weights", n_weights)) / (1 + alpha)


@dataclass(frozen=True)
class _BetaBernoulli:
    mass: float = 1.0
    concentration: float = 1.0

    def __post_init__(self) -> None:
        positive("mass", self.mass)
        positive("concentration", self.concentration)


@dataclass(frozen=True)
class BetaProcess(_BetaBernoulli):
    """Features' probabilities: a Poisson process of intensity mass · c (1 − p)^(c − 1) / p.

    They are infinitely many, so each method takes those of at least `smallest`.
    """

    def sample(self, smallest: float = 1e-6, random_state: Any = 0) -> Array:
        """The probabilities, largest first."""
        rng, c = generator(random_state), self.concentration
        # Thin the sum of intensities 1/p and (1 − p)^(c − 1), which is above ours for c < 1.
        span = -np.log(self._checked(smallest))
        counts = rng.poisson([self.mass * c * span, self.mass * (c < 1)])
        small = np.exp(-span * rng.random(_size("The number of features", counts[0])))
        p = np.append(small, 1 - rng.random(counts[1]) ** (1 / c))
        kept = (1 - p) ** (c - 1) if c >= 1 else 1 / ((1 - p) ** (1 - c) + p)
        return -np.sort(-p[(rng.random(len(p)) < kept) & (p >= smallest)])

    def log_prob(self, probabilities: Any, smallest: float = 1e-6) -> float:
        """The density of these being all the probabilities of at least `smallest`."""
        p, c = _numbers("probabilities", probabilities), self.concentration
        expected = self.expected_features(smallest)
        if ((p < smallest) | (p > 1)).any():
            return -math.inf
        return float((np.log(self.mass * c / p) + xlog1py(c - 1, -p)).sum() - expected)

    def expected_features(self, smallest: float = 1e-6) -> float:
        from scipy.integrate import quad

        c, start = self.concentration, np.log(self._checked(smallest))
        # (1 − p)^(c − 1) / p = (1 − p)^c / p + (1 − p)^(c − 1): only the last has a pole at 1.
        rest = quad(lambda t: (-np.expm1(t)) ** c, start, 0, limit=200)[0]
        return float(self.mass * (c * rest + (1 - smallest) ** c))

    @staticmethod
    def _checked(smallest: float) -> float:
        if positive("smallest", smallest) >= 1:
            raise InputError(f"smallest must lie between 0 and 1, not {smallest!r}.")
        return smallest


@dataclass(frozen=True)
class IndianBuffetProcess(_BetaBernoulli):
    """Rows that each have a feature with the probability that a beta process gave it.

    A row has `mass` features on average, the usual α. A higher `concentration` shares them less.

    >>> round(IndianBuffetProcess(1.0).expected_dishes(10), 6)
    2.928968
    """

    def sample(self, n_rows: int, random_state: Any = 0) -> Indices:
        """A matrix of 0 and 1, with the dishes in order of appearance."""
        rng, c = generator(random_state), self.concentration
        rows = np.arange(_size("n_rows", n_rows, 4 + 2 * self.expected_dishes(n_rows)))
        first = np.repeat(rows, rng.poisson(self.mass * c / (c + rows)))
        # After its first taker a dish is a Pólya urn, which is a coin of beta-distributed bias.
        taken = rng.random((n_rows, len(first))) < rng.beta(1, c + first)
        return ((rows[:, None] == first) | (taken & (rows[:, None] > first))).astype(np.int64)

    def log_prob(self, Z: Any) -> float:
        """Of the matrix up to the order of its columns. Columns of zeros do not count."""
        if np.ndim(Z) != 2 or not np.isin(Z, (0, 1)).all():
            raise InputError("Z must be a matrix of 0 and 1, with a column for each dish.")
        Z = np.asarray(Z, dtype=bool)
        Z = Z[:, Z.any(axis=0)]
        repeats = np.array(list(Counter(dish.tobytes() for dish in Z.T).values()))
        dishes = self.log_dishes(Z.sum(axis=0), len(Z)).sum()
        return float(dishes - gammaln(repeats + 1).sum() - self.expected_dishes(len(Z)))

    def log_dishes(self, takers: Any, n_rows: int) -> Array:
        """The log of the expected number of dishes that some given rows take, and no others."""
        c = self.concentration
        return np.log(self.mass * c) + betaln(takers, n_rows - takers + c)

    def expected_dishes(self, n_rows: int) -> float:
        """The number of dishes is Poisson with this mean."""
        c = self.concentration
        return self.mass * c * _harmonic(c, whole("n_rows", n_rows))


def _harmonic(start: float, terms: int) -> float:
    return float(digamma(start + terms) - digamma(start))


def _numbers(name: str, values: Any) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or np.isnan(array).any():
        raise InputError(f"{name} must be a list of numbers.")
    return array.astype(float)
